// What only the metadata log allows: its snapshots hold the effect of its records, so either can stand in for the other.

import { greatestOf, higher } from "../../base/longs.js";
import { parseKraftSnapshotName } from "../../format/files/names.js";
import { scanSource } from "../../scan/drive.js";
import { flippedBitOdds } from "../../scan/resync/body-check.js";
import type { SegmentScan } from "../../scan/summary.js";
import { kraftSnapshotFault } from "../check/rules/kraft-snapshots.js";
import { indexFrom } from "./batch-ranges.js";
import type { FilePart } from "./file-parts.js";
import { joinParts, overwriteParts, sliceParts } from "./file-parts.js";
import type { Changes } from "./files.js";
import type { Step } from "./steps.js";
import { aboutFile, stepOf } from "./steps.js";
import type { Hole, WorkingLog } from "./working-log.js";

/** The snapshot with its flipped bits put back, if that is all its damage. */
async function withBitsFixed(
  log: WorkingLog,
  file: string,
  scan: SegmentScan,
): Promise<{ parts: FilePart[]; steps: Step[] } | null> {
  let parts = log.partsOf(file, { position: 0, sizeBytes: scan.sizeBytes });
  const steps: Step[] = [];
  for (const { shape, position, sizeBytes } of scan.damage) {
    if (shape.code !== "crc-mismatch" || shape.flippedBit === null) return null;
    const { position: bitPosition, bit } = shape.flippedBit;
    const byte = await log.reader.bytesOf(sliceParts(parts, bitPosition, bitPosition + 1));
    parts = overwriteParts(
      parts,
      bitPosition,
      byte.map((value) => value ^ (1 << bit)),
    );
    const action = { action: "fix-bit", bitPosition, bit, oneIn: flippedBitOdds(sizeBytes) } as const;
    steps.push(stepOf(action, { finding: "bad-kraft-snapshot", file, position, sizeBytes }));
  }
  const fixed = await scanSource(log.reader.sourceOf(parts), { baseOffset: 0n, deep: true });
  return kraftSnapshotFault(fixed) === null ? { parts, steps } : null;
}

const endOffsetOf = (file: string): bigint => parseKraftSnapshotName(file)?.endOffset ?? 0n;

/** Drops everything below a snapshot, if that leaves no hole. */
async function startAtSnapshot(log: WorkingLog, logStartOffset: bigint): Promise<void> {
  if (log.holes.length === 0 || log.holes.some(({ to }) => to === null || to > logStartOffset)) return;
  await log.splitAt([logStartOffset]);
  const first = indexFrom(log.ranges, logStartOffset);
  if ((log.ranges[first]?.firstOffset ?? logStartOffset) !== logStartOffset) return;
  const subject = (log.holes[0] as Hole).loss.subject;
  log.quarantine.set(
    `before-${logStartOffset}.bin`,
    joinParts(log.ranges.slice(0, first).flatMap(({ parts }) => parts)),
  );
  log.ranges = log.ranges
    .slice(first)
    .map((range) => ({ ...range, segmentBase: higher(range.segmentBase, logStartOffset) }));
  log.holes = [];
  log.startOffset = logStartOffset;
  log.logEnd = higher(log.logEnd, logStartOffset);
  log.testimony.excused.push({ first: 0n, last: logStartOffset - 1n });
  log.steps.push(stepOf({ action: "start-at-snapshot", logStartOffset }, subject));
}

/** Returns the changes to the snapshots. */
export async function mendMetadataLog(log: WorkingLog): Promise<Changes> {
  const changes: Changes = new Map();
  const [intact, broken]: [bigint[], string[]] = [[], []];
  for (const [file, scan] of log.partition.side.kraftSnapshots) {
    const isIntact = kraftSnapshotFault(scan) === null;
    const fixed = !isIntact && log.choices.fixBits ? await withBitsFixed(log, file, scan) : null;
    if (fixed !== null) {
      changes.set(file, fixed.parts);
      log.steps.push(...fixed.steps);
    }
    if (isIntact || fixed !== null) intact.push(endOffsetOf(file));
    else broken.push(file);
  }
  const covered = greatestOf(intact, 0n);
  await startAtSnapshot(log, covered);
  const isContinuous = log.holes.length === 0 && (log.ranges[0]?.firstOffset ?? covered) <= covered;
  for (const file of broken) {
    // The snapshot at offset 0 holds the quorum's first voters, which no record of the log repeats.
    if (endOffsetOf(file) === 0n && covered === 0n) continue;

    if (endOffsetOf(file) > (isContinuous ? higher(covered, log.endOfRanges) : covered)) continue;
    changes.set(file, null);
    log.setAside(file, { position: 0, sizeBytes: log.partition.side.kraftSnapshots.get(file)?.sizeBytes ?? 0 });
    log.steps.push(stepOf({ action: "drop-snapshot" }, { ...aboutFile(file), finding: "bad-kraft-snapshot" }));
  }
  return changes;
}
