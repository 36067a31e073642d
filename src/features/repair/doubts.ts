// A replica of the same log settles whether batches that count as intact, but are in doubt, do belong.

import { ascending, firstIndex, groupBy, sum } from "../../base/collections.js";
import { greatestOf, higher, lower, MAX_INT64 } from "../../base/longs.js";
import type { Offsets } from "../../base/ranges.js";
import { endOf, type Span } from "../../base/span.js";
import type { Extent } from "../../scan/summary.js";
import type { BatchRange } from "./batch-ranges.js";
import { indexFrom } from "./batch-ranges.js";
import type { Conflict } from "./conflicts.js";
import { placeOf } from "./conflicts.js";
import type { BoundaryBatch, OffsetWindow, Replica } from "./replica-pass.js";
import { ReplicaPass } from "./replica-pass.js";
import { stepOf } from "./steps.js";
import { lossOf, offsetsOf, type WorkingLog } from "./working-log.js";

/** Offsets whose batches nothing confirms, or that other valid batches claim too. */
interface Doubt extends Offsets {
  rivals: Conflict[];
}

/** In order and apart. */
function doubtsOf(log: WorkingLog, conflicts: readonly Conflict[]): Doubt[] {
  // Where a segment and its index disagree, either may be the stranger.
  const unconfirmed = log.partition.segments.flatMap(({ scan }): Pick<Extent, "firstOffset" | "lastOffset">[] =>
    scan.ends !== null && scan.damage.length === 0 && scan.indexes.offsetIndex !== null
      ? [scan.ends]
      : scan.unconfirmed,
  );
  const rivals = log.choices.keep === undefined ? conflicts.filter(({ isContested }) => isContested) : [];
  const found = [
    ...unconfirmed.map((extent) => ({ ...offsetsOf(extent), rivals: [] as Conflict[] })),
    ...rivals.map((rival) => ({ ...offsetsOf(rival.range), rivals: [rival] })),
  ];
  const doubts: Doubt[] = [];
  for (const doubt of found.sort((a, b) => ascending(a.first, b.first))) {
    const latest = doubts.at(-1);
    if (latest === undefined || latest.last < doubt.first) doubts.push(doubt);
    else {
      latest.last = higher(latest.last, doubt.last);
      latest.rivals.push(...doubt.rivals);
    }
  }
  return doubts;
}

/** The ranges in doubt that the replica contradicts, and the doubts that it settles either way. */
async function ask(
  log: WorkingLog,
  replica: Replica,
  doubts: readonly Doubt[],
): Promise<{ wrong: BatchRange[]; settled: Set<Doubt> }> {
  const pass = new ReplicaPass(log, replica);
  const questions = [];
  for (const doubt of doubts) {
    const edges = [];
    for (const range of log.rangesIn(doubt))
      edges.push({ range, first: await pass.compare(range, "first"), last: await pass.compare(range, "last") });
    questions.push({ doubt, edges });
    await pass.compare(log.neighboursOf(doubt.last + 1n).after, "first");
  }
  const windowOf = ({ first, last }: Doubt): OffsetWindow => ({
    from: first,
    to: (log.neighboursOf(last + 1n).after?.lastOffset ?? last) + 1n,
  });
  await pass.read(doubts.map(windowOf));
  const [wrong, settled]: [BatchRange[], Set<Doubt>] = [[], new Set()];
  for (const { doubt, edges } of questions) {
    const answers = edges.map(({ range, first, last }) => {
      if (first?.verdict === "same" && last?.verdict === "same") return true;
      const differing = [first, last].find((edge) => edge?.verdict === "differs");
      if (differing === undefined || !speaksFor(log, replica, pass, differing)) return false;
      wrong.push(range);
      return true;
    });
    const vouches = edges.every(({ last }) => last !== undefined && speaksFor(log, replica, pass, last));
    if (vouches && !answers.includes(false)) settled.add(doubt);
  }
  return { wrong, settled };
}

/** Whether the replica's batch at this offset is this log's true one, and not a deposed leader's or a stray. */
function speaksFor(
  log: WorkingLog,
  replica: Replica,
  pass: ReplicaPass,
  { lastOffset, replicaEpoch }: BoundaryBatch,
): boolean {
  const epoch = log.epochAt(lastOffset);
  if (
    replicaEpoch === null ||
    !pass.isReadable({ from: lastOffset, to: lastOffset + 1n }) ||
    (replicaEpoch >= 0 && (epoch ?? replicaEpoch) !== replicaEpoch)
  )
    return false;
  // Logs that share a batch share everything before it.
  return pass.lastShared > lastOffset || (replica.hasSameTopicId && epoch !== null);
}

/** Takes ranges out of the log. Each becomes one hole with the holes and gaps beside it. */
function evict(log: WorkingLog, replica: Replica, wrong: readonly BatchRange[]): void {
  const gone = new Set(wrong);
  log.ranges = log.ranges.filter((range) => !gone.has(range));
  const holes = groupBy(log.holes, ({ from }) => indexFrom(log.ranges, from));
  for (const [at, ranges] of groupBy(wrong, ({ firstOffset }) => indexFrom(log.ranges, firstOffset))) {
    const [first, beside] = [ranges[0] as BatchRange, holes.get(at) ?? []];
    const [before, after] = [log.ranges[at - 1], log.ranges[at]];
    const from =
      before === undefined ? lower(first.segmentBase, beside[0]?.from ?? first.segmentBase) : before.lastOffset + 1n;
    const to =
      after?.firstOffset ??
      (beside.at(-1)?.to === null
        ? null
        : greatestOf(
            beside.map((hole) => hole.to ?? 0n),
            (ranges.at(-1) as BatchRange).lastOffset + 1n,
          ));
    const spans = beside.flatMap(({ loss }) => loss.spans);
    const sizeBytes = sum<Pick<Span, "sizeBytes">>([...spans, ...ranges], (part) => part.sizeBytes);
    const loss = {
      ...lossOf({ finding: "unconfirmed-batches", ...placeOf(first) }, true),
      spans,
      missingBytes: sizeBytes,
    };
    holes.set(at, [
      { from, to, segmentBase: lower(first.segmentBase, beside[0]?.segmentBase ?? first.segmentBase), loss },
    ]);
    log.testimony.overruled.push({ first: from, last: to === null ? MAX_INT64 : to - 1n, sizeBytes });
    for (const place of ranges.map(placeOf)) {
      log.setAside(place.file, place);
      log.steps.push(stepOf({ action: "drop-foreign", replica: replica.path }, { finding: null, ...place }));
    }
  }
  const byFile = groupBy(wrong.map(placeOf), ({ file }) => file);
  for (const observation of log.partition.observations) {
    const [places, position] = [byFile.get(observation.file ?? "") ?? [], observation.position ?? -1];
    const place = places[firstIndex(places.length, (at) => endOf(places[at] as Span) > position)];
    if (place !== undefined && place.position <= position) log.answered.add(observation);
  }
  log.holes = [...holes.values()].flat().sort((a, b) => ascending(a.from, b.from));
}

/** Returns the conflicts that are still open. */
export async function settleDoubts(
  log: WorkingLog,
  replicas: readonly Replica[],
  conflicts: readonly Conflict[],
): Promise<Conflict[]> {
  let doubts = replicas.length === 0 ? [] : doubtsOf(log, conflicts);
  await log.splitAt(doubts.flatMap(({ first, last }) => [first, last + 1n]));
  const closed = new Set<Conflict>();
  for (const replica of replicas) {
    if (doubts.length === 0) break;
    const { wrong, settled } = await ask(log, replica, doubts);
    evict(log, replica, wrong);
    for (const rival of [...settled].flatMap(({ rivals }) => rivals)) {
      const place = placeOf(rival.range);
      closed.add(rival);
      if (rival.misplaced === null) log.setAside(place.file, place);
      log.testimony.outvoted.push(offsetsOf(rival.range));
      log.steps.push(stepOf({ action: "drop-foreign", replica: replica.path }, { finding: null, ...place }));
    }
    log.confirmed = [...log.confirmed, ...settled].sort((a, b) => ascending(a.first, b.first));
    doubts = doubts.filter((doubt) => !settled.has(doubt));
  }
  return conflicts.filter((conflict) => !closed.has(conflict));
}
