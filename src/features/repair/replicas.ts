// Fills holes from another replica, once that is shown to hold the same log.

import { ATTRIBUTES_AT, HEADER_BYTES } from "../../../assembly/kafka-format.js";
import { hasAt } from "../../base/bytes.js";
import type { Offsets } from "../../base/ranges.js";
import type { Batch } from "../../format/batch/batch.js";
import { RawHeader } from "../../format/batch/raw-header.js";
import type { EpochRange } from "../../scan/summary.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { spanKey } from "./account/ledger.js";
import { addBatch, type BatchRange, rangeInFile } from "./batch-ranges.js";
import { liesBetween } from "./epochs.js";
import type { BoundaryBatch, Replica } from "./replica-pass.js";
import { mayBeCleaned, ReplicaPass } from "./replica-pass.js";
import { type ReplicaRefusal, stepOf } from "./steps.js";
import { closeWholeSegments } from "./whole-segments.js";
import type { Hole, Loss, WorkingLog } from "./working-log.js";
import { offsetsOf } from "./working-log.js";

interface HoleRequest {
  hole: Hole;
  before: BoundaryBatch | undefined;
  after: BoundaryBatch | undefined;
  /** By the replica's file. */
  found: Map<string, EpochRange[]>;
  foundBytes: number;
  isFull: boolean;
  refusal: { reason: ReplicaRefusal; offset: bigint } | null;
}

/** With no recorded end, only the size of the damage shows how far this log went. A deposed leader may have more. */
function wasReached({ hole: { loss }, foundBytes, found }: HoleRequest, batch: Batch): boolean {
  const { missingBytes, cutHeader } = loss;
  if (cutHeader === undefined) return foundBytes + batch.sizeBytes <= (missingBytes ?? 0);
  return found.size === 0 && missingBytes === 1 && hasAt(batch.bytes, 0, cutHeader);
}

function offer(log: WorkingLog, replica: Replica, request: HoleRequest, path: string, batch: Batch): void {
  const { hole } = request;
  const { baseOffset: firstOffset, lastOffset, position, sizeBytes, magic, leaderEpoch } = batch;
  const isFull = hole.to === null && firstOffset >= log.logEnd && !wasReached(request, batch);
  // A repair of the replica may have put an empty batch in the place of lost records.
  const isFiller = batch.count === 0 && batch.producerId < 0n && !mayBeCleaned(log, replica, lastOffset);
  request.isFull ||= isFull;
  if (request.isFull || isFiller || request.refusal !== null) return;
  const recorded = [firstOffset, lastOffset].map((offset) => log.epochAt(offset) ?? leaderEpoch);
  const fitsEpochs =
    leaderEpoch < 0 || (recorded.includes(leaderEpoch) && liesBetween(leaderEpoch, log.neighboursOf(hole.from)));
  const own = request.after === undefined ? hole.loss.ownHeader : undefined;
  // What is left of this log's own header there shows another leader's batch.
  const isOtherHistory =
    own?.offset === firstOffset &&
    own.magic === 2 &&
    own.leaderEpoch !== leaderEpoch &&
    own.storedCrc() !== batch.crc &&
    log.epochAt(firstOffset) !== leaderEpoch;
  if (firstOffset < hole.from || lastOffset >= (hole.to ?? lastOffset + 1n))
    request.refusal = { reason: "neighbours-differ", offset: firstOffset };
  else if (!fitsEpochs || isOtherHistory) request.refusal = { reason: "epochs-differ", offset: firstOffset };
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

async function search(log: WorkingLog, replica: Replica, pass: ReplicaPass): Promise<HoleRequest[]> {
  const requests: HoleRequest[] = [];
  for (const hole of log.holes) {
    const around = log.neighboursOf(hole.from);
    const [before, after] = [await pass.compare(around.before, "last"), await pass.compare(around.after, "first")];
    requests.push({ hole, before, after, found: new Map(), foundBytes: 0, isFull: false, refusal: null });
  }
  const windows = requests.map(({ hole, before, after }) => ({
    from: before?.lastOffset ?? hole.from,
    to: after === undefined ? hole.to : after.lastOffset + 1n,
  }));
  let next = 0;
  await pass.read(windows, (path, batch) => {
    while ((requests[next]?.hole.to ?? batch.lastOffset + 1n) <= batch.baseOffset) next++;
    const request = requests[next];
    if (request !== undefined && batch.lastOffset >= request.hole.from) offer(log, replica, request, path, batch);
  });
  return requests;
}

async function fillFromReplica(log: WorkingLog, replica: Replica): Promise<void> {
  const pass = new ReplicaPass(log, replica);
  const requests = await search(log, replica, pass);
  const { isSameLog } = pass;
  const [taken, covered, reasons] = [[] as [Loss, BatchRange[]][], new Set<Loss>(), new Set<ReplicaRefusal>()];
  for (const request of requests) {
    const { hole, found } = request;
    const refusal = refusalOf(log, request, isSameLog);
    if (refusal !== null && !reasons.has(refusal.reason)) {
      reasons.add(refusal.reason);
      log.cautions.push({ code: "replica-refused", replica: replica.path, ...refusal });
    }
    if (refusal !== null && refusal.reason !== "above-high-watermark") continue;
    // A replica that lacks the batches on either side may have lost a segment, and not compacted it.
    const isFlanked = [request.before, request.after].every(
      (boundary) => boundary === undefined || boundary.replicaEpoch !== null,
    );
    if (isFlanked && isConfirmed(log, request, isSameLog)) covered.add(hole.loss);
    const ranges = [...found].flatMap(([path, epochRanges]) =>
      epochRanges.map((epochRange) =>
        rangeInFile(epochRange, [{ path, position: 0, sizeBytes: Number.MAX_SAFE_INTEGER }], hole.segmentBase),
      ),
    );
    taken.push([hole.loss, ranges.filter((range) => !pass.isDoubtful(offsetsOf(range)))]);
  }
  log.fill(taken.flatMap(([, ranges]) => ranges));

  const refilled = new Set(taken.flatMap(([loss, ranges]) => (ranges.length > 0 ? loss : [])));
  const wholeFiles = closeWholeSegments(log, pass);
  for (const hole of log.holes) {
    // An index entry, or damaged bytes that nothing has replaced, show records that the replica's cleaner has removed.
    // A missing segment's name shows none, once the replica has given that segment's batches.
    const isShown = (hole.loss.missingBytes ?? 0) > 0 || log.isIndexed(hole, !refilled.has(hole.loss));
    const isEmpty = !isShown && covered.has(hole.loss) && pass.isReadable(hole);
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
    const isShort = (missingBytes ?? 0) > 0 && !wholeFiles.has(subject.file);
    if (offsets !== undefined && isShort && mayBeCleaned(log, replica, offsets.first))
      warnOfCompaction(log, replica.path);
  }
}

function warnOfCompaction(log: WorkingLog, replica: string): void {
  if (!log.cautions.some((caution) => caution.code === "replica-compacted" && caution.replica === replica))
    log.cautions.push({ code: "replica-compacted", replica });
}

/** Each replica fills what the earlier ones could not. A remaining hole that compaction explains is not a loss. */
export async function fillFromReplicas(log: WorkingLog, replicas: readonly Replica[]): Promise<void> {
  if (replicas.length === 0) return;
  const overwritten = log.holes.flatMap(({ loss }) => (loss.missingBytes === null ? [] : loss));
  const last = log.holes.at(-1)?.loss;
  const [span] = last?.spans ?? [];
  if (last !== undefined && span !== undefined) {
    const start = { position: span.position, sizeBytes: Math.min(span.sizeBytes, HEADER_BYTES) };
    const bytes = await log.reader.bytesOf(log.partsOf(span.file, start)).catch(nullIfUnreadable);
    if (bytes !== null && span.fact.code === "torn-tail" && last.isCut) last.cutHeader = bytes;
    const header = bytes !== null && bytes.length >= ATTRIBUTES_AT ? new RawHeader(0, bytes) : undefined;
    if (header !== undefined && header.length > 0) last.ownHeader = header;
  }
  for (const replica of replicas) if (log.holes.length > 0) await fillFromReplica(log, replica);
  for (const { from, to, cleanedOn } of log.holes) {
    if (cleanedOn === undefined || to === null) continue;
    warnOfCompaction(log, cleanedOn);
    log.testimony.excused.push({ first: from, last: to - 1n });
  }
  log.holes = log.holes.filter(({ cleanedOn }) => cleanedOn === undefined);
  // Where the log's own batches are back in their bytes, any valid ones that lay there had overwritten them.
  for (const { missingBytes, spans } of overwritten)
    if (missingBytes === 0) for (const span of spans) log.testimony.settledSpans.add(spanKey(span.file, span));
}
