import type { AppendReason, AppendStop, Follower } from "./append-rules.js";

/** Why bytes were not appended. */
export interface AppendRest {
  reason: AppendReason;
  /** The position of the batch that stopped the append. */
  position: number;
  /** What Kafka throws, appending nothing at all; null when it just appends less. */
  exception: string | null;
  message: string;
}

const CORRUPT = "CorruptRecordException";

function explain(
  { reason, header, previousOffset }: AppendStop,
  follower: Follower,
): [exception: string | null, message: string] {
  switch (reason) {
    case "partial-batch":
      return [null, "The last batch is partial, which is normal: the next fetch asks for it again."];
    case "higher-leader-epoch":
      return [
        null,
        `The batch at offset ${header.offset} has leader epoch ${header.leaderEpoch}, above the follower's ${follower.leaderEpoch}. It is skipped, with all after it.`,
      ];
    case "bad-length":
      return [CORRUPT, `A batch's length is ${header.length}, which is less than any header.`];
    case "bad-magic":
      return [CORRUPT, `A batch's magic is ${(header.magic << 24) >> 24}.`];
    case "crc-mismatch":
      return [CORRUPT, `The batch at offset ${header.offset} does not match its CRC.`];
    case "bad-compression":
      return ["IllegalArgumentException", `The batch at offset ${header.offset} names a codec that does not exist.`];
    case "offsets-out-of-order":
      return [
        "OffsetsOutOfOrderException",
        `A batch ends at offset ${header.lastOffset()}, which is not above ${previousOffset}.`,
      ];
    case "below-log-end-offset":
      return [
        "UnexpectedAppendOffsetException",
        `The first batch is at offset ${header.offset}, below the log end offset ${follower.logEndOffset}.`,
      ];
    case "bad-leader-epoch":
      return [
        "IllegalArgumentException",
        `The batch at offset ${header.offset} has leader epoch ${header.leaderEpoch}, which no leader writes.`,
      ];
  }
}

export function appendRestOf(stop: AppendStop, follower: Follower): AppendRest {
  const [exception, message] = explain(stop, follower);
  return { reason: stop.reason, position: stop.header.position, exception, message };
}
