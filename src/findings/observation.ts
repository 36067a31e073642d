// An observation is a finding as typed data. Logic works on these; finding.ts words them for output.

import type { OffsetRange, Offsets } from "../base/ranges.js";
import type { Span } from "../base/span.js";
import type { ReadFailure } from "../storage/failures.js";
import type { Fact } from "./facts.js";

/**
 * `error`: data is unreadable, or a broker would fail, delete or serve wrongly. `warning`: legal but suspicious,
 * or the broker heals it. `info`: normal.
 */
export type Severity = "error" | "warning" | "info";

/** The timestamps of the intact batches on either side of some damage, where they have any. */
export interface TimeRange {
  after: bigint | null;
  before: bigint | null;
}

/** Where a finding is, and what it costs. */
export interface Placement {
  /** The file's name in its partition directory; for a log directory's own findings, a path. */
  file: string | null;
  /** With `sizeBytes`, the bytes of the file that the finding is about. */
  position: number | null;
  sizeBytes: number | null;
  /** Covers every record that cannot be read, and no intact one. In a compacted log it is an upper bound. */
  lostOffsets: OffsetRange | null;
  lostTime: TimeRange | null;
  /** The offset after the damage. */
  resumeOffset: bigint | null;
  /** The first offset after the damage that a broker can serve without a repair. */
  seekOffset: bigint | null;
  /** How many intact records lie between the damage and `seekOffset`. */
  skippedRecords: number | null;
  /** For damage at which Kafka's recovery cuts the log: what the next start deletes. */
  deletedAtStart: StartDeletions | null;
}

/**
 * What a start does about damage, other than to cut the log there.
 *
 * After a clean stop, the search for the log's end `fails`, `may-fail`, `ends-early`, `ends-late` or `falls-to-base`.
 * If the end that it finds is below the log's start, it `deletes-log`.
 * In the metadata log, a cut `drops-log` if it falls below the newest snapshot's end, and otherwise `cuts-metadata`.
 * A directory that is `set-aside` is not served.
 */
export type StartEffect =
  | { kind: "fails" | "may-fail" | "deletes-log" | "cuts-metadata" }
  | { kind: "ends-early" | "ends-late"; offset: bigint | null }
  | { kind: "falls-to-base"; baseOffset: bigint }
  | { kind: "drops-log"; snapshotEnd: bigint }
  | { kind: "set-aside"; state: "delete" | "future" | "stray" };

export interface Observation extends Placement {
  fact: Fact;
  severity: Severity;
  atStart?: StartEffect | undefined;
  /** Set in tiered storage, where no start, follower or cleaner meets it. `otherCopy` has some of the same offsets. */
  remote?: { otherCopy: "local" | "remote" | null };
  /** For a local loss: those of its offsets that were found intact in tiered storage. */
  intactInBucket?: Offsets[];
  /** For damaged bytes: how many batches they hold, and what the scan could not settle about them. */
  doubts?: { batches: number | null; undecided: boolean; untestedHeaders: number; needsIndex?: true };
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

/** What the broker deletes when it starts. */
export interface Deletion {
  /** Null where it is unknown. */
  firstOffset: bigint | null;
  lastOffset: bigint | null;
  sizeBytes: number;
}

/** What a finding makes the next start delete, by kind of start; null for nothing. */
export interface StartDeletions {
  clean: Deletion | null;
  unclean: Deletion | null;
}

export function observeFailure(file: string | null, failure: ReadFailure): Observation {
  return observe({ code: "unreadable-file", ...failure }, "error", { file });
}

/** Whether it describes bytes of a segment that hold no readable batch: damage, or a harmless tail. */
export function isAboutBytes(observation: Observation): observation is Observation & Span {
  return observation.doubts !== undefined;
}

export const inBucket = (observation: Observation): Observation => ({ remote: { otherCopy: null }, ...observation });
