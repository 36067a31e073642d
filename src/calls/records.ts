// The records of whole logs, as objects.

import { requireInteger, requireOneOf, wrongType } from "../base/arguments.js";
import { decodeBase64 } from "../base/bytes.js";
import { decodeLossily } from "../base/utf8.js";
import { boundsOf, type ReadOptions } from "../features/dump/readers.js";
import type { Label } from "../features/find/labels.js";
import { PLACES, type Place, patternOf } from "../features/find/query.js";
import { damageErrorOf } from "../findings/damage-error.js";
import { type Finding, findingOf } from "../findings/finding.js";
import { type Observation, observe } from "../findings/observation.js";
import { isTrouble } from "../findings/verdict.js";
import type { DecodedFields, PlainRecord } from "../format/messages/plain.js";
import { ALL_AS_JSON } from "../log/record-printer.js";
import type { SchemaOptions } from "./decoders.js";
import { type PrintOptions, printRecords } from "./print-records.js";
import { type LogOptions, type LogSource, requireSource } from "./source.js";

/** A record with its place. `toJson` of it is the line that `segscan dump --json` prints. */
export interface DumpedRecord {
  /** Null where no directory's name gives them. */
  topic: string | null;
  partition: number | null;
  offset: bigint;
  timestamp: bigint;
  key: Uint8Array | null;
  /** A secret of `__cluster_metadata` is hidden, unless `showSecrets` is set. */
  value: Uint8Array | null | { hidden: true };
  /** `keyBase64` is there if a header's key is not UTF-8. */
  headers: { key: string; keyBase64?: string; value: Uint8Array | null }[];
  /** A control record's type, and its producer. */
  control?: string;
  producerId?: bigint;
  /** For Kafka's own topics, and with `decode` for Schema Registry's formats. */
  decoded?: PlainRecord | DecodedFields;
  /** From {@link findRecords}: why a consumer may not see it. */
  labels?: Label[];
  /** From {@link findRecords}: its directory, if the broker has set that aside. */
  path?: string;
}

/** Options of {@link dumpRecords}. Every bound is inclusive. */
export interface DumpRecordsOptions
  extends LogOptions,
    Pick<ReadOptions, "fromOffset" | "toOffset" | "since" | "until"> {
  /** Called for damage and for harmless tails, with the partition's path. Reading then continues. Without it, damage throws. */
  onFinding?: ((finding: Finding, path: string | null) => void) | undefined;
  /** Only records with this key. */
  key?: string | undefined;
  limit?: number | undefined;
  /** Only what a read_committed consumer sees. */
  committed?: boolean | undefined;
  /** Also transaction markers and other control records. */
  control?: boolean | undefined;
  showSecrets?: boolean | undefined;
  /** Decode keys and values, by the schemas in `_schemas` and any that are given here. */
  decode?: boolean | SchemaOptions | undefined;
}

/** Options of {@link findRecords}. */
export interface FindRecordsOptions extends DumpRecordsOptions {
  /** The text is a JavaScript regular expression. */
  regex?: boolean | undefined;
  ignoreCase?: boolean | undefined;
  /** Where to look. Default: everywhere. */
  in?: readonly Place[] | undefined;
  /** Headers that a record must have, each with exactly this value. */
  headers?: readonly { name: string; value: string }[] | undefined;
  /** Give the label `superseded` even where nothing shows that the topic is compacted. */
  superseded?: boolean | undefined;
}

type Printed = string | { base64: string } | null;
const encoder = new TextEncoder();
const bytesOf = (field: Printed): Uint8Array | null =>
  field === null ? null : typeof field === "string" ? encoder.encode(field) : decodeBase64(field.base64);

export function recordOf(line: string): DumpedRecord {
  const printed = JSON.parse(line) as Omit<DumpedRecord, "key" | "value" | "headers"> & {
    key: Printed;
    value: Printed | { hidden: true };
    headers: { key: string; value: Printed }[];
  };
  const { offset, timestamp, key, value, headers, producerId } = printed;
  return {
    ...printed,
    offset: BigInt(offset),
    timestamp: BigInt(timestamp),
    key: bytesOf(key),
    value: typeof value === "object" && value !== null && "hidden" in value ? value : bytesOf(value),
    headers: headers.map((header) => ({ ...header, value: bytesOf(header.value) })),
    ...(producerId !== undefined && { producerId: BigInt(producerId) }),
  };
}

function printOptionsOf(source: LogSource, options: DumpRecordsOptions): PrintOptions {
  requireSource(source, options);
  const { signal, onProgress, maxBatchBytes, topics, onFinding, decode, limit } = options;
  const { key = null, committed = false, control = false, showSecrets = false } = options;
  if (key !== null && typeof key !== "string") throw wrongType("key", "a string", key);
  return {
    ...ALL_AS_JSON,
    ...{ signal, onProgress, maxBatchBytes, topics, key, committed, control, showSecrets },
    ...(limit !== undefined && { limit: requireInteger("limit", limit, 0) }),
    bounds: boundsOf(options),
    schemas: decode === true ? {} : decode || undefined,
    report(observation: Observation, path) {
      if (onFinding !== undefined) onFinding(findingOf(observation), path);
      else if (isTrouble(observation)) throw damageErrorOf(observation);
    },
  };
}

async function* recordsOf(source: LogSource, options: PrintOptions): AsyncGenerator<DumpedRecord> {
  for await (const text of printRecords(source, options))
    for (const line of (typeof text === "string" ? text : decodeLossily(text)).split("\n")) {
      options.signal?.throwIfAborted();
      if (line !== "") yield recordOf(line);
    }
}

/** Every intact record, partition by partition and in log order, as `segscan dump` gives them. */
export function dumpRecords(source: LogSource, options: DumpRecordsOptions = {}): AsyncIterableIterator<DumpedRecord> {
  return recordsOf(source, printOptionsOf(source, options));
}

/**
 * The records that contain some text, as `segscan find` gives them. An empty text matches every record.
 * Leftovers of a deletion are not searched, and `onFinding` is told of each.
 */
export function findRecords(
  source: LogSource,
  text: string,
  options: FindRecordsOptions = {},
): AsyncIterableIterator<DumpedRecord> {
  if (typeof text !== "string") throw wrongType("text", "a string", text);
  const printing = printOptionsOf(source, options);
  const places = options.in?.map((place) => requireOneOf("each of in", place, PLACES));
  const query = { text, isRegex: options.regex, ignoresCase: options.ignoreCase, places, headers: options.headers };
  patternOf(query);
  const search: PrintOptions["search"] = {
    query,
    superseded: options.superseded,
    onSearched({ path }, _, leftovers) {
      for (const file of leftovers)
        printing.report(observe({ code: "search-limited", fromOffset: null }, "info", { file }), path);
    },
    onTooMany: ({ path }, fromOffset) => printing.report(observe({ code: "search-limited", fromOffset }, "info"), path),
  };
  return recordsOf(source, { ...printing, search });
}
