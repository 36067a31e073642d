import { groupBy } from "../../base/collections.js";
import { SegscanError } from "../../base/errors.js";
import type { OffsetRange } from "../../base/ranges.js";
import { verdictFor } from "../../findings/observation.js";
import { baseOffsetInName } from "../../format/files/names.js";
import { EVERYTHING, selectBatches } from "../../log/bounds.js";
import { discover, type Target } from "../../log/discover.js";
import { Flattened } from "../../log/flatten.js";
import { LogDirectories } from "../../log/log-directory.js";
import { PartitionLog } from "../../log/seek.js";
import type { Storage } from "../../storage/storage.js";
import { decodeDigest } from "../check/digest-string.js";
import { lastOffsetOf, type PartitionReport, type Report } from "../check/report.js";
import { type Replica, walkPair } from "./replica-pair.js";
import {
  COMPARISON_VERDICTS,
  type Comparison,
  type ComparisonVerdict,
  type Difference,
  type PartitionComparison,
} from "./text.js";

/** One replica, with the offsets that it spans and those that it is known to lack. */
interface Side {
  target: Target;
  report: PartitionReport;
  first: bigint | null;
  last: bigint | null;
  lost: OffsetRange[];
  missing: OffsetRange[];
}

const overlaps = (a: OffsetRange, b: OffsetRange): boolean =>
  (a.first ?? 0n) <= (b.last ?? a.first ?? 0n) && (b.first ?? 0n) <= (a.last ?? b.first ?? 0n);
const worstOf = (verdicts: readonly ComparisonVerdict[]): ComparisonVerdict =>
  COMPARISON_VERDICTS.find((verdict) => verdicts.includes(verdict)) ?? "agree";

function sideOf(target: Target, report: PartitionReport): Side {
  const { segments, findings } = report;
  const missing = findings
    .filter(({ code }) => code === "offset-gap")
    .map(({ details }) => ({ first: details.firstOffset as bigint, last: details.lastOffset as bigint }));
  const first =
    baseOffsetInName(segments[0]?.file ?? "") ??
    segments.find(({ firstOffset }) => firstOffset !== null)?.firstOffset ??
    null;
  const last = lastOffsetOf({ segments });
  return { target, report, first, last, missing, lost: findings.flatMap(({ lostOffsets }) => lostOffsets ?? []) };
}

/** Whether no loss, gap or end of the log cuts into the range. */
function holds(side: Side, range: OffsetRange): boolean {
  if (range.first === null || side.first === null || side.last === null || side.report.verdict === "incomplete")
    return false;
  return (
    side.first <= range.first &&
    side.last >= (range.last ?? range.first) &&
    ![...side.lost, ...side.missing].some((gap) => overlaps(gap, range))
  );
}

function differencesOf(side: Side, other: Side, absentRecords: number, hasDiverged: boolean): Difference[] {
  const replica = side.report.path;
  const found: Difference[] = side.missing
    .filter((offsets) => holds(other, offsets))
    .map((offsets) => ({ replica, kind: "missing", offsets }));
  if (side.first !== null && other.first !== null && side.first > other.first)
    found.push({ replica, kind: "retention", offsets: { first: other.first, last: side.first - 1n } });
  const behind = { first: side.last === null ? (side.first ?? 0n) : side.last + 1n, last: other.last };
  if (
    !hasDiverged &&
    behind.last !== null &&
    behind.first <= behind.last &&
    !side.lost.some((loss) => overlaps(loss, behind))
  )
    found.push({ replica, kind: "lag", offsets: behind });
  if (absentRecords > 0) found.push({ replica, kind: "compaction", records: absentRecords });
  return found;
}

async function comparePair(tree: Storage, a: Side, b: Side): Promise<PartitionComparison["pairs"][number]> {
  const open = async (side: Side): Promise<Replica> => {
    const log = await (await PartitionLog.open(tree, side.target, new LogDirectories(tree))).logFor(EVERYTHING, false);
    // The check has already reported whatever cannot be read.
    const groups = selectBatches(log, { range: EVERYTHING, committed: false, copy: false, report: () => undefined });
    return {
      batches: new Flattened(
        groups,
        (batch) => [batch],
        undefined,
        async () => undefined,
      ),
      reaches: (offset) => holds(side, { first: offset, last: offset }),
    };
  };
  const [left, right] = [await open(a), await open(b)];
  try {
    const { divergence, absentRecords } = await walkPair(left, right);
    const differences = [
      ...differencesOf(a, b, absentRecords[0], divergence !== null),
      ...differencesOf(b, a, absentRecords[1], divergence !== null),
    ];
    const rolls = (side: Side, other: Side): string =>
      side.report.segments
        .slice(1)
        .map(({ file }) => baseOffsetInName(file ?? "") ?? 0n)
        .filter((base) => base > (other.first ?? 0n) && base <= (other.last ?? 0n) && base <= (side.last ?? 0n))
        .join();
    if (divergence === null && rolls(a, b) !== rolls(b, a))
      differences.push({ replica: a.report.path, kind: "segments" });
    return { replicas: [a.report.path, b.report.path], divergence, differences };
  } finally {
    await Promise.all([left, right].map(({ batches }) => batches.return?.()));
  }
}

async function comparePartition(tree: Storage, sides: readonly Side[]): Promise<PartitionComparison> {
  const pairs: PartitionComparison["pairs"] = [];
  for (const [at, a] of sides.entries()) for (const b of sides.slice(at + 1)) pairs.push(await comparePair(tree, a, b));
  const damage = sides.flatMap((side) =>
    side.report.findings.flatMap(({ code, lostOffsets }) => {
      if (lostOffsets === null) return [];
      // Where the next thing that two replicas share differs, their lost range may well differ too.
      const mayDiffer = (other: Side): boolean =>
        pairs.some(
          ({ replicas, divergence }) =>
            replicas.includes(side.report.path) &&
            replicas.includes(other.report.path) &&
            divergence !== null &&
            divergence.offset <= (lostOffsets.last ?? divergence.offset) + 1n,
        );
      const holders = sides.filter((other) => other !== side && holds(other, lostOffsets) && !mayDiffer(other));
      const isSparse = ({ report }: Side): boolean =>
        decodeDigest(report.digest)?.sparse.some((range) => overlaps(range, lostOffsets)) ?? false;
      const [intactOn = [], possiblyOn = []] = [false, true].map((wanted) =>
        holders.filter((other) => isSparse(other) === wanted).map(({ report }) => report.path),
      );
      return [{ replica: side.report.path, code, lostOffsets, intactOn, possiblyOn }];
    }),
  );
  const verdicts = sides.map(
    ({ report }): ComparisonVerdict => (report.verdict === "healthy" ? "agree" : report.verdict),
  );
  const { topic = null, partition = null } = sides[0]?.report ?? {};
  const replicas = sides.map(({ report, first, last }) => ({
    path: report.path,
    firstOffset: first,
    lastOffset: last,
  }));
  return {
    topic,
    partition,
    verdict: pairs.some(({ divergence }) => divergence !== null) ? "diverged" : worstOf(verdicts),
    replicas,
    pairs,
    damage,
  };
}

/** Compares the replicas under some paths. `report` is a check of the same paths. */
export async function compareTree(
  tree: Storage,
  paths: readonly string[],
  report: Report,
  topics: readonly string[] = [],
): Promise<Comparison> {
  const reports = new Map(report.partitions.map((partition) => [partition.path, partition]));
  const sides = discover(tree, paths, topics)
    .targets.filter(({ name }) => !name?.state)
    .flatMap((target) => (reports.has(target.path) ? sideOf(target, reports.get(target.path) as PartitionReport) : []));
  // Copies are often renamed. Directories that are each given by themselves are meant as replicas, unless their names disagree.
  const names = new Set(
    sides.flatMap(({ report: { topic, partition } }) => (topic === null ? [] : `${topic}-${partition}`)),
  );
  const areGiven = names.size <= 1 && sides.every(({ target }) => paths.includes(target.path));
  const groups = [
    ...groupBy(sides, ({ report: { topic, partition, path } }) =>
      areGiven ? "" : topic === null ? path : `${topic}-${partition}`,
    ).values(),
  ];
  const partitions: PartitionComparison[] = [];
  for (const group of groups) if (group.length > 1) partitions.push(await comparePartition(tree, group));
  if (partitions.length === 0)
    throw new SegscanError(
      "nothing-to-check",
      "No partition is in two of these paths, so nothing was compared. Replicas must have the same directory name.",
    );

  const unchecked = [{ path: "", findings: report.findings }, ...report.partitions].flatMap(({ path, findings }) =>
    findings
      .filter(({ code, severity }) => verdictFor(code, severity) === "incomplete")
      .map(({ file, message }) => ({ path: path || (file ?? ""), message })),
  );
  const verdict = worstOf([
    ...partitions.map((partition) => partition.verdict),
    ...(unchecked.length > 0 ? (["incomplete"] as const) : []),
  ]);
  return {
    schemaVersion: 1,
    verdict,
    partitions,
    unpaired: groups.filter((group) => group.length === 1).flatMap((group) => group.map((side) => side.report.path)),
    unchecked,
  };
}
