// What a repair decides, as data. The wording is in step-text.ts.
import type { OffsetRange, Offsets } from "../../base/ranges.js";
import type { FindingCode } from "../../findings/facts.js";
import type { Observation } from "../../findings/observation.js";
import type { Marker } from "../../format/batch/control-records.js";

export const KEEP_CHOICES = ["first", "last"] as const;
export const OUTCOMES = ["commit", "abort", "unknown"] as const;

export type Decision = (typeof OUTCOMES)[number];

/** What the user has allowed or decided. */
export interface Choices {
  /** Undo a flipped bit, where the CRC shows which it is. */
  fixBits?: boolean | undefined;
  /** Write the repair even though records are lost. */
  acceptLoss?: boolean | undefined;
  /** Of two valid batches with the same offsets, the one that comes first or last in the files. */
  keep?: (typeof KEEP_CHOICES)[number] | undefined;
  /** Keep valid batches whose place in the log is not proven. */
  keepUndecided?: boolean | undefined;
  /** How transactions with a lost marker ended, by `TOPIC-PARTITION:FIRST_OFFSET`; the empty key applies to all others. */
  outcomes?: ReadonlyMap<string, Decision> | undefined;
  /** Whether every transaction whose marker may be lost needs an entry in `outcomes`. */
  needsOutcomes?: boolean | undefined;
  /** Records to remove, in one partition. */
  dropOffsets?: readonly Offsets[] | undefined;
  /** The id to give one partition. */
  topicId?: string | undefined;
}

export function transactionKey(partitionName: string, firstOffset: bigint): string {
  return `${partitionName}:${firstOffset}`;
}

export interface Place {
  file: string | null;
  position: number | null;
  sizeBytes: number | null;
}

export type HeaderField = "offset" | "length" | "leader epoch" | "magic";
type Transaction = { producerId: bigint; firstOffset: bigint };

/** What gives a marker its outcome. */
export type MarkerSource = "index" | "coordinator" | "user";

export type Action =
  | { action: "restore-header"; fields: HeaderField[] }
  | { action: "copy-from-replica"; replica: string }
  | { action: "fix-bit"; bitPosition: number; bit: number; oneIn: number }
  | { action: "keep-undecided" }
  | { action: "drop"; wouldHelp: "fix-bits" | "keep-undecided" | null }
  | { action: "drop-repeat" }
  | { action: "drop-foreign"; replica: string }
  | { action: "start-at-snapshot"; logStartOffset: bigint }
  | { action: "drop-snapshot" }
  | { action: "forget-producers"; logEndOffset: bigint }
  | { action: "set-recovery-point"; offset: bigint }
  | { action: "choose"; first: Place; last: Place; kept: Choices["keep"] | null }
  | { action: "drop-records" }
  | ({
      action: "write-marker";
      outcome: Marker;
      offset: bigint;
      isDecision: boolean;
      source: MarkerSource;
    } & Transaction)
  | ({ action: "leave-transaction"; key: string; joins: { outcome: Marker; offset: bigint } | null } & Transaction)
  | { action: "keep-log-end"; logEndOffset: bigint; isEmptySegment: boolean }
  | { action: "start-segment"; baseOffset: bigint }
  | { action: "write-topic-id"; topicId: string }
  | { action: "set-read-offset"; offset: bigint }
  | { action: "mend-checkpoint"; entries: number }
  | { action: "rebuild" }
  | { action: "remove" }
  | { action: "leave" };

/** The finding that a step addresses, if any, and the bytes that it is about. */
export interface Subject extends Place {
  finding: FindingCode | null;
}

export interface Cost {
  restoredOffsets: OffsetRange | null;
  /** Lost for good. In a compacted log it is an upper bound. */
  lostOffsets: OffsetRange | null;
}

export type Step = Action & Subject & Cost;

export function subjectOf({ fact, file, position, sizeBytes }: Observation): Subject {
  return { finding: fact.code, file, position, sizeBytes };
}

export function aboutFile(file: string | null): Subject {
  return { finding: null, file, position: null, sizeBytes: null };
}

export function stepOf<A extends Action>(action: A, subject: Subject, cost: Partial<Cost> = {}): A & Subject & Cost {
  return { ...action, ...subject, restoredOffsets: null, lostOffsets: null, ...cost };
}

export type ReplicaRefusal =
  | "same-directory"
  | "other-partition"
  | "other-topic-id"
  | "neighbours-differ"
  | "epochs-differ"
  | "unvouched"
  | "above-high-watermark";

/** A warning for the user that does not block the repair. */
export type Caution =
  | { code: "replica-refused"; replica: string; reason: ReplicaRefusal; offset: bigint | null }
  | { code: "replica-compacted"; replica: string }
  | { code: "no-replica" | "followers-differ" | "replicas-keep-records" | "compacted-gap" | "pending-swap" }
  | { code: "gaps-not-filled" | "may-be-tiered" | "old-producers" | "log-extended" }
  | { code: "may-have-committed"; firstOffset: bigint }
  | { code: "high-leader-epoch"; leaderEpoch: number }
  | { code: "unconfirmed-batches" | "miscounted"; offsets: OffsetRange }
  | { code: "gap-left"; offsets: OffsetRange }
  | { code: "internal-topic-gap"; topic: string }
  | { code: "log-end-unknown"; logEndOffset: bigint };

/** A reason that blocks the repair from writing anything. */
export type Obstacle =
  | "needs-accept-loss"
  | "needs-keep"
  | "needs-outcome"
  | "metadata-gap"
  | "not-checked"
  | "not-a-directory"
  | "too-many-conflicts"
  | "cannot-drop-records"
  | "no-such-transaction"
  | "outcome-contradicted"
  | "other-topic-id"
  | "old-transaction"
  | "tiered-epochs"
  | "miscounted";
