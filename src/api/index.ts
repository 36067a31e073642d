export { type ErrorCode, SegscanError } from "../base/errors.js";
export type { OffsetRange } from "../base/ranges.js";
export type { Codec } from "../codec/codecs.js";
export type { Compressor } from "../codec/compress.js";
export { type CheckSegmentOptions, checkSegment, type SegmentCheck } from "../features/check/check-segment.js";
export { type CheckingStream, checkingStream } from "../features/check/check-stream.js";
export type { Depth } from "../features/check/result.js";
export { type ReadOptions, readBatches, readRecords } from "../features/dump/readers.js";
export type { AppendReason } from "../features/wire/append-rules.js";
export type { AppendRest } from "../features/wire/append-text.js";
export { type AppendResult, type FollowerState, validateAppend } from "../features/wire/validate-append.js";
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
} from "../features/wire/wire.js";
export { DamageError } from "../findings/damage-error.js";
export type { FindingCode } from "../findings/facts.js";
export type { Finding } from "../findings/finding.js";
export type { Deletion, Placement, Severity, StartDeletions, TimeRange } from "../findings/observation.js";
export type { Outlook } from "../findings/outlook.js";
export type { Verdict } from "../findings/verdict.js";
export type { Batch, TimestampType } from "../format/batch/batch.js";
export { type AccumulatorOptions, BatchAccumulator, type NextRecord } from "../format/batch/batch-accumulator.js";
export { BatchBuilder } from "../format/batch/batch-builder.js";
export type { BatchOptions, NewRecord } from "../format/batch/pending-batch.js";
export type { LogRecord, RecordHeader } from "../format/batch/records.js";
export { crc32c } from "../kernel/checksums.js";
export { useWasmModules, type WasmModules } from "../kernel/modules.js";
export type { Isolation } from "../log/bounds.js";
export { type DecodedBatches, type DecodeOptions, decodeBatches } from "../log/decode-batches.js";
export type { SegmentOptions } from "../log/places.js";
export type { ByteReader, ByteSource } from "../storage/byte-source.js";
export type { InputOptions } from "../storage/input.js";
export { byteSource, type Input } from "../storage/input.js";
export type { CheckOptions, Progress, ScanControls } from "../storage/options.js";
export { toJson } from "../text/json.js";
