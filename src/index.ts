export type { AppendReason } from "./check/append-rules.js";
export type { FindingCode, OffsetRange, Severity, TimeRange, Verdict } from "./check/observation.js";
export type { Deletion, StartDeletions } from "./check/side-facts.js";
export type { Codec } from "./codec/codecs.js";
export type { Compressor } from "./codec/compress.js";
export { type ErrorCode, SegscanError } from "./errors.js";
export type { Batch, TimestampType } from "./format/batch.js";
export { type AccumulatorOptions, BatchAccumulator, type NextRecord } from "./format/batch-accumulator.js";
export { BatchBuilder } from "./format/batch-builder.js";
export type { BatchOptions, NewRecord } from "./format/pending-batch.js";
export type { LogRecord, RecordHeader } from "./format/records.js";
export { crc32c } from "./kernel/checksums.js";
export { useWasmModules, type WasmModules } from "./kernel/modules.js";
export type { AppendRest } from "./report/append.js";
export { DamageError } from "./report/damage-error.js";
export type { Finding } from "./report/finding.js";
export type { Outlook } from "./report/outlook.js";
export { type Depth, toJson } from "./report/report.js";
export { type CheckSegmentOptions, checkSegment, type SegmentCheck } from "./run/check-segment.js";
export { type DecodedBatches, type DecodeOptions, decodeBatches } from "./run/decode-batches.js";
export type { Progress } from "./run/options.js";
export { type Isolation, type ReadOptions, readBatches, readRecords } from "./run/readers.js";
export { type AppendResult, type FollowerState, validateAppend } from "./run/validate-append.js";
export {
  decodeFetchResponse,
  decodeProduceRequest,
  type FetchedRecordsOptions,
  type FetchPartition,
  type FetchResponse,
  type FramePartition,
  type FrameTopic,
  fetchedRecords,
  type ProduceRequest,
} from "./run/wire.js";
export type { ByteReader, ByteSource } from "./source/byte-source.js";
export { byteSource, type Input } from "./source/input.js";
