// How well a run fits between the nearest runs whose places are fixed. This only ranks runs that contradict each
// other: an odd timestamp or size never rules a run out.

import { FLAG_HAS_PRODUCER } from "../../../assembly/abi.js";
import type { Row, Run } from "./runs.js";

/** A byte at which a batch starts, and that batch's first offset. */
export interface Landmark {
  position: number;
  offset: bigint;
}

export interface Surroundings {
  before: Run | undefined;
  after: Run | undefined;
  from: Landmark | null;
  to: Landmark | null;
}

/** Each sign that a run comes from the same log as its neighbours multiplies its weight by this. */
const SIGN_WEIGHT = 4;

/** How many bytes a batch at `position` is from where `offset` would lie if all offsets took the same room. */
export function displacementBytes({ from, to, before }: Surroundings, run: Run, offset = run.first): number {
  if (from === null) return 0;
  const known = before ?? run;
  const bytesPerOffset =
    to !== null && to.offset > from.offset
      ? (to.position - from.position) / Number(to.offset - from.offset)
      : known.sizeBytes / Number(known.last - known.first + 1n);
  return Math.abs(from.position + Number(offset - from.offset) * bytesPerOffset - run.position);
}

/** Whether the later batch is from the same producer, and no further on in its sequence than in the log. */
function continuesProducer(earlier: Row | undefined, later: Row | undefined): boolean {
  if (earlier === undefined || later === undefined) return false;
  const [a, b] = [earlier, later].map(({ table, row }) => ({
    producer: table.flags(row) & FLAG_HAS_PRODUCER ? table.producerKey(row) : null,
    sequence: table.baseSequence(row),
    offset: table.firstOffset(row),
  }));
  if (a === undefined || b === undefined || a.producer === null || a.producer !== b.producer) return false;
  return b.sequence > a.sequence && BigInt(b.sequence - a.sequence) <= b.offset - a.offset;
}

function signsOf({ before, after, to }: Surroundings, run: Run): boolean[] {
  const timeOf = (at: Row | undefined): bigint | undefined => at?.table.maxTimestamp(at.row);
  const magicOf = (at: Row | undefined): number | undefined => at?.table.magic(at.row);
  const time = timeOf(run.head) as bigint;
  return [
    time >= (timeOf(before?.tail) ?? time) && time <= (timeOf(after?.head) ?? time),
    [before?.tail, after?.head].map(magicOf).includes(magicOf(run.head)),
    // A block from elsewhere seldom ends with a batch, so this counts twice.
    ...[0, 1].map(() => run.faultAfter === null && run.end === to?.position),
    continuesProducer(before?.tail, run.head) || continuesProducer(run.tail, after?.head),
  ];
}

export function likelihoodOf(around: Surroundings, run: Run): number {
  const batchBytes = run.sizeBytes / run.batches;
  // A cut or a missing segment makes the known end a poor guide.
  const displacement = Math.min(
    displacementBytes(around, run),
    around.after ? Number.POSITIVE_INFINITY : displacementBytes({ ...around, to: null }, run),
  );
  const closeness = 1 / (1 + displacement / Math.max(batchBytes, 256)) ** 2;
  return Math.sqrt(run.batches) * closeness * SIGN_WEIGHT ** signsOf(around, run).filter(Boolean).length;
}
