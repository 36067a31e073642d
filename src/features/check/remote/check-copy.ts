// Checks one remote segment by itself: its objects, its batches and its indexes.

import { higher } from "../../../base/longs.js";
import { inBucket, type Observation, observeFailure } from "../../../findings/observation.js";
import { isTrouble } from "../../../findings/verdict.js";
import { epochAt, parseEpochCheckpoint } from "../../../format/files/checkpoint.js";
import { siblingName } from "../../../format/files/names.js";
import { INDEXES, type Layout, MANIFEST, REMOTE_EPOCHS } from "../../../format/files/remote-names.js";
import { parseProducerSnapshot } from "../../../format/files/side-indexes.js";
import type { ScannedSegment } from "../../../log/places.js";
import { observeCut, observeUnreadCut, REMOTE_PLACE, RemoteDamage } from "../../../log/remote/damage.js";
import type { Copy } from "../../../log/remote/inventory.js";
import type { RemotePartition } from "../../../log/remote/place.js";
import { inspectCopy, observeObject, type RemoteSegment } from "../../../log/remote/segment.js";
import { observeSegment } from "../../../log/segment-rules.js";
import { failureOf, nullIfUnreadable, type ReadFailure } from "../../../storage/failures.js";
import { readFile } from "../../../storage/read-file.js";
import { BAD_INDEX_CODE } from "../../../storage/tiered/aiven-storage.js";
import type { CheckContext } from "../read-partition.js";
import { observeIndexes } from "../rules/indexes.js";

export interface CheckedCopy {
  segment: RemoteSegment;
  /** Null if its records were not read. */
  scanned: ScannedSegment | null;
  /** As the broker sees it, which is empty if there is none. Null if that is unknown. */
  transactionIndex: Uint8Array | null;
  observations: Observation[];
}

const NO_NEIGHBOURS = { timestampBefore: null, timestampAfter: null, nextSeek: null };
const SMALL_FILES = [".snapshot", REMOTE_EPOCHS, ".txnindex"];

/** In Aiven's layout, one object holds every side file. */
export const sideObjectOf = ({ layout }: RemoteSegment, suffix: string): string =>
  layout === "aiven" ? INDEXES : suffix;

function observeSideFailure(segment: RemoteSegment, suffix: string, failure: ReadFailure): Observation[] {
  const [{ copy }, object] = [segment, sideObjectOf(segment, suffix)];
  if (failure.errorCode === BAD_INDEX_CODE)
    return [observeObject(copy, object, { code: "bad-object", reason: `its ${suffix} cannot be decrypted` })];
  return [inBucket(observeFailure(copy.fileStem + object, failure))];
}

function flawOf(suffix: string, bytes: Uint8Array): string | null {
  const parsed =
    suffix === ".snapshot" ? parseProducerSnapshot(bytes) : suffix === REMOTE_EPOCHS ? parseEpochCheckpoint(bytes) : [];
  return "reason" in parsed
    ? `its ${suffix === ".snapshot" ? "producer snapshot" : "epoch checkpoint"} cannot be used, since ${parsed.reason}`
    : null;
}

async function readSmallFiles(
  { storage }: RemotePartition,
  segment: RemoteSegment,
): Promise<Omit<CheckedCopy, "segment" | "scanned">> {
  const { copy, aiven, layout, hasIndex } = segment;
  const isKnown = layout === "kafka" || hasIndex;
  const isThere = (suffix: string): boolean => isKnown && (aiven?.manifest.indexes ?? copy.objects).has(suffix);
  const read = await Promise.all(
    SMALL_FILES.map(async (suffix) => {
      const bytes = isThere(suffix) ? await readFile(storage, copy.stem + suffix).catch(failureOf) : null;
      if (!(bytes instanceof Uint8Array))
        return { bytes: null, found: bytes ? observeSideFailure(segment, suffix, bytes) : [] };
      const reason = flawOf(suffix, bytes);
      return {
        bytes,
        found: reason ? [observeObject(copy, sideObjectOf(segment, suffix), { code: "bad-object", reason })] : [],
      };
    }),
  );
  const { hasTransactionIndex = null } = copy.record ?? {};
  // An index that the metadata calls empty is never fetched. One that it names, and is gone, has its own finding.
  const isEmpty =
    hasTransactionIndex === false || (isKnown && !isThere(".txnindex") && !(layout === "kafka" && hasTransactionIndex));
  return {
    transactionIndex: isEmpty ? new Uint8Array(0) : (read.at(-1)?.bytes ?? null),
    observations: read.flatMap(({ found }) => found),
  };
}

/** Whether a whole, uncompacted segment ends elsewhere than its manifest says, where nothing else says. */
export function contradictsEnd(
  { copy, endOffset, cutFromBytes }: RemoteSegment,
  scanned: ScannedSegment | null,
): boolean {
  if (scanned === null || copy.record !== null || endOffset === null || cutFromBytes !== null) return false;
  const { ends, gaps, damage, stoppedAt } = scanned.scan;
  return ends !== null && gaps.length + damage.length === 0 && stoppedAt === null && ends.lastOffset + 1n !== endOffset;
}

/** No checksum covers what a manifest says of its segment's offsets and epochs. */
function observeManifest(segment: RemoteSegment, scanned: ScannedSegment): Observation[] {
  const { lastOffset = null, epochs = [] } = segment.aiven?.manifest.segment ?? {};
  const { record } = segment.copy;
  if (lastOffset === null) return [];
  const isEndWrong = record === null ? contradictsEnd(segment, scanned) : record.lastOffset !== lastOffset;
  const isEpochWrong = scanned.scan.epochRanges.some(
    ({ leaderEpoch, lastOffset: offset }) =>
      leaderEpoch >= 0 && offset <= lastOffset && epochAt(epochs, offset) !== leaderEpoch,
  );
  const reason = `its ${isEndWrong ? "end offset is not its segment's" : "leader epochs are not its batches'"}`;
  return isEndWrong || isEpochWrong ? [observeObject(segment.copy, MANIFEST, { code: "bad-object", reason })] : [];
}

function observeScan(segment: RemoteSegment, scanned: ScannedSegment): Observation[] {
  const { scan, indexFiles } = scanned;
  const damage = new RemoteDamage(segment);
  const found = observeSegment(scanned, REMOTE_PLACE, NO_NEIGHBOURS).map((observation) => damage.restate(observation));
  const intactEnd = higher((scan.ends?.lastOffset ?? -1n) + 1n, segment.baseOffset);
  const isEndTold =
    scan.stoppedAt !== null ||
    found.some(({ lostOffsets: lost }) => lost !== null && (lost.last ?? intactEnd) >= intactEnd);
  found.push(...damage.atEnd(isEndTold ? null : intactEnd));
  // With no size to go by, only an index shows a cut between two batches. No broker copies an empty segment.
  if (segment.endOffset === null && !isEndTold && (scan.indexes.indexedBeyond !== null || scan.sizeBytes === 0))
    found.push(observeCut(segment, intactEnd));
  const ofIndexes = found.some(isTrouble)
    ? []
    : observeIndexes({ ...scanned, endOffset: segment.endOffset ?? intactEnd }, false);
  return [
    ...found,
    ...(found.some(isTrouble) ? [] : observeManifest(segment, scanned)),
    ...ofIndexes.map((observation) => {
      const suffix = /\.\w+$/.exec(observation.file ?? "")?.[0] ?? "";
      return inBucket({ ...observation, file: siblingName(segment.file, sideObjectOf(segment, suffix)) });
    }),
    ...(indexFiles?.failures ?? []).flatMap(({ suffix, failure }) => observeSideFailure(segment, suffix, failure)),
  ];
}

/** @param isExtra Set for a second pass, which does not count towards progress. */
export async function checkCopy(
  partition: RemotePartition,
  copy: Copy,
  layout: Layout,
  { scheduler, deep, chainsCrcs, controls, isQuick }: CheckContext,
  isExtra: boolean,
): Promise<CheckedCopy> {
  const { storage } = partition.remote;
  const segment = await inspectCopy(storage, copy, layout, !isQuick);
  try {
    const { path, baseOffset, endOffset, hasIndex, faults, file } = segment;
    if (isQuick || segment.state !== "readable")
      return {
        segment,
        scanned: null,
        transactionIndex: null,
        observations: [...faults, ...observeUnreadCut(segment)],
      };
    const status = await partition.storage.status(path).catch(nullIfUnreadable);
    const job = { path, baseOffset, endOffset, hasIndex, sizeBytes: status?.sizeBytes ?? 0 };
    const depth = { deep, digest: false, chainsCrcs, log: null, maxBatchBytes: controls.maxBatchBytes };
    const [outcome, small] = await Promise.all([
      scheduler.scan({ ...job, ...depth }, status, isExtra),
      readSmallFiles(partition, segment),
    ]);
    const scanned = "scan" in outcome ? { file, baseOffset, endOffset, hasIndex, ...outcome } : null;
    const ofLog =
      "scan" in outcome
        ? observeScan(segment, scanned as ScannedSegment)
        : [inBucket(observeFailure(file, outcome.failure))];
    return {
      segment,
      scanned,
      transactionIndex: small.transactionIndex,
      observations: [...faults, ...ofLog, ...small.observations],
    };
  } finally {
    storage.unload(copy.stem);
  }
}
