// `dump`, for only the records that match a query.

import { isLeftover } from "../../format/files/names.js";
import type { Logs } from "../../log/open-logs.js";
import { listFiles, type Partition } from "../../log/partition.js";
import { MetadataLogs } from "../../state/metadata/read-log.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { Output } from "../../text/output-buffer.js";
import { type DumpLogsOptions, dumpLogs, type Editor } from "../dump/dump.js";
import { Labeller, type LabelOptions, type Match } from "./labels.js";
import { highlightOf, matcherOf, type Query, sieveOf } from "./query.js";

export interface FindOptions extends DumpLogsOptions, LabelOptions {
  query: Query;
  /** Print nothing, and only count. */
  count?: boolean | undefined;
  /** Style the matches for a terminal. */
  color?: boolean | undefined;
  /** Called before the first line of each partition. */
  onSearching?: ((partition: Partition) => void) | undefined;
  /** Called as each partition ends, with the files in it that may hold records and were not searched. */
  onSearched(partition: Partition, matches: number, leftovers: string[]): void;
}

async function leftoversIn(partition: Partition): Promise<string[]> {
  const listing = partition.remote === undefined ? await listFiles(partition).catch(nullIfUnreadable) : null;
  return [...(listing?.names ?? [])].filter((name) => isLeftover(name) && name.includes(".log."));
}

export function findInLogs(logs: Logs, options: FindOptions): AsyncGenerator<Output> {
  const { query, decode, committed, maxBatchBytes, encoding, key } = options;
  const metadata = new MetadataLogs(options);
  const editorFor: DumpLogsOptions["editorFor"] = async (partition, log): Promise<Editor> => {
    const labeller = new Labeller(partition, log, metadata, options);
    options.onSearching?.(partition);
    let matches = 0;
    return {
      async edit(batch, segment, linesOf) {
        const found: Match[] = [];
        linesOf(batch, ({ offset, key: own }, line) => {
          matches++;
          if (!options.count) found.push({ line: line(), labels: [], offset, key: own?.slice() ?? null });
        });
        return found.length === 0 ? "" : labeller.add(found, batch, segment);
      },
      async end() {
        const rest = await labeller.end();
        options.onSearched(partition, matches, await leftoversIn(partition));
        return rest;
      },
    };
  };
  return dumpLogs(logs, {
    ...options,
    editorFor,
    matches: matcherOf(query, decode !== undefined),
    sieve: sieveOf(query, encoding === "auto" ? key : null, decode !== undefined, {
      keepsTransactions: committed,
      maxBatchBytes,
    }),
    highlight: options.color ? highlightOf(query) : undefined,
  });
}
