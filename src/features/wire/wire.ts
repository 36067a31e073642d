import { optionalInt64, requireInteger, requireOptions, wrongType } from "../../base/arguments.js";
import { int16At } from "../../base/bytes.js";
import { DamageError, damageErrorOf } from "../../findings/damage-error.js";
import { observe } from "../../findings/observation.js";
import type { Batch } from "../../format/batch/batch.js";
import { markerOf } from "../../format/batch/control-records.js";
import type { LogRecord } from "../../format/batch/records.js";
import type { Decoded } from "../../format/messages/declare.js";
import {
  type Api,
  FRAME_SIZE_BYTES,
  highestVersion,
  parseFetchFrame,
  parseProduceFrame,
  versionsThatFit,
} from "../../format/messages/frame.js";
import { MalformedMessage } from "../../format/messages/reader.js";
import type { FETCH_PARTITION } from "../../format/messages/wire-schemas.js";
import { type Isolation, isCommitted, NO_BOUNDS, recordsIn } from "../../log/bounds.js";
import { type DecodedBatches, type DecodeOptions, decodeRecordBytes, ownBytes } from "../../log/decode-batches.js";

/** One partition's records in a frame. Positions count from the start of `bytes`. */
export interface FramePartition extends DecodedBatches {
  partition: number;
  /** The records field as it came, partial last batch included. Empty if it was null. */
  bytes: Uint8Array;
}

/** A frame names a topic up to version 12, and gives its id from version 13. The other is null. */
export interface FrameTopic<Partition> {
  name: string | null;
  topicId: string | null;
  partitions: Partition[];
}

/** One partition of a Fetch response. A field that the version lacks is -1, null or empty. */
export interface FetchPartition extends FramePartition {
  errorCode: number;
  highWatermark: bigint;
  lastStableOffset: bigint;
  logStartOffset: bigint;
  preferredReadReplica: number;
  /** Listed only for a read_committed fetch. */
  abortedTransactions: { producerId: bigint; firstOffset: bigint }[];
  divergingEpoch: { epoch: number; endOffset: bigint } | null;
  currentLeader: { leaderId: number; leaderEpoch: number } | null;
  snapshotId: { endOffset: bigint; epoch: number } | null;
}

/** The result of {@link decodeFetchResponse}. */
export interface FetchResponse {
  correlationId: number;
  throttleTimeMs: number;
  errorCode: number;
  sessionId: number;
  topics: FrameTopic<FetchPartition>[];
  nodeEndpoints: { nodeId: number; host: string; port: number; rack: string | null }[];
}

/** The result of {@link decodeProduceRequest}. */
export interface ProduceRequest {
  version: number;
  correlationId: number;
  clientId: string | null;
  transactionalId: string | null;
  acks: number;
  timeoutMs: number;
  topics: FrameTopic<FramePartition>[];
}

const FIRST_TOPIC_ID_VERSION = 13;

/** Turns a frame that does not parse into a {@link DamageError}. */
function parse<Parsed>(
  parseFrame: (frame: Uint8Array, version: number) => Parsed,
  frame: Uint8Array,
  api: Api,
  version: number,
): Parsed {
  try {
    return parseFrame(frame, version);
  } catch (error) {
    if (!(error instanceof MalformedMessage)) throw error;
    const fact = {
      code: "bad-frame",
      api,
      version,
      reason: error.message,
      versionsThatFit: versionsThatFit(frame, api),
    } as const;
    throw damageErrorOf(observe(fact, "error", { position: error.position }));
  }
}

function topicOf<Partition>(
  version: number,
  name: string,
  topicId: string,
  partitions: Partition[],
): FrameTopic<Partition> {
  return version < FIRST_TOPIC_ID_VERSION ? { name, topicId: null, partitions } : { name: null, topicId, partitions };
}

function recordsOf(
  partition: number,
  { records }: { records: Uint8Array | null },
  options: DecodeOptions,
  checkOffsets: boolean,
): FramePartition {
  const bytes = records ?? new Uint8Array(0);
  return { partition, bytes, ...decodeRecordBytes(bytes, options, checkOffsets) };
}

function fetchPartitionOf(
  raw: Decoded<typeof FETCH_PARTITION> & { _unknownTags?: unknown },
  options: DecodeOptions,
): FetchPartition {
  const { partitionIndex, records, divergingEpoch, currentLeader, snapshotId, _unknownTags, ...offsets } = raw;
  return {
    ...recordsOf(partitionIndex, { records }, options, true),
    ...offsets,
    abortedTransactions: raw.abortedTransactions ?? [],
    divergingEpoch: divergingEpoch.epoch < 0 ? null : divergingEpoch,
    currentLeader: currentLeader.leaderId < 0 && currentLeader.leaderEpoch < 0 ? null : currentLeader,
    snapshotId: snapshotId.endOffset < 0n ? null : snapshotId,
  };
}

/**
 * Decodes one Fetch response, versions 0 to 18, from its int32 size to its end. A response does not state its
 * version. If it does not parse at this one, a {@link DamageError} names the versions that fit.
 */
export function decodeFetchResponse(frame: Uint8Array, version: number, options: DecodeOptions = {}): FetchResponse {
  const bytes = ownBytes("frame", frame, options);
  requireInteger("version", version, 0, highestVersion("fetch"));
  const { correlationId, throttleTimeMs, errorCode, sessionId, nodeEndpoints, responses } = parse(
    parseFetchFrame,
    bytes,
    "fetch",
    version,
  );
  const topics = responses.map(({ topic, topicId, partitions }) =>
    topicOf(
      version,
      topic,
      topicId,
      partitions.map((raw) => fetchPartitionOf(raw, options)),
    ),
  );
  return { correlationId, throttleTimeMs, errorCode, sessionId, topics, nodeEndpoints };
}

/**
 * Decodes one Produce request, versions 0 to 13, from its int32 size to its end. By default the version is the one
 * in its header. If it does not parse, a {@link DamageError} is thrown.
 */
export function decodeProduceRequest(frame: Uint8Array, version?: number, options: DecodeOptions = {}): ProduceRequest {
  const bytes = ownBytes("frame", frame, options);
  const highest = highestVersion("produce");
  const stated = Math.min(Math.max(int16At(bytes, FRAME_SIZE_BYTES + 2), 0), highest);
  const used = requireInteger("version", version ?? stated, 0, highest);
  const { correlationId, clientId, transactionalId, acks, timeoutMs, topicData } = parse(
    parseProduceFrame,
    bytes,
    "produce",
    used,
  );
  const topics = topicData.map(({ name, topicId, partitionData }) =>
    topicOf(
      used,
      name,
      topicId,
      partitionData.map((raw) => recordsOf(raw.index, raw, options, false)),
    ),
  );
  return { version: used, correlationId, clientId, transactionalId, acks, timeoutMs, topics };
}

/** The batches that are not in an aborted transaction, by the rule that a consumer uses. */
export function committedBatches({ batches, abortedTransactions, lastStableOffset }: FetchPartition): Batch[] {
  const waiting = [...abortedTransactions].sort((a, b) => (a.firstOffset > b.firstOffset ? -1 : 1));
  const aborting = new Set<bigint>();
  return batches.filter((batch) => {
    for (let next = waiting.at(-1); next !== undefined && next.firstOffset <= batch.lastOffset; next = waiting.at(-1)) {
      aborting.add(next.producerId);
      waiting.pop();
    }
    if (batch.control && batch.records().some((record) => markerOf(record) === "abort"))
      aborting.delete(batch.producerId);
    const isStable = lastStableOffset < 0n || batch.baseOffset < lastStableOffset;
    return isStable && (batch.control || !batch.transactional || !aborting.has(batch.producerId));
  });
}

/** Options of {@link fetchedRecords}. */
export interface FetchedRecordsOptions {
  /** The offset that was fetched. A response starts with the whole batch that holds it. */
  fromOffset?: bigint | number | undefined;
  /** Must be the level that the request had: only then does the response list aborted transactions. */
  isolation?: Isolation | undefined;
}

/** The data records that a consumer gets from one partition of a response. Throws if that has any damage. */
export function fetchedRecords(partition: FetchPartition, options: FetchedRecordsOptions = {}): LogRecord[] {
  if (!Array.isArray(partition?.abortedTransactions))
    throw wrongType("partition", "a partition of a Fetch response", partition);
  requireOptions(options);
  const bounds = { ...NO_BOUNDS, fromOffset: optionalInt64("fromOffset", options.fromOffset) };
  const damage = partition.findings.find(({ severity }) => severity !== "info");
  if (damage !== undefined) throw new DamageError(damage);
  const batches = isCommitted(options.isolation) ? committedBatches(partition) : partition.batches;
  return batches.flatMap((batch) => (batch.control ? [] : recordsIn(batch, bounds)));
}
