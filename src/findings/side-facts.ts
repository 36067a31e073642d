// Facts about files other than segments, and about a partition as a whole.
import type { EntryFault } from "../scan/totals/index-audit.js";

type Reason = { reason: string };
type Producer = { producerId: bigint; producerEpoch: number };

export type SideFact =
  | { code: "bad-index"; problem: EntryFault["problem"] | "cut" | "padded" | "short" | "beyond"; entry: number | null }
  | { code: "missing-index" }
  | {
      code: "bad-transaction-index";
      problem: "cut" | "version" | "missing" | "extra";
      producerId: bigint | null;
      offset: bigint | null;
    }
  | ({ code: "bad-producer-snapshot" } & Reason)
  | ({ code: "bad-epoch-checkpoint" } & Reason)
  | { code: "epoch-mismatch"; leaderEpoch: number; checkpointEpoch: number; lastOffset: bigint }
  | ({ code: "bad-partition-metadata"; topicId: string | null } & Reason)
  | { code: "missing-partition-metadata"; topicId: string | null }
  | { code: "wrong-topic-id"; storedId: string; topicId: string }
  | ({ code: "bad-checkpoint" } & Reason)
  | ({ code: "bad-meta-properties" } & Reason)
  | ({ code: "bad-quorum-state" } & Reason)
  | ({ code: "bad-kraft-snapshot" } & Reason)
  | { code: "missing-kraft-snapshot"; logStartOffset: bigint }
  | { code: "missing-segment"; baseOffset: bigint }
  | { code: "log-too-short"; source: string; recordedOffset: bigint; logEndOffset: bigint }
  | ({ code: "sequence-break"; sequence: number; expectedSequence: number; offset: bigint } & Producer)
  | { code: "implausible-timestamp"; timestamp: bigint; unit: "seconds" | "microseconds" | "nanoseconds" | null }
  | { code: "leftover-files"; files: readonly string[] }
  | { code: "set-aside-directory"; state: "delete" | "future" | "stray" }
  | { code: "stray-directory" }
  | { code: "duplicate-partition"; otherPath: string };

/** What a start of the broker deletes. */
export interface Deletion {
  /** Null where nothing bounds it. */
  firstOffset: bigint | null;
  lastOffset: bigint | null;
  sizeBytes: number;
}

/** What a finding makes the next start delete, by kind of start; null for nothing. */
export interface StartDeletions {
  clean: Deletion | null;
  unclean: Deletion | null;
}
