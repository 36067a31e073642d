// What kafka-dump-log's decoder flags print for a record. Each part starts with a space.

import type { LogRecord } from "../../format/batch/records.js";
import { METADATA_TOPIC, REMOTE_LOG_TOPIC } from "../../format/files/names.js";
import type { RecordTable } from "../../format/messages/declare.js";
import {
  decodeAnyRecord,
  decodeConsumerField,
  type InternalRecord,
  TRANSACTION_STATES,
  tableOf,
} from "../../format/messages/internal-records.js";
import { messageJson, type Replacer } from "../../format/messages/message-json.js";
import { decodedOf } from "../../format/messages/plain.js";
import type { Struct } from "../../format/messages/schema.js";

type ValueRecord = Extract<InternalRecord, { kind: "value" }>;

const SEGMENT_STATES = [
  "COPY_SEGMENT_STARTED",
  "COPY_SEGMENT_FINISHED",
  "DELETE_SEGMENT_STARTED",
  "DELETE_SEGMENT_FINISHED",
];
const DELETE_STATES = ["DELETE_PARTITION_MARKED", "DELETE_PARTITION_STARTED", "DELETE_PARTITION_FINISHED"];

const problemOf = (record: InternalRecord): string => decodedOf(record).problem ?? "";

function replacerFor({ value }: ValueRecord): Replacer {
  return (name, field) => {
    if (name === "transactionStatus") return `"${TRANSACTION_STATES[field as number] ?? field}"`;
    const isConsumerField = value.protocolType === "consumer" && (name === "subscription" || name === "assignment");
    const inner = isConsumerField ? decodeConsumerField(name, field as Uint8Array) : null;
    return inner && messageJson(inner.fields, inner.value, inner.version);
  };
}

function coordinatorContents(record: InternalRecord, offset: bigint): string {
  if (record.kind === "unknown-type")
    return ` key: Unknown record type ${record.typeId} at offset ${offset}, skipping.`;
  if (record.kind !== "value" && record.kind !== "tombstone")
    return ` key: Error at offset ${offset}, skipping. ${problemOf(record)}`;
  const { typeId, type } = record;
  const key = ` key: {"type":"${typeId}","data":${messageJson(type.key?.fields ?? [], record.key ?? {}, 0)}}`;
  if (record.kind === "tombstone") return `${key} payload: <DELETE>`;
  const data = messageJson(type.value.fields, record.value, record.version, replacerFor(record));
  return `${key} payload: {"version":"${record.version}","data":${data}}`;
}

function metadataContents(record: InternalRecord, offset: bigint): string {
  if (record.kind !== "value") return ` payload: Error at ${offset}, skipping. ${problemOf(record)}`;
  const { type, version, value } = record;
  const name = `${type.name}Record`.replace(/\B[A-Z]/g, "_$&").toUpperCase();
  return ` payload: {"type":"${name}","version":${version},"data":${messageJson(type.value.fields, value, version)}}`;
}

/** The real tool prints these records as its Java objects describe themselves. */
function remoteLogText({ type, value }: ValueRecord): string {
  const partitionOf = ({ id, name, partition }: Struct): string => `${id}:${name}-${partition}`;
  const segment = value.remoteLogSegmentId as Struct | undefined;
  const custom = value.customMetadata as Uint8Array | null | undefined;
  const epochs = new Map(
    ((value.segmentLeaderEpochs ?? []) as Struct[]).map(({ leaderEpoch, offset }) => [leaderEpoch as number, offset]),
  );
  const shown: Record<string, unknown> = {
    ...value,
    remoteLogSegmentId:
      segment &&
      `RemoteLogSegmentId{topicIdPartition=${partitionOf(segment.topicIdPartition as Struct)}, id=${segment.id}}`,
    topicPartition: value.topicIdPartition && partitionOf(value.topicIdPartition as Struct),
    segmentLeaderEpochs: `{${[...epochs]
      .sort(([a], [b]) => a - b)
      .map((entry) => entry.join("="))
      .join(", ")}}`,
    customMetadata: custom ? `Optional[CustomMetadata{${custom.length} bytes}]` : "Optional.empty",
    state:
      SEGMENT_STATES[value.remoteLogSegmentState as number] ??
      DELETE_STATES[value.remotePartitionDeleteState as number] ??
      null,
    txnIdxEmpty: value.txnIndexEmpty,
  };
  const contents = "segmentLeaderEpochs segmentSizeInBytes customMetadata state txnIdxEmpty";
  const orders: Record<string, string> = {
    RemoteLogSegmentMetadata: `remoteLogSegmentId startOffset endOffset brokerId maxTimestampMs eventTimestampMs ${contents}`,
    RemoteLogSegmentMetadataUpdate: "remoteLogSegmentId customMetadata state eventTimestampMs brokerId",
    RemotePartitionDeleteMetadata: "topicPartition state eventTimestampMs brokerId",
    RemoteLogSegmentMetadataSnapshot: `segmentId startOffset endOffset maxTimestampMs ${contents}`,
  };
  const fields = (orders[type.name] ?? "").split(" ").map((name) => `${name}=${shown[name]}`);
  return `${type.name}{${fields.join(", ")}}`;
}

function remoteLogContents(record: InternalRecord, offset: bigint): string {
  return ` payload: ${record.kind === "value" ? remoteLogText(record) : `Error at offset ${offset}, skipping. ${problemOf(record)}`}`;
}

export function decodedContentsFor(internalTopic: string): (record: LogRecord) => string {
  const table = tableOf(internalTopic) as RecordTable;
  const contentsOf =
    internalTopic === METADATA_TOPIC
      ? metadataContents
      : internalTopic === REMOTE_LOG_TOPIC
        ? remoteLogContents
        : coordinatorContents;
  return (record) => contentsOf(decodeAnyRecord(table, record), record.offset);
}
