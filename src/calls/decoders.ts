// Decoders for a side file, a record of Kafka's own topics, and a value in Schema Registry's formats.

import { requireBytes, requireOneOf, requireOptions, wrongType } from "../base/arguments.js";
import { UsageError } from "../base/errors.js";
import { openDecoder } from "../features/dump/schemas.js";
import { findingOf } from "../findings/finding.js";
import type { LogRecord } from "../format/batch/records.js";
import {
  type EpochEntry,
  parseEpochCheckpoint,
  parseOffsetCheckpoint,
  type Unusable,
} from "../format/files/checkpoint.js";
import {
  baseOffsetInName,
  EPOCH_FILE,
  INTERNAL_TOPICS,
  META_PROPERTIES,
  METADATA_FILE,
  QUORUM_FILE,
} from "../format/files/names.js";
import { OffsetIndex } from "../format/files/offset-index.js";
import { parseServerConfig as parseConfig, type ServerConfig } from "../format/files/server-config.js";
import {
  type AbortedTransaction,
  type ProducerState,
  parseProducerSnapshot,
  parseTransactionIndex,
  TimeIndex,
} from "../format/files/side-indexes.js";
import {
  type MetaProperties,
  parseMetaProperties,
  parsePartitionMetadata,
  parseQuorumState,
  type QuorumState,
} from "../format/files/text-files.js";
import { type DecodedFields, internalRecordsOf, type PlainRecord } from "../format/messages/plain.js";
import type { SchemaFile } from "../values/decoder.js";
import type { DumpRecordsOptions } from "./records.js";
import { type LogSource, withLogsOf } from "./source.js";

/** What a file beside the segments says. Nothing in it has been verified against them. */
export type SideFile =
  | { kind: "offset-index"; entries: { offset: bigint; position: number }[] }
  | { kind: "time-index"; entries: { timestamp: bigint; offset: bigint }[] }
  | { kind: "transaction-index"; entries: AbortedTransaction[] }
  | { kind: "producer-snapshot"; entries: ProducerState[] }
  | { kind: "epoch-checkpoint"; entries: EpochEntry[] }
  | { kind: "offset-checkpoint"; entries: { topic: string; partition: number; offset: bigint }[] }
  | { kind: "partition-metadata"; topicId: string }
  | ({ kind: "meta-properties" } & MetaProperties)
  | ({ kind: "quorum-state" } & QuorumState);

/**
 * Decodes an index, a producer snapshot, a checkpoint, `partition.metadata`, `meta.properties` or `quorum-state`.
 * Its name or path says which. An index's padding and partial last entry are left out.
 */
export function decodeSideFile(path: string, bytes: Uint8Array): SideFile {
  if (typeof path !== "string") throw wrongType("path", "a string", path);
  requireBytes("bytes", bytes);
  const name = path.replace(/^.*[\\/]/s, "");
  const usable = <T extends object>(parsed: T | Unusable): T => {
    if ("reason" in parsed) throw new UsageError(`${path} cannot be used: ${parsed.reason}.`);
    return parsed;
  };
  const [baseOffset, suffix] = [baseOffsetInName(name), name.slice(name.lastIndexOf("."))];
  if (baseOffset !== null && suffix === ".index") {
    const index = new OffsetIndex(bytes, baseOffset);
    return {
      kind: "offset-index",
      entries: Array.from({ length: index.count }, (_, at) => ({
        offset: index.offsetOf(at),
        position: index.positionOf(at),
      })),
    };
  }
  if (baseOffset !== null && suffix === ".timeindex") {
    const index = new TimeIndex(bytes, baseOffset);
    return {
      kind: "time-index",
      entries: Array.from({ length: index.count }, (_, at) => ({
        timestamp: index.timestampOf(at),
        offset: index.offsetOf(at),
      })),
    };
  }
  if (suffix === ".txnindex") return { kind: "transaction-index", entries: parseTransactionIndex(bytes) };
  if (suffix === ".snapshot") return { kind: "producer-snapshot", entries: usable(parseProducerSnapshot(bytes)) };
  if (name === EPOCH_FILE) return { kind: "epoch-checkpoint", entries: usable(parseEpochCheckpoint(bytes)) };
  if (name === METADATA_FILE) return { kind: "partition-metadata", ...usable(parsePartitionMetadata(bytes)) };
  if (name === META_PROPERTIES)
    return { kind: "meta-properties", ...usable<MetaProperties>(parseMetaProperties(bytes)) };
  if (name === QUORUM_FILE) return { kind: "quorum-state", ...usable(parseQuorumState(bytes)) };
  if (!name.endsWith("-offset-checkpoint"))
    throw new UsageError(
      `${path} does not have the name of a side file. Read a segment or a metadata snapshot with dumpRecords.`,
    );
  const entries = Array.from(usable(parseOffsetCheckpoint(bytes)), ([key, offset]) => {
    const dash = key.lastIndexOf("-");
    return { topic: key.slice(0, dash), partition: Number(key.slice(dash + 1)), offset };
  });
  return { kind: "offset-checkpoint", entries };
}

/** Reads a `server.properties` as Kafka does. `overrides` are the settings that a start script adds. */
export function parseServerConfig(
  content: string | Uint8Array,
  { path = "server.properties", overrides = {} }: { path?: string; overrides?: Readonly<Record<string, string>> } = {},
): ServerConfig {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : requireBytes("content", content);
  return parseConfig(path, bytes, Object.entries(overrides));
}

/** Decodes a data record of one of Kafka's own topics, such as `__consumer_offsets`. What does not decode has a `problem`. */
export function decodeInternalRecord(
  topic: string,
  record: Pick<LogRecord, "key" | "value">,
  options: { showSecrets?: boolean } = {},
): PlainRecord {
  requireOptions(options);
  const show = internalRecordsOf(requireOneOf("topic", topic, INTERNAL_TOPICS), options.showSecrets ?? false);
  return show?.(record as LogRecord).decoded as PlainRecord;
}

/** Where schemas come from, besides `_schemas`. */
export interface SchemaOptions {
  /** The first, unless it has an id, is the schema of every value whose own is unknown. The others are its imports. */
  files?: readonly SchemaFile[] | undefined;
  /** A running Schema Registry. A user and password in the URL are sent as basic authentication. */
  registryUrl?: string | undefined;
}

/** What {@link openSchemas} returns. */
export interface Schemas {
  /** Null for a record that names no schema. What does not decode has a `problem`. */
  decode(record: Pick<LogRecord, "key" | "value" | "headers">): Promise<DecodedFields | null>;
}

/** A decoder of Avro, Protobuf and JSON Schema values. `source` has the `_schemas` topic, and may be null. */
export async function openSchemas(
  source: LogSource | null,
  options: SchemaOptions & Pick<DumpRecordsOptions, "signal" | "onProgress" | "onFinding"> = {},
): Promise<Schemas> {
  const open = (logs: Parameters<typeof openDecoder>[0]): ReturnType<typeof openDecoder> =>
    openDecoder(logs, options, (observation, path) => options.onFinding?.(findingOf(observation), path));
  const decoder = await (source === null ? open(null) : withLogsOf(source, options, {}, open));
  return {
    async decode(record) {
      await decoder.fetchFor(record as LogRecord);
      return (decoder.decode(record as LogRecord)?.decoded as DecodedFields | undefined) ?? null;
    },
  };
}
