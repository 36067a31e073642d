import { requireBytes, requireInt64, requireInteger, wrongType } from "../../base/arguments.js";
import { MAX_INT32 } from "../../base/longs.js";
import { judgeAppend } from "./append-rules.js";
import { type AppendRest, appendRestOf } from "./append-text.js";

/** A follower's state when it sent its fetch. */
export interface FollowerState {
  logEndOffset: bigint | number;
  leaderEpoch: number;
}

/** The result of {@link validateAppend}. */
export interface AppendResult {
  /** The length of the prefix that is appended. */
  acceptedBytes: number;
  /** How many batches that prefix holds. */
  batches: number;
  /** The follower's log end offset afterwards. */
  logEndOffset: bigint;
  /** Null when all of the bytes are appended. */
  rest: AppendRest | null;
}

/**
 * What a follower (Kafka 4.0.1 or later) appends from one partition's fetched bytes. A batch with a leader epoch above
 * the follower's is skipped with all after it (KAFKA-18723). A corrupt or misplaced batch refuses the whole append.
 */
export function validateAppend(bytes: Uint8Array, follower: FollowerState): AppendResult {
  requireBytes("bytes", bytes);
  if (typeof follower !== "object" || follower === null) throw wrongType("follower", "an object", follower);
  const state = {
    logEndOffset: requireInt64("logEndOffset", follower.logEndOffset),
    leaderEpoch: requireInteger("leaderEpoch", follower.leaderEpoch, 0, MAX_INT32),
  };
  const { stop, ...accepted } = judgeAppend(bytes, state);
  return { ...accepted, rest: stop === null ? null : appendRestOf(stop, state) };
}
