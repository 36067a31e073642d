// The result of `segscan compare`. `--json` prints it.

import type { OffsetRange } from "../../base/ranges.js";
import type { Divergence } from "./replica-pair.js";

/** Worst first. From `unpaired` on, Kafka's normal working explains every difference. */
export const COMPARISON_VERDICTS = [
  "diverged",
  "damaged",
  "incomplete",
  "unpaired",
  "lagging",
  "trimmed",
  "compacted",
  "agree",
] as const;
export type ComparisonVerdict = (typeof COMPARISON_VERDICTS)[number];

/** How one replica differs from the other of a pair, short of diverging. */
export type Difference = { replica: string } & (
  | { kind: "lag" | "retention" | "missing"; offsets: OffsetRange }
  | { kind: "compaction" | "unexplained"; records: number }
  | { kind: "segments" | "disjoint" }
);

export interface PartitionComparison {
  topic: string | null;
  partition: number | null;
  verdict: ComparisonVerdict;
  replicas: { path: string; firstOffset: bigint | null; lastOffset: bigint | null }[];
  pairs: { replicas: [string, string]; divergence: Divergence | null; differences: Difference[] }[];
  damage: {
    replica: string;
    code: string;
    lostOffsets: OffsetRange;
    intactOn: string[];
    /** Undamaged there, but some of the offsets may have no record. */
    possiblyOn: string[];
  }[];
}

/** Replicas side by side. `segscan compare --json` prints it. */
export interface Comparison {
  schemaVersion: 1;
  verdict: ComparisonVerdict;
  partitions: PartitionComparison[];
  /** Partitions that only one of the paths holds. */
  unpaired: string[];
  /** What could not be read, or not be compared with anything. */
  unchecked: { path: string; message: string }[];
}
