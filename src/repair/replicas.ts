// Fills holes from another replica, once that is shown to hold the same log.

import { sameBytes } from "../codec/bytes.js";
import type { Batch } from "../format/batch.js";
import { isCompactedFormOf, type RawHeader } from "../format/raw-header.js";
import type { Stretch } from "../scan/summary.js";
import type { Draft, Hole, Loss } from "./draft.js";
import { liesBetween } from "./epochs.js";
import { addBatch, edgeOf, type Part, partOfStretch } from "./parts.js";
import { type ReplicaRefusal, stepOf } from "./steps.js";

/** Offsets from `from` up to `to`; null for no end. */
export type Window = Pick<Hole, "from" | "to">;

export interface Replica {
  path: string;
  /** Whether both directories give the same topic id. */
  hasSameTopicId: boolean;
  highWatermark: bigint | null;
  /** Its cleaner has been through the offsets below this. Null where no log directory says. */
  cleanedUpTo: bigint | null;
  /** Reads at least the windows, which are in order, and verifies every record. It also says what it cannot read. */
  read(windows: readonly Window[]): AsyncIterable<{ path: string; batches: readonly Batch[] } | { unreadable: Window }>;
}

/** An intact batch of ours next to a hole, and what the replica has in its place. */
interface Witness {
  header: RawHeader;
  lastOffset: bigint;
  verdict: "same" | "differs" | null;
}

interface Request {
  hole: Hole;
  before: Witness | undefined;
  after: Witness | undefined;
  /** By the replica's file. */
  found: Map<string, Stretch[]>;
  foundBytes: number;
  refusal: { reason: ReplicaRefusal; offset: bigint } | null;
}

const overlap = (a: Window, b: Window): boolean => (a.to === null || b.from < a.to) && (b.to === null || a.from < b.to);

/** With no checkpoint to say, the replica is taken to be compacted if this log looks so. */
const mayBeCleaned = (draft: Draft, { cleanedUpTo }: Replica, offset: bigint): boolean =>
  cleanedUpTo === null ? draft.isCompacted : offset < cleanedUpTo;

async function requestsOf(draft: Draft): Promise<{ requests: Request[]; witnesses: Witness[] }> {
  const witnesses = new Map<bigint, Witness>();
  const witnessOf = async (part: Part | undefined, edge: "first" | "last"): Promise<Witness | undefined> => {
    if (part === undefined) return undefined;
    const header = await edgeOf(draft.reader, part, edge);
    const lastOffset = header.lastOffset();
    if (!witnesses.has(lastOffset)) witnesses.set(lastOffset, { header, lastOffset, verdict: null });
    return witnesses.get(lastOffset);
  };
  const requests: Request[] = [];
  for (const hole of draft.holes) {
    const around = draft.neighboursOf(hole.from);
    const [before, after] = [await witnessOf(around.before, "last"), await witnessOf(around.after, "first")];
    requests.push({ hole, before, after, found: new Map(), foundBytes: 0, refusal: null });
  }
  return { requests, witnesses: [...witnesses.values()] };
}

function judge(witness: Witness, batch: Batch, mayBeCompacted: boolean): void {
  const { header } = witness;
  if (sameBytes(header.bytes, batch.bytes.subarray(0, header.bytes.length))) witness.verdict = "same";
  else if (!mayBeCompacted || !isCompactedFormOf(header, batch.bytes)) witness.verdict = "differs";
}

function offer(draft: Draft, replica: Replica, request: Request, path: string, batch: Batch): void {
  const { hole } = request;
  const { baseOffset: firstOffset, lastOffset, position, sizeBytes, magic, leaderEpoch } = batch;
  // With no end in offsets, the size of the damage bounds what was there.
  const isFull =
    hole.to === null &&
    firstOffset >= draft.logEnd &&
    request.foundBytes >= (hole.loss.missingBytes ?? Number.POSITIVE_INFINITY);
  // A repair of the replica may have put an empty batch in the place of lost records.
  const isFiller = batch.count === 0 && batch.producerId < 0n && !mayBeCleaned(draft, replica, lastOffset);
  if (isFull || isFiller || request.refusal !== null) return;
  const recorded = [firstOffset, lastOffset].map((offset) => draft.epochAt(offset) ?? leaderEpoch);
  const fitsEpochs =
    leaderEpoch < 0 || (recorded.includes(leaderEpoch) && liesBetween(leaderEpoch, draft.neighboursOf(hole.from)));
  if (firstOffset < hole.from || lastOffset >= (hole.to ?? lastOffset + 1n))
    request.refusal = { reason: "neighbours-differ", offset: firstOffset };
  else if (!fitsEpochs) request.refusal = { reason: "epochs-differ", offset: firstOffset };
  else if (lastOffset >= (replica.highWatermark ?? lastOffset + 1n))
    request.refusal = { reason: "above-high-watermark", offset: firstOffset };
  else {
    const stretches = request.found.get(path) ?? [];
    request.found.set(path, stretches);
    const mayJoin = stretches.at(-1)?.lastOffset === firstOffset - 1n;
    addBatch(stretches, { position, sizeBytes, firstOffset, lastOffset, magic, leaderEpoch }, mayJoin);
    request.foundBytes += sizeBytes;
  }
}

/** One pass over the replica. Returns the offsets for which it cannot speak. */
async function search(draft: Draft, replica: Replica, requests: Request[], witnesses: Witness[]): Promise<Window[]> {
  const windows = requests.map(({ hole, before, after }) => ({
    from: before?.lastOffset ?? hole.from,
    to: after === undefined ? hole.to : after.lastOffset + 1n,
  }));
  const unreadable: Window[] = [];
  let [nextRequest, nextWitness, end] = [0, 0, 0n];
  for await (const item of replica.read(windows)) {
    if ("unreadable" in item) unreadable.push(item.unreadable);
    for (const batch of "batches" in item ? item.batches : []) {
      if (batch.baseOffset < end) continue;
      end = batch.lastOffset + 1n;
      for (; (witnesses[nextWitness]?.lastOffset ?? end) < end; nextWitness++) {
        const witness = witnesses[nextWitness] as Witness;
        if (witness.lastOffset >= batch.baseOffset)
          judge(witness, batch, draft.isCompacted || mayBeCleaned(draft, replica, batch.baseOffset));
      }
      while ((requests[nextRequest]?.hole.to ?? end) <= batch.baseOffset) nextRequest++;
      const request = requests[nextRequest];
      if (request !== undefined && end > request.hole.from && "path" in item)
        offer(draft, replica, request, item.path, batch);
    }
  }
  return [...unreadable, { from: end, to: null }, { from: replica.highWatermark ?? end, to: null }];
}

/**
 * Logs that share a batch share all before it, so the batch after a hole vouches for the whole hole. Without that
 * one, the replica could have forked inside the hole, which only leader epochs rule out.
 */
function isVouchedFor(draft: Draft, { hole, before, after }: Request, isSameLog: boolean): boolean {
  if (after?.verdict === "same") return true;
  const epoch = before?.header.leaderEpoch ?? -1;
  if (before?.verdict === "same" && (after === undefined || epoch < 0)) return true;
  return isSameLog && (draft.epochAt(hole.from) !== null || (epoch >= 0 && epoch === after?.header.leaderEpoch));
}

function refusalOf(draft: Draft, request: Request, isSameLog: boolean): Request["refusal"] {
  const { before, after, refusal, found, hole } = request;
  const differing = [before, after].find((witness) => witness?.verdict === "differs");
  if (refusal?.reason === "epochs-differ") return refusal;
  if (differing !== undefined) return { reason: "neighbours-differ", offset: differing.lastOffset };
  if (found.size > 0 && !isVouchedFor(draft, request, isSameLog)) return { reason: "unvouched", offset: hole.from };
  return refusal;
}

async function fillFromReplica(draft: Draft, replica: Replica): Promise<void> {
  const { requests, witnesses } = await requestsOf(draft);
  const unreadable = await search(draft, replica, requests, witnesses);
  const isSameLog = replica.hasSameTopicId || witnesses.some(({ verdict }) => verdict === "same");
  const [taken, covered, reasons] = [[] as [Loss, Part[]][], new Set<Loss>(), new Set<ReplicaRefusal>()];
  for (const request of requests) {
    const { hole, found } = request;
    const refusal = refusalOf(draft, request, isSameLog);
    if (refusal !== null && !reasons.has(refusal.reason)) {
      reasons.add(refusal.reason);
      draft.cautions.push({ code: "replica-refused", replica: replica.path, ...refusal });
    }
    if (refusal !== null && refusal.reason !== "above-high-watermark") continue;
    if (isVouchedFor(draft, request, isSameLog)) covered.add(hole.loss);
    const parts = [...found].flatMap(([path, stretches]) =>
      stretches.map((stretch) =>
        partOfStretch(stretch, [{ path, position: 0, sizeBytes: Number.MAX_SAFE_INTEGER }], hole.home),
      ),
    );
    taken.push([hole.loss, parts]);
  }
  draft.fill(taken.flatMap(([, parts]) => parts));

  for (const hole of draft.holes) {
    // Damaged bytes that nothing has replaced held records, whatever a cleaner did with them elsewhere.
    const isEmpty =
      (hole.loss.missingBytes ?? 0) <= 0 &&
      covered.has(hole.loss) &&
      !unreadable.some((window) => overlap(window, hole));
    if (isEmpty && hole.to !== null && mayBeCleaned(draft, replica, hole.to - 1n)) hole.cleanedOn = replica.path;
  }
  const holeStarts = new Set(draft.holes.flatMap(({ from, cleanedOn }) => (cleanedOn === undefined ? from : [])));
  for (const [{ subject, missingBytes }, parts] of taken) {
    let range: { first: bigint; last: bigint } | undefined;
    for (const { firstOffset, lastOffset } of parts) {
      if (range === undefined || holeStarts.has(range.last + 1n)) {
        range = { first: firstOffset, last: lastOffset };
        draft.steps.push(
          stepOf({ action: "copy-from-replica", replica: replica.path }, subject, { restoredOffsets: range }),
        );
      }
      range.last = lastOffset;
    }
    if (range !== undefined && (missingBytes ?? 0) > 0 && mayBeCleaned(draft, replica, range.first))
      warnOfCompaction(draft, replica.path);
  }
}

function warnOfCompaction(draft: Draft, replica: string): void {
  if (!draft.cautions.some((caution) => caution.code === "replica-compacted" && caution.replica === replica))
    draft.cautions.push({ code: "replica-compacted", replica });
}

/** Each replica fills what those before it could not. What is then left, and compaction explains, is no loss. */
export async function fillFromReplicas(draft: Draft, replicas: readonly Replica[]): Promise<void> {
  for (const replica of replicas) if (draft.holes.length > 0) await fillFromReplica(draft, replica);
  for (const { cleanedOn } of draft.holes) if (cleanedOn !== undefined) warnOfCompaction(draft, cleanedOn);
  draft.holes = draft.holes.filter(({ cleanedOn }) => cleanedOn === undefined);
}
