// What a follower does with fetched bytes. These are Kafka's rules, in Kafka's order, and not the scan's:
// a follower searches for nothing, opens no batch, and refuses all of an append for one bad batch.

import { HEADER_BYTES, LAST_CODEC, MAGIC_AT, MIN_LENGTH, PREFIX_BYTES } from "../../../assembly/kafka-format.js";
import { crcHolds, RawHeader } from "../../format/batch/raw-header.js";

/** Why a follower appends less than it fetched. */
export type AppendReason =
  | "partial-batch"
  | "higher-leader-epoch"
  | "bad-length"
  | "bad-magic"
  | "crc-mismatch"
  | "bad-compression"
  | "offsets-out-of-order"
  | "below-log-end-offset"
  | "bad-leader-epoch";

export interface Follower {
  logEndOffset: bigint;
  leaderEpoch: number;
}

export interface AppendStop {
  reason: AppendReason;
  header: RawHeader;
  /** The offset that the batch's offset should have been above. */
  previousOffset?: bigint;
}

export interface AppendOutcome {
  acceptedBytes: number;
  batches: number;
  logEndOffset: bigint;
  stop: AppendStop | null;
}

function framingFault({ bytes, length, magic }: RawHeader): AppendReason | null {
  if (bytes.length < PREFIX_BYTES) return "partial-batch";
  if (length < MIN_LENGTH) return "bad-length";
  if (bytes.length > MAGIC_AT && magic > 2) return "bad-magic";
  return bytes.length < PREFIX_BYTES + length ? "partial-batch" : null;
}

function batchFault(header: RawHeader, previousOffset: bigint): AppendReason | null {
  const { magic, length } = header;
  const batch = header.bytes.subarray(0, PREFIX_BYTES + length);
  if (magic === 2 && batch.length < HEADER_BYTES) return "bad-length";
  if (!crcHolds(batch)) return "crc-mismatch";
  if (header.codecId > LAST_CODEC) return "bad-compression";
  return BigInt.asIntN(64, header.lastOffset()) <= previousOffset ? "offsets-out-of-order" : null;
}

export function judgeAppend(bytes: Uint8Array, follower: Follower): AppendOutcome {
  const refused = (stop: AppendStop): AppendOutcome => ({
    acceptedBytes: 0,
    batches: 0,
    logEndOffset: follower.logEndOffset,
    stop,
  });
  let [acceptedBytes, batches, previousOffset] = [0, 0, -1n];
  let stop: AppendStop | null = null;
  let withoutEpoch: RawHeader | null = null;
  for (let position = 0; position < bytes.length; ) {
    const header = new RawHeader(position, bytes.subarray(position));
    // Even the headers of batches that are skipped must be valid.
    const framing = framingFault(header);
    if (framing !== null && framing !== "partial-batch") return refused({ reason: framing, header });
    if (framing !== null) {
      stop ??= { reason: framing, header };
      break;
    }
    position = header.end;
    if (header.leaderEpoch > follower.leaderEpoch) stop ??= { reason: "higher-leader-epoch", header };
    if (stop !== null) continue;
    const reason = batchFault(header, previousOffset);
    if (reason !== null) return refused({ reason, header, previousOffset });
    if (header.magic === 2 && header.leaderEpoch < 0) withoutEpoch ??= header;
    [acceptedBytes, previousOffset] = [position, header.lastOffset()];
    batches++;
  }
  if (batches === 0) return { acceptedBytes, batches, logEndOffset: follower.logEndOffset, stop };

  const first = new RawHeader(0, bytes);
  if (first.offset < follower.logEndOffset)
    return refused({ reason: "below-log-end-offset", header: first, previousOffset: follower.logEndOffset - 1n });
  if (withoutEpoch !== null) return refused({ reason: "bad-leader-epoch", header: withoutEpoch });
  return { acceptedBytes, batches, logEndOffset: previousOffset + 1n, stop };
}
