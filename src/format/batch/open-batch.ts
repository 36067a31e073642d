import {
  RECORD_COMPRESSED,
  RECORD_CRC_BAD,
  RECORD_FIELDS_BAD,
  RECORD_LENGTH_BAD,
  RECORD_OFFSET_BAD,
  RECORDS_LEFT_OVER,
  RECORDS_TOO_FEW,
  RECORDS_VALID,
} from "../../../assembly/abi.js";
import {
  ATTRIBUTES_AT,
  BASE_TIMESTAMP_AT,
  CODEC_MASK,
  HEADER_BYTES,
  LAST_CODEC,
  LAST_OFFSET_DELTA_AT,
  LEGACY_ATTRIBUTES_AT,
  MAGIC_AT,
  RECORD_COUNT_AT,
} from "../../../assembly/kafka-format.js";
import { int32At, int64At } from "../../base/bytes.js";
import { decompress } from "../../codec/codecs.js";
import type { CodecFailure } from "../../codec/outcome.js";
import type { RecordWalk, Workspace } from "../../kernel/workspace.js";
import { legacyValueAt, RawHeader } from "./raw-header.js";

export const DEFAULT_MAX_BATCH_BYTES = 256 * 1024 * 1024;
/** Input, output and record table must fit in the 4 GiB that WASM can address. */
export const HIGHEST_MAX_BATCH_BYTES = 1024 * 1024 * 1024;

export interface OpenOptions {
  /** The most that a batch may hold, compressed or not. */
  maxBatchBytes: number;
  /** False for bytes on their way to a broker, which has yet to assign offsets. */
  checkOffsets: boolean;
}

/** Why a batch with a good CRC cannot be read. */
export type BatchFailure =
  | { code: "bad-records" | "bad-compression"; reason: string }
  | { code: "bad-base-offset"; restoredOffset: bigint | null }
  | { code: "batch-too-large"; limitBytes: number };

/** A batch whose records all parse. Valid until the next batch is opened. */
export interface OpenBatch {
  walk: RecordWalk;
  workspace: Workspace;
  /** Where the records start in the batch's own bytes, or null if they had to be decompressed. */
  plainStart: number | null;
  firstOffset: bigint;
  /** What to add to the offsets in the record table. */
  offsetShift: bigint;
}

function badRecords(reason: string): BatchFailure {
  return { code: "bad-records", reason };
}

function walkFailure({ status, count }: RecordWalk): BatchFailure {
  const record = `record ${count + 1}`;
  const reasons: Record<number, string> = {
    [RECORDS_TOO_FEW]: `${record} is declared and missing`,
    [RECORDS_LEFT_OVER]: `bytes follow the ${count} declared records`,
    [RECORD_LENGTH_BAD]: `the length of ${record} is impossible`,
    [RECORD_FIELDS_BAD]: `the fields of ${record} do not add up to its length`,
    [RECORD_OFFSET_BAD]: `the offset of ${record} is out of order or outside the batch`,
    [RECORD_CRC_BAD]: `the CRC of inner ${record} is wrong`,
    [RECORD_COMPRESSED]: `inner ${record} is itself compressed`,
  };
  return badRecords(reasons[status] ?? `${record} does not parse`);
}

function codecFailure(failure: CodecFailure, limitBytes: number): BatchFailure {
  return failure.failure === "too-large"
    ? { code: "batch-too-large", limitBytes }
    : { code: "bad-compression", reason: failure.reason };
}

function openCurrent(batch: Uint8Array, options: OpenOptions, keepRows: boolean): OpenBatch | BatchFailure {
  const count = int32At(batch, RECORD_COUNT_AT);
  const lastOffsetDelta = int32At(batch, LAST_OFFSET_DELTA_AT);
  if (count < 0) return badRecords(`the record count is ${count}`);
  if (lastOffsetDelta < 0) return badRecords(`the last offset delta is ${lastOffsetDelta}`);
  const declaredCodec = (batch[ATTRIBUTES_AT + 1] as number) & CODEC_MASK;
  // Kafka opens no stream for a batch with no records, whatever codec it names.
  const codecId = count === 0 && batch.length === HEADER_BYTES && declaredCodec <= LAST_CODEC ? 0 : declaredCodec;
  const workspace = decompress(codecId, batch.subarray(HEADER_BYTES), options.maxBatchBytes, 2);
  if ("failure" in workspace) return codecFailure(workspace, options.maxBatchBytes);
  const firstOffset = int64At(batch, 0);
  const baseTimestamp = keepRows ? int64At(batch, BASE_TIMESTAMP_AT) : 0n;
  const walk = workspace.walkRecords(
    count,
    options.checkOffsets ? lastOffsetDelta : -1,
    firstOffset,
    baseTimestamp,
    keepRows,
  );
  if (walk.status !== RECORDS_VALID) return walkFailure(walk);
  return { walk, workspace, plainStart: codecId === 0 ? HEADER_BYTES : null, firstOffset, offsetShift: 0n };
}

function wrapperValue(batch: Uint8Array, magic: number): Uint8Array | null {
  const valueAt = legacyValueAt(new RawHeader(0, batch), magic);
  const valueBytes = int32At(batch, valueAt - 4);
  return valueBytes < 0 || valueAt + valueBytes > batch.length ? null : batch.subarray(valueAt, valueAt + valueBytes);
}

function openLegacy(
  batch: Uint8Array,
  magic: number,
  options: OpenOptions,
  keepRows: boolean,
): OpenBatch | BatchFailure {
  const codecId = (batch[LEGACY_ATTRIBUTES_AT] as number) & CODEC_MASK;
  const isWrapper = codecId !== 0;
  const messages = isWrapper ? wrapperValue(batch, magic) : batch;
  if (messages === null) return badRecords("the compressed wrapper has no value");
  const workspace = decompress(codecId, messages, options.maxBatchBytes, magic);
  if ("failure" in workspace) return codecFailure(workspace, options.maxBatchBytes);
  const walk = workspace.walkMessages(isWrapper, options.checkOffsets, keepRows);
  if (walk.status !== RECORDS_VALID) return walkFailure(walk);

  // A wrapper carries its last message's offset. Inner offsets are absolute in magic 0 and relative in
  // magic 1, except under a wrapper at 0, which some producers send.
  const { first, last } = workspace.messageOffsets();
  const offset = int64At(batch, 0);
  const offsetShift = magic === 1 && offset !== 0n ? offset - last : 0n;
  if (offsetShift < 0n || (options.checkOffsets && last + offsetShift !== offset)) {
    return { code: "bad-base-offset", restoredOffset: magic === 0 ? last : null };
  }
  return { walk, workspace, plainStart: isWrapper ? null : 0, firstOffset: first + offsetShift, offsetShift };
}

/** Decompresses a whole, valid batch, and walks its records. `keepRows` fills the record table. */
export function openBatch(batch: Uint8Array, options: OpenOptions, keepRows: boolean): OpenBatch | BatchFailure {
  if (batch.length > options.maxBatchBytes) return { code: "batch-too-large", limitBytes: options.maxBatchBytes };
  const magic = batch[MAGIC_AT] as number;
  return magic >= 2 ? openCurrent(batch, options, keepRows) : openLegacy(batch, magic, options, keepRows);
}
