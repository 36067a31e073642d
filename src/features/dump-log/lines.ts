// The lines of Kafka 4.4's kafka-dump-log. Scripts scrape them, so every space counts.

import {
  ATTRIBUTES_AT,
  BASE_SEQUENCE_AT,
  BASE_TIMESTAMP_AT,
  CODEC_MASK,
  DELETE_HORIZON,
  LEADER_EPOCH_AT,
  LEGACY_ATTRIBUTES_AT,
  LEGACY_TIMESTAMP_AT,
  LOG_APPEND_TIME,
  MAX_TIMESTAMP_AT,
  PRODUCER_EPOCH_AT,
  PRODUCER_ID_AT,
  RECORD_COUNT_AT,
  TRANSACTIONAL,
} from "../../../assembly/kafka-format.js";
import { int16At, int32At, int64At } from "../../base/bytes.js";
import { decodeLossily } from "../../base/utf8.js";
import { CODECS } from "../../codec/codecs.js";
import { type ControlType, controlTypeIdOf, decodeControl } from "../../format/batch/control-records.js";
import type { RawHeader } from "../../format/batch/raw-header.js";
import type { LogRecord } from "../../format/batch/records.js";
import { type AbortedTransaction, type ProducerState, sequencePlus } from "../../format/files/side-indexes.js";
import { messageJson } from "../../format/messages/message-json.js";

const optional = (value: bigint | null): string => (value === null ? "OptionalLong.empty" : `OptionalLong[${value}]`);

/** What the lines of one batch need from its header, which may be damaged. Like Kafka, it reads magic 3 and up as 2. */
export class DumpedBatch {
  readonly isLegacy: boolean;
  private readonly attributes: number;
  private readonly timestampType: string;
  private readonly maxTimestamp: bigint;
  private readonly baseSequence: number;
  private readonly baseOffset: bigint;

  constructor(readonly header: RawHeader) {
    const { bytes, magic } = header;
    this.isLegacy = magic < 2;
    this.attributes = bytes[this.isLegacy ? LEGACY_ATTRIBUTES_AT : ATTRIBUTES_AT + 1] ?? 0;
    this.timestampType =
      magic === 0 ? "NoTimestampType" : this.attributes & LOG_APPEND_TIME ? "LogAppendTime" : "CreateTime";
    this.maxTimestamp = magic === 0 ? -1n : int64At(bytes, this.isLegacy ? LEGACY_TIMESTAMP_AT : MAX_TIMESTAMP_AT);
    this.baseSequence = int32At(bytes, BASE_SEQUENCE_AT);
    this.baseOffset = header.offset;
  }

  /** The time that overrides the records' own, if any. */
  get batchTime(): bigint | null {
    return this.timestampType === "LogAppendTime" ? this.maxTimestamp : null;
  }

  line(isValid: boolean): string {
    const { header, attributes, baseSequence, baseOffset } = this;
    const { bytes, position, magic } = header;
    const codec = CODECS[attributes & CODEC_MASK] ?? attributes & CODEC_MASK;
    const end = `position: ${position} ${this.timestampType}: ${this.maxTimestamp} size: ${header.end - position} magic: ${magic} compresscodec: ${codec} crc: ${header.storedCrc()} isvalid: ${isValid}\n`;
    if (this.isLegacy) return `offset: ${baseOffset} ${end}`;
    const lastOffset = header.lastOffset();
    const horizon = optional(attributes & DELETE_HORIZON ? int64At(bytes, BASE_TIMESTAMP_AT) : null);
    return (
      `baseOffset: ${baseOffset} lastOffset: ${lastOffset} count: ${int32At(bytes, RECORD_COUNT_AT)} baseSequence: ${baseSequence} ` +
      `lastSequence: ${sequencePlus(baseSequence, Number(lastOffset - baseOffset))} producerId: ${int64At(bytes, PRODUCER_ID_AT)} ` +
      `producerEpoch: ${int16At(bytes, PRODUCER_EPOCH_AT)} partitionLeaderEpoch: ${int32At(bytes, LEADER_EPOCH_AT)} ` +
      `isTransactional: ${(attributes & TRANSACTIONAL) !== 0} isControl: ${header.isControl} deleteHorizonMs: ${horizon} ${end}`
    );
  }

  /** @param legacyCheck For magic 0 and 1, the record's own CRC and whether it matches. */
  recordMetadata(record: LogRecord, legacyCheck: { crc: number; isValid: boolean } | undefined): string {
    const { offset, timestamp, key, value, headers } = record;
    const start = `| offset: ${offset} ${this.timestampType}: ${timestamp} keySize: ${key?.length ?? -1} valueSize: ${value?.length ?? -1}`;
    if (legacyCheck !== undefined) return `${start} isValid: ${legacyCheck.isValid} crc: ${legacyCheck.crc}`;
    const sequence = this.baseSequence < 0 ? -1 : sequencePlus(this.baseSequence, Number(offset - this.baseOffset));
    const headerKeys = headers.length === 0 ? "" : headers.map((found) => found.key).join(",");
    return `${start} sequence: ${sequence} headerKeys: [${headerKeys}]${this.header.isControl ? controlText(record) : ""}`;
  }
}

const CONTROL_LABELS: Readonly<Partial<Record<ControlType, string>>> = {
  "leader-change": "LeaderChange:",
  "snapshot-header": "SnapshotHeader",
  "snapshot-footer": "SnapshotFooter",
  "kraft-version": "KRaftVersion",
  "kraft-voters": "KRaftVoters",
};

function controlText(record: LogRecord): string {
  const control = decodeControl(record);
  if (control === null) return ` controlType: UNKNOWN(${controlTypeIdOf(record) ?? -1})`;
  const { type, schema, fields, version } = control;
  const label = CONTROL_LABELS[type];
  return label === undefined
    ? ` endTxnMarker: ${type.toUpperCase()} coordinatorEpoch: ${fields.coordinatorEpoch}`
    : ` ${label} ${messageJson(schema.fields, fields, version)}`;
}

/** Each part starts with a space. */
export function recordContents({ key, value }: LogRecord): string {
  return (
    (key === null ? "" : ` key: ${decodeLossily(key)}`) + (value === null ? "" : ` payload: ${decodeLossily(value)}`)
  );
}

export function abortedLine({
  version,
  producerId,
  firstOffset,
  lastOffset,
  lastStableOffset,
}: AbortedTransaction): string {
  return `version: ${version} producerId: ${producerId} firstOffset: ${firstOffset} lastOffset: ${lastOffset} lastStableOffset: ${lastStableOffset}\n`;
}

export function producerLine(state: ProducerState): string {
  const {
    producerId,
    producerEpoch,
    coordinatorEpoch,
    transactionFirstOffset,
    timestamp,
    lastSequence,
    lastOffset,
    offsetDelta,
  } = state;
  const open = optional(transactionFirstOffset < 0n ? null : transactionFirstOffset);
  const start = `producerId: ${producerId} producerEpoch: ${producerEpoch} coordinatorEpoch: ${coordinatorEpoch} currentTxnFirstOffset: ${open} lastTimestamp: ${timestamp}`;
  if (lastOffset < 0n) return `${start}\n`;
  const firstSequence = (lastSequence - offsetDelta + 2 ** 31) % 2 ** 31;
  return `${start} firstSequence: ${firstSequence} lastSequence: ${lastSequence} lastOffset: ${lastOffset} offsetDelta: ${offsetDelta} timestamp: ${timestamp}\n`;
}
