// The rules for a partition's remote segments taken together.

import { greatestOf, MAX_INT64 } from "../../../base/longs.js";
import { type Offsets, overlapping, unionOf, without } from "../../../base/ranges.js";
import { inBucket, type Observation, observe } from "../../../findings/observation.js";
import { siblingName } from "../../../format/files/names.js";
import {
  endingBefore,
  observeCopies,
  observeGap,
  observeLocked,
  observeUnconfirmed,
} from "../../../log/remote/damage.js";
import type { Copy, Inventory } from "../../../log/remote/inventory.js";
import { agreedEnds } from "../../../log/remote/lineage.js";
import type { RemotePartition } from "../../../log/remote/place.js";
import { observeTransactions } from "../rules/producers.js";
import { type CheckedCopy, contradictsEnd, sideObjectOf } from "./check-copy.js";
import { withDoubts } from "./doubts.js";

export interface RemoteEvidence {
  inventory: Inventory;
  /** Where the local log ends, if that was read. */
  localEnd: bigint | null;
  hasKey: boolean;
}

/** A copy, with the offsets that it stands for in the log. */
export interface PlacedCopy extends CheckedCopy {
  /** Where its end is unknown, it reaches to the next segment. */
  offsets: Offsets;
  /** Those of them whose epochs are the log's. */
  share: Offsets | null;
}

/** S3 refuses a request whose clock is further off than this, so a broker's clock and its bucket's are closer. */
const MAX_SKEW_MS = 15 * 60_000;

function place(all: readonly CheckedCopy[], { local }: Inventory): PlacedCopy[] {
  let [base, nextBase] = [local?.firstOffset ?? null, null as bigint | null];
  const placed = all.toReversed().map((checked) => {
    const { segment, scanned } = checked;
    const { baseOffset, epochs } = segment;
    if (baseOffset !== base) nextBase = base !== null && base > baseOffset ? base : null;
    base = baseOffset;
    const observations = checked.observations.map((found) =>
      found.lostOffsets?.last === null ? endingBefore(found, nextBase) : found,
    );
    const lostEnds = observations.flatMap(({ lostOffsets }) => lostOffsets?.last ?? []);
    const seenEnd =
      scanned?.scan.stoppedAt === null
        ? (scanned.scan.ends?.lastOffset ?? baseOffset)
        : (nextBase ?? baseOffset + 1n) - 1n;
    // A manifest's end counts only as far as the batches bear it out.
    const isBorneOut = segment.endOffset !== null && !contradictsEnd(segment, scanned);
    const lastOffset = isBorneOut ? (segment.endOffset as bigint) - 1n : greatestOf(lostEnds, seenEnd);
    return { checked: { ...checked, observations }, baseOffset, lastOffset, epochs };
  });
  const ends = agreedEnds(placed.reverse(), local);
  return placed.map(({ checked, baseOffset: first, lastOffset }, at) => {
    const end = ends[at] as bigint;
    return { ...checked, offsets: { first, last: lastOffset }, share: end > first ? { first, last: end - 1n } : null };
  });
}

const closedLosses = (observations: readonly Observation[]): Offsets[] =>
  observations.flatMap(({ lostOffsets: lost }) =>
    lost === null ? [] : { first: lost.first ?? 0n, last: lost.last ?? MAX_INT64 },
  );

/** An offset is not lost if another segment or the local log has it, or if the log starts above it. */
function withoutHeld(placed: readonly PlacedCopy[], { inventory, localEnd }: RemoteEvidence): Observation[] {
  const localStart = inventory.local?.firstOffset ?? null;
  const local =
    localStart === null || localEnd === null || localEnd <= localStart
      ? []
      : [{ first: localStart, last: localEnd - 1n }];
  const remote = unionOf(
    placed.flatMap(({ share, observations }) => without(share === null ? [] : [share], closedLosses(observations))),
  );
  return placed
    .flatMap(({ observations }) => observations)
    .map((observation) => {
      const { first = null, last = null } = observation.lostOffsets ?? {};
      if (first === null || last === null) return observation;
      const [inLocal, inRemote] = [overlapping(local, { first, last }), overlapping(remote, { first, last })];
      const gone = without(
        [{ first, last }],
        [...inLocal, ...inRemote, { first: -1n, last: (inventory.logStartOffset ?? 0n) - 1n }],
      );
      const lostOffsets = gone[0] === undefined ? null : { first: gone[0].first, last: (gone.at(-1) as Offsets).last };
      const otherCopy = inLocal.length > 0 ? "local" : inRemote.length > 0 ? "remote" : null;
      return { ...observation, lostOffsets, remote: { otherCopy } };
    });
}

function observeGaps(placed: readonly PlacedCopy[], { recorded, local, logStartOffset }: Inventory): Observation[] {
  // Segments whose epochs are not the checkpoint's are a finding of the local partition.
  const covered = unionOf(placed.map(({ offsets }) => offsets));
  const first = logStartOffset ?? covered[0]?.first ?? null;
  const last = local?.firstOffset != null ? local.firstOffset - 1n : (covered.at(-1)?.last ?? null);
  if (first === null || last === null || first > last) return [];
  return without([{ first, last }], covered).map((gap) =>
    // Only the metadata shows that retention has not moved on since the checkpoint was written.
    recorded === null && gap.first === first
      ? observeUnconfirmed("log-start", [gap])
      : observeGap(gap.first, gap.last, recorded !== null),
  );
}

function observeTransactionIndexes(placed: readonly PlacedCopy[]): Observation[] {
  const inLog = placed.filter(({ scanned, share }) => scanned !== null && share !== null);
  const byName = new Map(inLog.map((copy) => [siblingName(copy.segment.file, ".txnindex"), copy]));
  const contents = new Map(
    [...byName].flatMap(([name, { transactionIndex }]) =>
      transactionIndex ? [[name, transactionIndex] as const] : [],
    ),
  );
  const segments = inLog.flatMap(({ scanned, share }) =>
    scanned && share ? { ...scanned, endOffset: scanned.endOffset ?? share.last + 1n } : [],
  );
  // A transaction that is open here may end in the local log.
  return observeTransactions(segments, { names: new Set(), contents, isWholeCopy: false }, false)
    .filter(
      ({ fact }) =>
        fact.code !== "open-transaction" && !(fact.code === "limit-reached" && fact.limit === "open-transactions"),
    )
    .map((found) => {
      const { segment } = byName.get(found.file ?? "") ?? {};
      return inBucket(
        segment
          ? { ...found, severity: "error", file: segment.copy.fileStem + sideObjectOf(segment, ".txnindex") }
          : found,
      );
    });
}

/** A broker records a copy before it writes the first object. So metadata that is whole and newer would name it. */
function isOrphan({ record, objects }: Copy, { recorded }: Inventory): boolean {
  if (recorded === null || (record !== null && record.state !== "deleted")) return false;
  const before = recorded.newestMs - (record === null ? MAX_SKEW_MS : 0);
  return [...objects.values()].every(({ modifiedMs }) => modifiedMs !== undefined && modifiedMs < before);
}

/** Also returns the copies that count as the log's, which an unfinished one does not. */
export function judgeRemoteLog(
  partition: RemotePartition,
  all: readonly CheckedCopy[],
  evidence: RemoteEvidence,
): { counted: CheckedCopy[]; observations: Observation[] } {
  const { inventory, hasKey } = evidence;
  const { unrecordedReason: reason, copies } = inventory;
  const { counted, doubts } = withDoubts(partition, place(all, inventory), inventory);
  const read = new Set(counted.map(({ segment }) => segment.copy.stem));
  const unused = copies.filter(({ stem, objects }) => !read.has(stem) && objects.size > 0);
  const locked = counted.map(({ segment }) => segment).filter(({ state }) => state === "locked");
  const observations = [
    ...withoutHeld(counted, evidence),
    ...observeGaps(counted, inventory),
    ...observeTransactionIndexes(counted),
    ...doubts,
    ...observeLocked(locked, hasKey),
    ...(reason === null ? [] : [inBucket(observe({ code: "no-remote-metadata", reason }, "warning"))]),
    ...observeCopies(
      "orphan-objects",
      unused.filter((copy) => isOrphan(copy, inventory)),
    ),
    ...observeCopies(
      "unused-objects",
      unused.filter((copy) => !isOrphan(copy, inventory)),
    ),
    ...inventory.unread,
  ];
  return { counted, observations };
}
