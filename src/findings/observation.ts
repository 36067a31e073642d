// What the rules conclude, as data. All wording is in report/.

import type { OffsetRange, Offsets } from "../base/ranges.js";
import type { FileKind } from "../format/files/sniff.js";
import type { ScanLimit, Shape } from "../scan/summary.js";
import type { ReplayFailure } from "../state/shard-replay.js";
import type { SideFact, StartDeletions } from "./side-facts.js";

/**
 * `error`: data is unreadable, or a broker would fail, delete or serve wrongly. `warning`: legal but suspicious,
 * or the broker heals it. `info`: normal.
 */
export type Severity = "error" | "warning" | "info";

/** `incomplete`: no damage was found, but something was unreadable or past a limit. */
export type Verdict = "healthy" | "damaged" | "incomplete";

/** The timestamps of the intact batches on either side of some damage, where they have any. */
export interface TimeRange {
  after: bigint | null;
  before: bigint | null;
}

/** Why an unfinished tail cannot be a write in flight. */
export type TailEvidence = "sealed" | "clean-shutdown" | "recovery-point";

type BatchOffsets = { firstOffset: bigint; lastOffset: bigint };

export type Fact =
  | SideFact
  | Exclude<Shape, { code: "torn-tail" | "zero-hole" | "preallocated-tail" }>
  | (Extract<Shape, { code: "torn-tail" | "zero-hole" }> & { closure?: TailEvidence })
  | { code: "preallocated-tail"; isOffsetsTopic: boolean }
  | ({ code: "offset-overflow" | "offset-below-base"; baseOffset: bigint } & BatchOffsets)
  | ({ code: "segment-overlap"; nextBaseOffset: bigint } & BatchOffsets)
  | ({ code: "offset-gap"; isNeverCompacted?: boolean } & BatchOffsets)
  | ({
      code: "leader-epoch-falls";
      leaderEpoch: number;
      epochBefore: number | null;
      epochAfter: number | null;
    } & BatchOffsets)
  | { code: "not-a-segment"; kind: FileKind }
  | { code: "bad-frame"; api: "fetch" | "produce"; version: number; reason: string; versionsThatFit: readonly number[] }
  | { code: "open-transaction"; producerId: bigint; producerEpoch: number; firstOffset: bigint; ageMs: number | null }
  | { code: "transaction-outcome-unknown"; producerId: bigint; firstOffset: bigint }
  | { code: "legacy-format"; ranges: readonly (Offsets & { magic: number })[] }
  | { code: "undecodable-record"; offset: bigint; reason: string }
  | ({
      code: "replay-failure";
      isDowngraded: boolean;
      /** Records before it could not be read, which may be its only cause. */
      followsLoss: boolean;
      failingOffsets: ReplayFailure["failing"];
      groupCount: number;
      groups: readonly string[];
    } & Pick<ReplayFailure, "offset" | "record" | "group" | "kafkaMessage">)
  | { code: "cut-archive"; reason: string; lastMember: string | null }
  | { code: "partial-copy" }
  | { code: "bad-report"; reason: string }
  | { code: "missing-shard"; host: string | null; paths: readonly string[]; indexes: readonly number[]; count: number }
  | { code: "repeated-shard"; host: string | null; otherFile: string }
  | { code: "stray-log-file" }
  | { code: "unreadable-file"; errorCode: string | null; reason: string }
  | { code: "file-vanished" }
  | { code: "changed-during-scan" }
  | { code: "limit-reached"; limit: ScanLimit }
  | { code: "nothing-to-check"; topics: readonly string[] };

/** Every finding code. A later release may add to them. */
export type FindingCode = Fact["code"];
export type FactOf<Code extends FindingCode> = Fact & { code: Code };

/** Where a finding is, and what it costs. */
export interface Placement {
  /** The file's name in its partition directory; for a log directory's own findings, a path. */
  file: string | null;
  /** With `sizeBytes`, the bytes of the file that the finding is about. */
  position: number | null;
  sizeBytes: number | null;
  /** Spans every record that cannot be read, and no intact one. In a compacted log it is an upper bound. */
  lostOffsets: OffsetRange | null;
  lostTime: TimeRange | null;
  /** The offset after the damage. */
  resumeOffset: bigint | null;
  /** The first offset after the damage that a broker can serve as the files stand. */
  seekOffset: bigint | null;
  /** How many intact records lie between the damage and `seekOffset`. */
  skippedRecords: number | null;
  /** For damage at which Kafka's recovery cuts the log: what the next start deletes. */
  deletedAtStart: StartDeletions | null;
}

export interface Observation extends Placement {
  fact: Fact;
  severity: Severity;
  /** For damaged bytes: how many batches they hold, and what the scan could not settle about them. */
  doubts?: { batches: number | null; undecided: boolean; untestedHeaders: number };
}

export function observe(
  fact: Fact,
  severity: Severity,
  known: Partial<Omit<Observation, "fact" | "severity">> = {},
): Observation {
  const place = { file: null, position: null, sizeBytes: null };
  const cost = {
    lostOffsets: null,
    lostTime: null,
    resumeOffset: null,
    seekOffset: null,
    skippedRecords: null,
    deletedAtStart: null,
  };
  return { fact, severity, ...place, ...cost, ...known };
}

const NOT_CHECKED: readonly FindingCode[] = [
  "not-a-segment",
  "unreadable-file",
  "changed-during-scan",
  "limit-reached",
  "batch-too-large",
  "nothing-to-check",
  "transaction-outcome-unknown",
  "bad-frame",
  "cut-archive",
  "partial-copy",
  "bad-report",
  "missing-shard",
  "repeated-shard",
];

/** What one finding makes of the verdict. */
export function verdictFor(code: FindingCode, severity: Severity): Verdict {
  if (severity !== "info" && NOT_CHECKED.includes(code)) return "incomplete";
  return severity === "error" ? "damaged" : "healthy";
}

export function worstVerdict(verdicts: readonly Verdict[]): Verdict {
  return verdicts.includes("damaged") ? "damaged" : verdicts.includes("incomplete") ? "incomplete" : "healthy";
}

/** Whether a finding shows that offsets are missing, though no bytes are damaged. */
export function showsAbsence(code: FindingCode): boolean {
  return ["offset-gap", "missing-segment", "log-too-short", "nothing-to-check"].includes(code);
}
