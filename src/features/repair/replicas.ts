// Fills holes from another replica, once that is shown to hold the same log.

import { sameBytes } from "../../base/bytes.js";
import type { Offsets } from "../../base/ranges.js";
import type { Batch } from "../../format/batch/batch.js";
import { isCompactedFormOf, type RawHeader } from "../../format/batch/raw-header.js";
import type { EpochRange } from "../../scan/summary.js";
import { addBatch, type BatchRange, edgeOf, rangeInFile } from "./batch-ranges.js";
import { liesBetween } from "./epochs.js";
import { type ReplicaRefusal, stepOf } from "./steps.js";
import type { Hole, Loss, WorkingLog } from "./working-log.js";

/** Offsets from `from` up to `to`; null for no end. */
export type OffsetWindow = Pick<Hole, "from" | "to">;

export interface Replica {
  path: string;
  /** Whether both directories give the same topic id. */
  hasSameTopicId: boolean;
  highWatermark: bigint | null;
  /** Offsets below this have been compacted. Null if there is no log directory to say. */
  cleanedUpTo: bigint | null;
  /** Reads at least the windows, which are in order, and verifies every record. It also says what it cannot read. */
  read(
    windows: readonly OffsetWindow[],
  ): AsyncIterable<{ path: string; batches: readonly Batch[] } | { unreadable: OffsetWindow }>;
}

/** An intact batch of this log next to a hole, and whether the replica has the same batch there. */
interface BoundaryBatch {
  header: RawHeader;
  lastOffset: bigint;
  verdict: "same" | "differs" | null;
}

interface HoleRequest {
  hole: Hole;
  before: BoundaryBatch | undefined;
  after: BoundaryBatch | undefined;
  /** By the replica's file. */
  found: Map<string, EpochRange[]>;
  foundBytes: number;
  refusal: { reason: ReplicaRefusal; offset: bigint } | null;
}

const overlap = (a: OffsetWindow, b: OffsetWindow): boolean =>
  (a.to === null || b.from < a.to) && (b.to === null || a.from < b.to);

/** With no cleaner checkpoint, assume that the replica is compacted if this log appears to be. */
const mayBeCleaned = (log: WorkingLog, { cleanedUpTo }: Replica, offset: bigint): boolean =>
  cleanedUpTo === null ? log.isCompacted : offset < cleanedUpTo;

async function requestsOf(log: WorkingLog): Promise<{ requests: HoleRequest[]; boundaries: BoundaryBatch[] }> {
  const boundaries = new Map<bigint, BoundaryBatch>();
  const boundaryOf = async (
    range: BatchRange | undefined,
    edge: "first" | "last",
  ): Promise<BoundaryBatch | undefined> => {
    if (range === undefined) return undefined;
    const header = await edgeOf(log.reader, range, edge);
    const lastOffset = header.lastOffset();
    if (!boundaries.has(lastOffset)) boundaries.set(lastOffset, { header, lastOffset, verdict: null });
    return boundaries.get(lastOffset);
  };
  const requests: HoleRequest[] = [];
  for (const hole of log.holes) {
    const around = log.neighboursOf(hole.from);
    const [before, after] = [await boundaryOf(around.before, "last"), await boundaryOf(around.after, "first")];
    requests.push({ hole, before, after, found: new Map(), foundBytes: 0, refusal: null });
  }
  return { requests, boundaries: [...boundaries.values()] };
}

function judge(boundary: BoundaryBatch, batch: Batch, mayBeCompacted: boolean): void {
  const { header } = boundary;
  if (sameBytes(header.bytes, batch.bytes.subarray(0, header.bytes.length))) boundary.verdict = "same";
  else if (!mayBeCompacted || !isCompactedFormOf(header, batch.bytes)) boundary.verdict = "differs";
}

function offer(log: WorkingLog, replica: Replica, request: HoleRequest, path: string, batch: Batch): void {
  const { hole } = request;
  const { baseOffset: firstOffset, lastOffset, position, sizeBytes, magic, leaderEpoch } = batch;
  // If the hole's end offset is unknown, the size of the damage limits how much is copied.
  const isFull =
    hole.to === null &&
    firstOffset >= log.logEnd &&
    request.foundBytes >= (hole.loss.missingBytes ?? Number.POSITIVE_INFINITY);
  // A repair of the replica may have put an empty batch in the place of lost records.
  const isFiller = batch.count === 0 && batch.producerId < 0n && !mayBeCleaned(log, replica, lastOffset);
  if (isFull || isFiller || request.refusal !== null) return;
  const recorded = [firstOffset, lastOffset].map((offset) => log.epochAt(offset) ?? leaderEpoch);
  const fitsEpochs =
    leaderEpoch < 0 || (recorded.includes(leaderEpoch) && liesBetween(leaderEpoch, log.neighboursOf(hole.from)));
  if (firstOffset < hole.from || lastOffset >= (hole.to ?? lastOffset + 1n))
    request.refusal = { reason: "neighbours-differ", offset: firstOffset };
  else if (!fitsEpochs) request.refusal = { reason: "epochs-differ", offset: firstOffset };
  else if (lastOffset >= (replica.highWatermark ?? lastOffset + 1n))
    request.refusal = { reason: "above-high-watermark", offset: firstOffset };
  else {
    const epochRanges = request.found.get(path) ?? [];
    request.found.set(path, epochRanges);
    const mayJoin = epochRanges.at(-1)?.lastOffset === firstOffset - 1n;
    addBatch(epochRanges, { position, sizeBytes, firstOffset, lastOffset, magic, leaderEpoch }, mayJoin);
    request.foundBytes += sizeBytes;
  }
}

/** Makes one pass over the replica. Returns the offsets that it cannot supply or confirm. */
async function search(
  log: WorkingLog,
  replica: Replica,
  requests: HoleRequest[],
  boundaries: BoundaryBatch[],
): Promise<OffsetWindow[]> {
  const windows = requests.map(({ hole, before, after }) => ({
    from: before?.lastOffset ?? hole.from,
    to: after === undefined ? hole.to : after.lastOffset + 1n,
  }));
  const unreadable: OffsetWindow[] = [];
  let [nextRequest, nextBoundary, end] = [0, 0, 0n];
  for await (const item of replica.read(windows)) {
    if ("unreadable" in item) unreadable.push(item.unreadable);
    for (const batch of "batches" in item ? item.batches : []) {
      if (batch.baseOffset < end) continue;
      end = batch.lastOffset + 1n;
      for (; (boundaries[nextBoundary]?.lastOffset ?? end) < end; nextBoundary++) {
        const boundary = boundaries[nextBoundary] as BoundaryBatch;
        if (boundary.lastOffset >= batch.baseOffset)
          judge(boundary, batch, log.isCompacted || mayBeCleaned(log, replica, batch.baseOffset));
      }
      while ((requests[nextRequest]?.hole.to ?? end) <= batch.baseOffset) nextRequest++;
      const request = requests[nextRequest];
      if (request !== undefined && end > request.hole.from && "path" in item)
        offer(log, replica, request, item.path, batch);
    }
  }
  return [...unreadable, { from: end, to: null }, { from: replica.highWatermark ?? end, to: null }];
}

/**
 * Logs that share a batch share everything before it, so a matching batch after a hole confirms the whole hole. Without
 * one, the replica could have diverged inside the hole, which only leader epochs can rule out.
 */
function isConfirmed(log: WorkingLog, { hole, before, after }: HoleRequest, isSameLog: boolean): boolean {
  if (after?.verdict === "same") return true;
  const epoch = before?.header.leaderEpoch ?? -1;
  if (before?.verdict === "same" && (after === undefined || epoch < 0)) return true;
  return isSameLog && (log.epochAt(hole.from) !== null || (epoch >= 0 && epoch === after?.header.leaderEpoch));
}

function refusalOf(log: WorkingLog, request: HoleRequest, isSameLog: boolean): HoleRequest["refusal"] {
  const { before, after, refusal, found, hole } = request;
  const differing = [before, after].find((boundary) => boundary?.verdict === "differs");
  if (refusal?.reason === "epochs-differ") return refusal;
  if (differing !== undefined) return { reason: "neighbours-differ", offset: differing.lastOffset };
  if (found.size > 0 && !isConfirmed(log, request, isSameLog)) return { reason: "unvouched", offset: hole.from };
  return refusal;
}

async function fillFromReplica(log: WorkingLog, replica: Replica): Promise<void> {
  const { requests, boundaries } = await requestsOf(log);
  const unreadable = await search(log, replica, requests, boundaries);
  const isSameLog = replica.hasSameTopicId || boundaries.some(({ verdict }) => verdict === "same");
  const [taken, covered, reasons] = [[] as [Loss, BatchRange[]][], new Set<Loss>(), new Set<ReplicaRefusal>()];
  for (const request of requests) {
    const { hole, found } = request;
    const refusal = refusalOf(log, request, isSameLog);
    if (refusal !== null && !reasons.has(refusal.reason)) {
      reasons.add(refusal.reason);
      log.cautions.push({ code: "replica-refused", replica: replica.path, ...refusal });
    }
    if (refusal !== null && refusal.reason !== "above-high-watermark") continue;
    if (isConfirmed(log, request, isSameLog)) covered.add(hole.loss);
    const ranges = [...found].flatMap(([path, epochRanges]) =>
      epochRanges.map((epochRange) =>
        rangeInFile(epochRange, [{ path, position: 0, sizeBytes: Number.MAX_SAFE_INTEGER }], hole.segmentBase),
      ),
    );
    taken.push([hole.loss, ranges]);
  }
  log.fill(taken.flatMap(([, ranges]) => ranges));

  for (const hole of log.holes) {
    // Damaged bytes that nothing has replaced did hold records, even if the replica's cleaner has removed them.
    const isEmpty =
      (hole.loss.missingBytes ?? 0) <= 0 &&
      covered.has(hole.loss) &&
      !unreadable.some((window) => overlap(window, hole));
    if (isEmpty && hole.to !== null && mayBeCleaned(log, replica, hole.to - 1n)) hole.cleanedOn = replica.path;
  }
  const holeStarts = new Set(log.holes.flatMap(({ from, cleanedOn }) => (cleanedOn === undefined ? from : [])));
  for (const [{ subject, missingBytes }, ranges] of taken) {
    let offsets: Offsets | undefined;
    for (const { firstOffset, lastOffset } of ranges) {
      if (offsets === undefined || holeStarts.has(offsets.last + 1n)) {
        offsets = { first: firstOffset, last: lastOffset };
        log.steps.push(
          stepOf({ action: "copy-from-replica", replica: replica.path }, subject, { restoredOffsets: offsets }),
        );
      }
      offsets.last = lastOffset;
    }
    if (offsets !== undefined && (missingBytes ?? 0) > 0 && mayBeCleaned(log, replica, offsets.first))
      warnOfCompaction(log, replica.path);
  }
}

function warnOfCompaction(log: WorkingLog, replica: string): void {
  if (!log.cautions.some((caution) => caution.code === "replica-compacted" && caution.replica === replica))
    log.cautions.push({ code: "replica-compacted", replica });
}

/** Each replica fills what the earlier ones could not. A remaining hole that compaction explains is not a loss. */
export async function fillFromReplicas(log: WorkingLog, replicas: readonly Replica[]): Promise<void> {
  for (const replica of replicas) if (log.holes.length > 0) await fillFromReplica(log, replica);
  for (const { cleanedOn } of log.holes) if (cleanedOn !== undefined) warnOfCompaction(log, cleanedOn);
  log.holes = log.holes.filter(({ cleanedOn }) => cleanedOn === undefined);
}
