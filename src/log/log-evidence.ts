// Gathers what a partition's other files record about its log, and holds the log's end against that.

import { greatestOf, higher } from "../base/longs.js";
import { type Observation, observe, type Severity } from "../findings/observation.js";
import { areInOrder, parseEpochCheckpoint } from "../format/files/checkpoint.js";
import { offsetsNaming } from "../format/files/names.js";
import { observeDamage } from "./damage-rules.js";
import type { Partition } from "./partition.js";
import type { LogDirectoryEvidence, PartitionPlace, RecordedEnd, ScannedSegment } from "./places.js";

export const RECOVERY_POINT = "the recovery point";

function recordedEndsOf(checkpoints: LogDirectoryEvidence, names: ReadonlySet<string>): RecordedEnd[] {
  const ends: [string, bigint | null | undefined, Severity][] = [
    ["the log start offset", checkpoints.logStartOffset, "error"],
    [RECOVERY_POINT, checkpoints.recoveryPoint, checkpoints.cleanShutdown ? "error" : "warning"],
    ["the high watermark", checkpoints.highWatermark, "warning"],
    ["a producer snapshot", offsetsNaming(names, ".snapshot").at(-1), "warning"],
  ];
  return ends.flatMap(([source, offset, severity]) => (offset == null ? [] : { source, offset, severity }));
}

/** @param epochFile The bytes of the leader epoch checkpoint. */
export function placeOfPartition(
  { name, file, directory }: Partition,
  checkpoints: LogDirectoryEvidence,
  names: ReadonlySet<string>,
  epochFile: Uint8Array | null,
): PartitionPlace {
  const { cleanShutdown, recoveryPoint, cleanerOffset } = checkpoints;
  const recordedEnds = recordedEndsOf(checkpoints, names);
  const offsets = recordedEnds.map(({ offset }) => offset);
  const epochs = epochFile === null ? [] : parseEpochCheckpoint(epochFile);
  const log = {
    isCompacted: cleanerOffset !== null,
    cleanEnd: cleanShutdown && recoveryPoint === greatestOf(offsets, 0n) ? recoveryPoint : null,
    recordedEnds: offsets,
    epochs: Array.isArray(epochs) && areInOrder(epochs) ? epochs : [],
  };
  const isLoneFile = file !== null;
  return {
    name,
    isLoneFile,
    cleanShutdown,
    recoveryPoint,
    log: directory === null ? null : log,
    recordedEnds: isLoneFile ? [] : recordedEnds,
  };
}

/** Reports that another file records a later log end than the real one. Only the strongest evidence is reported. */
export function observeLogEnd(last: ScannedSegment, partition: PartitionPlace): Observation[] {
  const { scan, baseOffset, file } = last;
  const intactEnd = scan.ends === null ? baseOffset : higher(scan.ends.lastOffset + 1n, baseOffset ?? 0n);
  const tail = scan.damage.findLast((damage) => damage.toOffset === null);
  // Damage at the end has its own finding, which may cover every later offset.
  const atEnd = scan.damage.flatMap((damage) =>
    damage.toOffset === null ? observeDamage(damage, last, partition) : [],
  );
  const errors = atEnd.filter(({ severity }) => severity === "error");
  const isReported = errors.some(({ lostOffsets }) => lostOffsets?.last === null);
  if (intactEnd === null || last.endOffset !== null || partition.isLoneFile || scan.stoppedAt !== null || isReported)
    return [];
  const logEndOffset = greatestOf(
    errors.map(({ lostOffsets }) => (lostOffsets?.last ?? -1n) + 1n),
    intactEnd,
  );
  const indexed = tail?.shape.code === "torn-tail" ? null : scan.indexes.indexedBeyond;
  const byIndex: RecordedEnd = { source: "an index", offset: (indexed ?? -1n) + 1n, severity: "warning" };
  const found = [...partition.recordedEnds, byIndex].find(({ offset }) => offset > logEndOffset);
  if (found === undefined) return [];
  const { source, offset, severity } = found;
  const end = partition.log?.cleanEnd ?? (source === RECOVERY_POINT ? offset : null);
  const loss =
    severity === "error" && end !== null
      ? { lostOffsets: { first: logEndOffset, last: end - 1n }, resumeOffset: end }
      : {};
  return [
    observe({ code: "log-too-short", source, recordedOffset: offset, logEndOffset }, severity, { file, ...loss }),
  ];
}
