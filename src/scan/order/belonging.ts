// No CRC covers a batch's offset, or says which log it is from. This is the one place that weighs the evidence, and
// decides which valid batches belong where they lie.

import { sum } from "../../base/collections.js";
import type { Offsets } from "../../base/ranges.js";
import { anchorEnds, LONG_RUN_BYTES, linkRuns, looksCompacted, type Settled, surroundingsOf } from "./anchors.js";
import { isDamagedFormOf, zeroedStep } from "./damaged-offset.js";
import {
  highestOffsetOf,
  IMPLAUSIBLE_OFFSET,
  isRecordedEnd,
  knownEndOf,
  MAX_RELATIVE_OFFSET,
  type SegmentEvidence,
} from "./evidence.js";
import { heaviestChain } from "./heaviest-chain.js";
import { displacementBytes, likelihoodOf, type Surroundings } from "./likelihood.js";
import { holdSameBatch, overlapsOf, type Run } from "./runs.js";
import {
  askLastEntry,
  askOffsetIndex,
  breaksEpochOrder,
  contradictsTimeIndex,
  epochsContradicted,
  isRefutedByIndex,
} from "./witnesses.js";

/** An anchor outweighs any number of linked runs, and those outweigh any that float. */
const ANCHOR_WEIGHT = 1e12;
const LINK_WEIGHT = 1e6;
const OPENING_WEIGHT = 1e4;
const EDGE_WEIGHT = 256;
/** Of two floating runs with different batches at the same offsets, one is kept only if it is this much more likely. */
const DECISIVE_RATIO = 8;

function weightOf(run: Run, around: Surroundings): number {
  const { knownEnd, fileEnd, index } = run.anchors;
  const anchors =
    4 * Number(knownEnd) + Number(fileEnd) + 4 * Number(index) + Math.floor(run.sizeBytes / LONG_RUN_BYTES);
  if (anchors === 0 && run.opensByGap && run.link === "inner") return run.batches * OPENING_WEIGHT;
  if (anchors > 0 || run.link === "inner") return anchors * ANCHOR_WEIGHT + run.batches * LINK_WEIGHT;
  return run.link === "edge" ? EDGE_WEIGHT : likelihoodOf(around, run);
}

export class Belonging {
  readonly isCompacted: boolean;
  /** The offset after the segment's last, if anything gives it. */
  knownEnd: bigint | null;
  readonly lowest: bigint;
  readonly highest: bigint;
  /** Each run that is ruled out as a copy of part of another, after that other. */
  private readonly repeats: [original: Run, copy: Run][] = [];
  private surroundings = new Map<Run, Surroundings>();

  /**
   * @param runs At least one, in the file's order.
   * @param fileEnd The file's size, or null if more batches may follow.
   */
  constructor(
    readonly runs: Run[],
    readonly settled: Settled,
    private readonly evidence: SegmentEvidence,
    private readonly fileEnd: number | null,
  ) {
    this.isCompacted = looksCompacted(runs, settled, evidence);
    this.knownEnd = knownEndOf(evidence);
    // A log that runs straight past the end that a clean stop recorded has been written to since.
    const first = runs[0] as Run;
    const reached = first.first === settled.nextOffset ? first.last + 1n : (settled.nextOffset ?? 0n);
    if (evidence.endOffset === null && reached > (this.knownEnd ?? reached)) this.knownEnd = null;
    const typical = settled.run?.last ?? (runs[(runs.length - 1) >> 1] as Run).first;
    this.lowest = evidence.baseOffset ?? typical - MAX_RELATIVE_OFFSET;
    this.highest = highestOffsetOf({ ...evidence, endOffset: this.knownEnd }) ?? typical + MAX_RELATIVE_OFFSET;
    this.decide();
  }

  private decide(): void {
    const { runs, settled, isCompacted, fileEnd } = this;
    anchorEnds(runs, settled, this.knownEnd, isCompacted, fileEnd !== null);
    this.ruleOutForeignStart();
    this.splitRewrites();
    this.ruleOutByRange();
    this.ruleOutLastOffset();
    this.ruleOutLongRuns();
    linkRuns(runs, settled, isCompacted);
    this.hearWitnesses();
    linkRuns(runs, settled, isCompacted);
    this.survey();
    this.ruleOutRepeats();
    const fallen = new Set(this.choose(new Set()));
    // A run that is not kept after all must not keep others out.
    const fits = (run: Run): boolean =>
      !this.isOutside(run) && askOffsetIndex(this.evidence.index, run) !== "contradicts";
    const freed = this.repeats.flatMap(([original, copy]) =>
      original.isKept || original === settled.run || !fits(copy) ? [] : copy,
    );
    if (fallen.size + freed.length === 0) return;
    for (const run of freed) run.objection = null;
    for (const run of runs)
      if (run.objection === null && !fallen.has(run)) Object.assign(run, { isKept: false, isUndecided: false });
    this.choose(fallen);
  }

  /** Returns the runs that would have been kept, but for doubt about their first offsets. */
  private choose(excluded: ReadonlySet<Run>): Run[] {
    this.keepHeaviest(excluded);
    for (let at = 1; at < this.runs.length; at++) this.breakTie(at);
    this.doubtStrangers();
    return this.doubtFirstOffsets();
  }

  private survey(): void {
    const { fileEnd: position, knownEnd: offset } = this;
    const end = position === null || offset === null ? null : { position, offset };
    this.surroundings = surroundingsOf(this.runs, this.settled, end);
  }

  private around(run: Run): Surroundings {
    return this.surroundings.get(run) as Surroundings;
  }

  /** Every new log starts at offset 0, so there a match with the file's name can be another log's first block. */
  private ruleOutForeignStart(): void {
    const [start, last] = [this.runs[0] as Run, this.runs.at(-1) as Run];
    const opening = this.runs.slice(0, this.runs.findIndex(({ faultAfter }) => faultAfter !== null) + 1);
    const fault = opening.at(-1)?.faultAfter;
    if (!start.anchors.start || start.first !== 0n || fault?.batches !== null) return;
    const said = askLastEntry(this.evidence.index, start);
    if (opening.includes(last) || !(last.anchors.knownEnd || last.anchors.fileEnd) || said === "confirms") return;
    const { log } = this.evidence;
    // The offset of one batch after damage may be damaged too.
    const overlaps = last.batches > 1 && last.first <= start.last && last.last > start.last;
    if (overlaps && !holdSameBatch(start, last)) start.objection = "order";
    else if (
      opening.every((run) => epochsContradicted(log, run).includes(true)) &&
      sum(opening, ({ batches }) => batches) > 1 &&
      !epochsContradicted(log, last).includes(true)
    )
      for (const run of opening) Object.assign(run, { objection: "epoch", isUndecided: true });
    start.anchors.start = start.objection === null;
  }

  /** Where a log goes back and then on past its earlier end, as joined files do, only the overlap is in question. */
  private splitRewrites(): void {
    const split = this.runs.splice(0);
    let before = this.settled.run;
    for (const run of split) {
      this.runs.push(run);
      const earlier = before;
      before = run;
      if (earlier === undefined || earlier.objection !== null || run.first > earlier.last) continue;
      if (run.tail.table.firstOffset(run.tail.row) <= earlier.last) continue;
      const isCertain = earlier === this.settled.run || earlier.anchors.start;
      if (!isCertain && run.first <= earlier.first) continue;
      const isJoined =
        earlier.batches > 1 && earlier.first < run.first && earlier.faultBefore !== null && run.faultBefore === null;
      const goesOn = run.anchors.knownEnd || run.anchors.fileEnd || run.sizeBytes >= LONG_RUN_BYTES;
      const isRepeat = holdSameBatch(earlier, run);
      if (!isRepeat && !(goesOn && (isCertain || isJoined))) continue;
      // Of two copies, the one that is cut is the one more likely to be ruled out later.
      if (
        isRepeat &&
        !isCertain &&
        (goesOn || run.batches > earlier.batches) &&
        earlier.tail.table.firstOffset(earlier.tail.row) >= run.first
      ) {
        const copy = earlier.splitAfter(run.first - 1n);
        copy.objection = "repeat";
        earlier.endsInCopy = copy.faultAfter !== null;
        this.runs.splice(-1, 0, copy);
        this.repeats.push([run, copy]);
        continue;
      }
      before = run.splitAfter(earlier.last);
      [before.anchors, run.anchors] = [run.anchors, before.anchors];
      run.objection = "order";
      if (isRepeat) this.repeats.push([earlier, run]);
      this.runs.push(before);
    }
  }

  private isOutside(run: Run | undefined): run is Run {
    return run !== undefined && (run.first < this.lowest || run.last > this.highest);
  }

  /** Whether it is one batch outside the segment's range, with no neighbour that supports its offset. */
  private isStrayBatch(at: number): boolean {
    const [before, run, after] = [this.runs[at - 1], this.runs[at] as Run, this.runs[at + 1]];
    if (run.batches > 1 || run.anchors.start || !this.isOutside(run)) return false;
    if ((this.isOutside(before) && before.last < run.first) || (this.isOutside(after) && run.last < after.first))
      return false;
    const settledLast = this.settled.run?.last ?? this.highest;
    if (before === undefined && settledLast > this.highest) return run.first - settledLast > MAX_RELATIVE_OFFSET;
    const expected = before === undefined ? this.settled.nextOffset : before.last + 1n;
    const mayOverflow = this.mayOverflow(run) && run.last - this.highest < IMPLAUSIBLE_OFFSET;
    return !mayOverflow || (expected !== null && isDamagedFormOf(run.first, expected));
  }

  private mayOverflow(run: Run): boolean {
    return this.knownEnd === null && this.evidence.baseOffset !== null && run.last > this.highest;
  }

  /** The file's name and the next one's bound its offsets, unless the whole file says that a name is wrong. */
  private ruleOutByRange(): void {
    const { runs, settled } = this;
    const [first, last] = [runs[0] as Run, runs.at(-1) as Run];
    const isWhollyOutside = (run: Run): boolean => run.last < this.lowest || run.first > this.highest;
    const fillsFile = first.position === 0 && last.faultAfter === null;
    const isMisnamed =
      settled.run === undefined ? fillsFile && runs.every(isWhollyOutside) : this.isOutside(settled.run);
    // A cleaner that is interrupted leaves a segment that covers the next ones too.
    const isMerged = this.isCompacted && settled.fault === null && runs.every((run) => run.faultAfter === null);
    for (const [at, run] of runs.entries()) {
      const isAtEdge = run.anchors.start || run.anchors.fileEnd || (run.position === 0 && run.faultAfter === null);
      const isExcused =
        isMisnamed ||
        (isMerged && run.first >= this.lowest) ||
        this.mayOverflow(run) ||
        this.evidence.baseOffset === null ||
        (isAtEdge && !isWhollyOutside(run));
      if (run.last < run.first || this.isStrayBatch(at) || (this.isOutside(run) && !isExcused))
        run.objection ??= "range";
    }
  }

  /** No later batch confirms the offset of a log's last one, but a recorded log end can refute it. */
  private ruleOutLastOffset(): void {
    const [before = this.settled.run, last] = [this.runs.at(-2), this.runs.at(-1) as Run];
    if (this.fileEnd === null || before === undefined || last.faultBefore !== null || last.batches > 1) return;
    const end = refutingEnd(this.evidence, before.last + 1n, last);
    if (end === null) return;
    last.objection = "order";
    this.knownEnd = end;
  }

  /** Length is evidence, and can outlast the wait for later batches. An index that is right elsewhere overrules it. */
  private ruleOutLongRuns(): void {
    const {
      runs,
      settled,
      evidence: { index },
    } = this;
    if (settled.indexSays !== "confirms" && !runs.some((run) => askLastEntry(index, run) === "confirms")) return;
    for (const run of runs)
      if (
        run.sizeBytes >= LONG_RUN_BYTES &&
        !run.anchors.start &&
        !run.anchors.knownEnd &&
        isRefutedByIndex(index, run)
      )
        run.objection ??= "index";
  }

  /** A side file counts only if it agrees with the batches that are known to belong. */
  private hearWitnesses(): void {
    const { runs, settled, evidence } = this;
    const { index, timeIndex, log } = evidence;
    const open = runs.filter(({ objection }) => objection === null);
    const isHeard = (run: Run): boolean => run.isFloating || (run.opensByGap && !run.isAnchored);
    const known = [settled.run ?? [], open.filter((run) => !isHeard(run) && run.link !== "edge")].flat();
    const trustsIndex =
      settled.indexSays !== "contradicts" && known.every((run) => askOffsetIndex(index, run) !== "contradicts");
    const trustsTimes = trustsIndex && !known.some((run) => contradictsTimeIndex(timeIndex, run));
    const trustsEpochs = !known.some((run) => epochsContradicted(log, run).every(Boolean));
    const said = new Map(open.map((run) => [run, askOffsetIndex(index, run)]));
    this.survey();
    for (const run of open) {
      const { before, after } = this.around(run);
      if (said.get(run) === "confirms") run.anchors.index = true;
      if (!isHeard(run)) continue;
      if ((trustsIndex && said.get(run) === "contradicts") || (trustsTimes && contradictsTimeIndex(timeIndex, run)))
        run.objection = "index";
      else if ((trustsEpochs && epochsContradicted(log, run).includes(true)) || breaksEpochOrder(before, run, after))
        run.objection = "epoch";
      run.isUndecided = run.objection !== null;
    }
  }

  /** The runs that may follow the batches at the start. */
  private openRuns(): Run[] {
    const [start] = this.runs;
    const floor = start?.anchors.start ? start.last : (this.settled.run?.last ?? -1n);
    return this.runs.filter((run) => run.objection === null && run.first > floor);
  }

  private ruleOutRepeats(): void {
    for (const [outer, inner] of overlapsOf(this.openRuns())) {
      if (inner.last > outer.last || inner.batches >= outer.batches || !holdSameBatch(outer, inner)) continue;
      inner.objection = "repeat";
      this.repeats.push([outer, inner]);
    }
  }

  private keepHeaviest(excluded: ReadonlySet<Run>): void {
    const [start] = this.runs;
    if (start?.anchors.start) start.isKept = true;
    const open = this.openRuns().filter((run) => !excluded.has(run));
    const links = open.map((run) => ({
      run,
      first: run.first,
      last: run.last,
      weight: weightOf(run, this.around(run)),
    }));
    for (const { run } of heaviestChain(links)) run.isKept = true;
  }

  /** When dropping either of two adjacent batches restores order, blames the one that fits elsewhere. */
  private breakTie(at: number): void {
    const [before, earlier, later, after] = [-2, -1, 0, 1].map((step) => this.runs[at + step]);
    if (earlier === undefined || later === undefined || earlier.isKept === later.isKept || later.first > earlier.last)
      return;
    const isLone = (run: Run): boolean =>
      run.batches === 1 && run.objection === null && !run.anchors.start && !run.anchors.index && !run.anchors.knownEnd;
    if (
      !isLone(earlier) ||
      !isLone(later) ||
      later.faultBefore !== null ||
      before?.isKept === false ||
      after?.isKept === false
    )
      return;
    const from = before === undefined ? (this.settled.nextOffset ?? 0n) : before.last + 1n;
    const to = after?.first ?? this.highest + 1n;
    const fits = (run: Run): boolean => run.first >= from && run.last < to;
    if (!fits(earlier) || !fits(later) || (later.first === earlier.first && later.last === earlier.last)) return;
    const [earlierSpan, laterSpan] = [earlier, later].map((run) => run.last - run.first + 1n) as [bigint, bigint];
    const fillsGap =
      earlier.faultBefore !== null ||
      later.first - from === earlierSpan ||
      (isDamagedFormOf(earlier.first, from) && after === undefined);
    earlier.isKept = later.first - from < earlierSpan;
    later.isKept = !earlier.isKept && (fillsGap || to - earlier.last - 1n < laterSpan);
    earlier.isUndecided = !earlier.isKept && !later.isKept;
    later.isUndecided = earlier.isUndecided;
  }

  /** A floating run is not kept on a guess, when other batches claim its offsets or those of the batches beside it. */
  private doubtStrangers(): void {
    const doubt = (run: Run): void => {
      if (run.isKept && run.isFloating) Object.assign(run, { isKept: false, isUndecided: true });
    };
    for (const pair of overlapsOf(this.runs.filter((run) => run.objection === null && run.isFloating))) {
      const [kept, other] = pair[0].isKept ? pair : [pair[1], pair[0]];
      const isClose = weightOf(kept, this.around(kept)) < DECISIVE_RATIO * weightOf(other, this.around(other));
      if (isClose && other.batches > 1 && !holdSameBatch(kept, other)) doubt(kept);
    }
    const copies = new Set(this.repeats.map(([, copy]) => copy));
    // A block of a compacted log is many runs, which came here together.
    for (let from = 0, to = 1; from < this.runs.length; from = to++) {
      while (this.runs[to]?.faultBefore === null && (this.runs[to] as Run).first > (this.runs[to - 1] as Run).last)
        to++;
      const block = this.runs.slice(from, to);
      if (block.filter((run) => !run.isKept && !copies.has(run)).length > 1) block.forEach(doubt);
    }
  }

  /** Damage that ends inside a batch's offset leaves its CRC valid. Only a batch that follows exactly rules that out. */
  private doubtFirstOffsets(): Run[] {
    const kept = this.runs.filter(({ isKept }) => isKept);
    for (const [at, run] of kept.entries()) {
      const { faultBefore, batches, anchors, first, last } = run;
      const next = kept[at + 1];
      const to = next?.first ?? this.knownEnd;
      if (faultBefore === null || batches > 1 || anchors.index || last + 1n === to) continue;
      const step = zeroedStep(storedOffsetOf(run));
      if (to !== null && last + step >= to) continue;
      const isAdjacent = to !== null && run.faultAfter === null && (next === undefined || next.position === run.end);
      // A few zeros prove nothing, unless they explain the gap exactly.
      if (!faultBefore.endsInZeros && !(isAdjacent && (to - last - 1n) % step === 0n)) continue;
      const around = this.around(run);
      const fitsBetter = displacementBytes(around, run, first + step) < displacementBytes(around, run);
      const leavesNoRoom = first === (at === 0 ? this.settled.nextOffset : (kept[at - 1] as Run).last + 1n);
      if (!(isAdjacent || fitsBetter || leavesNoRoom)) continue;
      run.isKept = false;
      run.isUndecided = !isAdjacent || this.isCompacted;
    }
    return kept.filter(({ isKept }) => !isKept);
  }
}

/** A legacy header holds the batch's last offset, and a newer one its first. */
export function storedOffsetOf({ head, first, last }: Run): bigint {
  return head.table.magic(head.row) === 2 ? first : last;
}

/** The log end, if a file records it exactly where a last batch would end had it no gap before it. */
export function refutingEnd(evidence: SegmentEvidence, expected: bigint, { first, last }: Offsets): bigint | null {
  const end = expected + last - first + 1n;
  return evidence.endOffset === null && end <= first && isRecordedEnd(evidence, end) ? end : null;
}
