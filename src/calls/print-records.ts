// `dump` and `find` as text. The command writes it out, and the library's records are read back from it.

import { type DumpLogsOptions, dumpLogs } from "../features/dump/dump.js";
import { openDecoder } from "../features/dump/schemas.js";
import { type FindOptions, findInLogs } from "../features/find/find.js";
import type { Observation } from "../findings/observation.js";
import { onlyTopics } from "../log/open-logs.js";
import type { DumpOptions } from "../log/record-printer.js";
import type { Output } from "../text/output-buffer.js";
import type { SchemaDecoder, SchemaSources } from "../values/decoder.js";
import { type LogOptions, type LogSource, requireSource } from "./source.js";

export interface PrintOptions extends LogOptions, DumpOptions, Pick<DumpLogsOptions, "report"> {
  /** Set to decode keys and values. */
  schemas?: SchemaSources | undefined;
  onDecoded?(failures: SchemaDecoder["failures"]): void;
  /** Set to print only the records that match. */
  search?:
    | Pick<FindOptions, "query" | "count" | "color" | "superseded" | "onSearching" | "onSearched" | "onTooMany">
    | undefined;
}

export async function* printRecords(source: LogSource, options: PrintOptions): AsyncGenerator<Output> {
  const { schemas, search, signal, onProgress, report } = options;
  const own = requireSource(source, options);
  const threads = own.threadsFor({ decompresses: true });
  const { logs: all, close } = await own.open({ signal, onProgress, readsTiers: true });
  try {
    const logs = onlyTopics(all, options.topics);
    // Where `_schemas` is printed too, its damage is told then.
    const reportOnce = (observation: Observation, path: string): unknown =>
      logs.partitions.some((partition) => partition.path === path) || report(observation, path);
    const decoder = schemas && (await openDecoder(all, { ...schemas, signal }, reportOnce));
    const prepare = schemas?.registryUrl === undefined ? undefined : decoder?.prepare;
    const printing = { ...options, threads, decode: decoder?.decode, prepare };
    yield* search === undefined ? dumpLogs(logs, printing) : findInLogs(logs, { ...printing, ...search });
    if (decoder !== undefined) options.onDecoded?.(decoder.failures);
  } finally {
    close();
  }
}
