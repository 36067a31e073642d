// Fills holes from another replica, once that is shown to hold the same log.

import { sameBytes } from "../codec/bytes.js";
import type { Batch } from "../format/batch.js";
import { isCompactedFormOf, type RawHeader } from "../format/raw-header.js";
import type { Stretch } from "../scan/summary.js";
import { type Draft, type Hole, rangeOf } from "./draft.js";
import { liesBetween } from "./epochs.js";
import { addBatch, edgeOf, type Part, partOfStretch } from "./parts.js";
import { hasTransactions } from "./recorded-transactions.js";
import { type ReplicaRefusal, stepOf } from "./steps.js";

/** Offsets from `from` up to `to`; null for no end. */
export type Window = Pick<Hole, "from" | "to">;

export interface Replica {
  path: string;
  /** Whether both directories give the same topic id. */
  hasSameTopicId: boolean;
  highWatermark: bigint | null;
  isCompacted: boolean;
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
  /** Whether a gap between the replica's batches is normal, and cannot have held a marker. */
  ignoresGaps: boolean;
  refusal: { reason: ReplicaRefusal; offset: bigint } | null;
}

const overlap = (a: Window, b: Window): boolean => (a.to === null || b.from < a.to) && (b.to === null || a.from < b.to);

async function requestsOf(draft: Draft, ignoresGaps: boolean): Promise<{ requests: Request[]; witnesses: Witness[] }> {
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
    requests.push({ hole, before, after, found: new Map(), foundBytes: 0, ignoresGaps, refusal: null });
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
  const isFull = hole.to === null && request.foundBytes >= (hole.loss.missingBytes ?? Number.POSITIVE_INFINITY);
  if (isFull || request.refusal !== null) return;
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
    const mayJoin = request.ignoresGaps || stretches.at(-1)?.lastOffset === firstOffset - 1n;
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
        if (witness.lastOffset >= batch.baseOffset) judge(witness, batch, draft.isCompacted || replica.isCompacted);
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

/** Returns the holes that the replica's cleaner has emptied. Nothing is lost there that compaction would not take. */
export async function fillFromReplica(draft: Draft, replica: Replica): Promise<Hole[]> {
  if (draft.holes.length === 0) return [];
  const isCompacted = draft.isCompacted || replica.isCompacted;
  const { requests, witnesses } = await requestsOf(draft, isCompacted && !hasTransactions(draft.partition));
  const unreadable = await search(draft, replica, requests, witnesses);
  const isSameLog = replica.hasSameTopicId || witnesses.some(({ verdict }) => verdict === "same");
  const [parts, covered, reasons] = [[] as Part[], new Set<Hole["loss"]>(), new Set<ReplicaRefusal>()];
  for (const request of requests) {
    const { hole, found } = request;
    const refusal = refusalOf(draft, request, isSameLog);
    if (refusal !== null && !reasons.has(refusal.reason)) {
      reasons.add(refusal.reason);
      draft.cautions.push({ code: "replica-refused", replica: replica.path, ...refusal });
    }
    if (refusal !== null && refusal.reason !== "above-high-watermark") continue;
    if (isVouchedFor(draft, request, isSameLog)) covered.add(hole.loss);
    for (const [path, stretches] of found) {
      for (const stretch of stretches) {
        const part = partOfStretch(stretch, [{ path, position: 0, sizeBytes: Number.MAX_SAFE_INTEGER }], hole.home);
        const action = { action: "copy-from-replica", replica: replica.path } as const;
        draft.steps.push(stepOf(action, hole.loss.subject, { restoredOffsets: rangeOf(part) }));
        parts.push(part);
      }
    }
  }
  draft.fill(parts);

  const isSpent = ({ to, loss }: Hole): boolean => to === null && (loss.missingBytes ?? 1) < 0;
  const isCleaned = (hole: Hole): boolean =>
    isCompacted && covered.has(hole.loss) && !unreadable.some((window) => overlap(window, hole));
  const cleaned = new Set(draft.holes.filter(isCleaned));
  draft.holes = draft.holes.filter((hole) => !cleaned.has(hole) && !isSpent(hole));
  // More of our own bytes are gone than came back, so the replica's cleaner is ahead of ours.
  const open = new Set(draft.holes.map(({ loss }) => loss));
  const isThinned = (loss: Hole["loss"]): boolean => (loss.missingBytes ?? 0) > 0 && !open.has(loss);
  if ([...covered].some(isThinned)) draft.cautions.push({ code: "replica-compacted", replica: replica.path });
  return [...cleaned].filter(({ loss }) => (loss.missingBytes ?? 0) > 0);
}
