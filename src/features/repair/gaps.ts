// Gaps that a check takes to be legal, but that a replica or a leftover index can show to be losses.

import { orphanOffsets } from "../../log/partition.js";
import { gapsOf } from "../../log/segment-rules.js";
import { hasDirtyGaps, showsCompaction } from "../check/rules/missing-offsets.js";
import { aboutFile } from "./steps.js";
import { type Hole, lossOf, type WorkingLog } from "./working-log.js";

function addHoles(log: WorkingLog, holes: readonly Hole[]): void {
  const isNew = ({ from, to }: Hole): boolean =>
    log.holeAt(from) === undefined && log.rangesIn({ first: from, last: (to ?? from) - 1n }).length === 0;
  log.holes = [...log.holes, ...holes.filter(isNew)].sort((a, b) => Number(a.from - b.from));
}

/** Retention removes a segment with its indexes, so after a clean stop an index before the log shows a missing one. */
export function addStartHole(log: WorkingLog): void {
  const { side, segments } = log.partition;
  const [from, to] = [orphanOffsets(side.names)[0], segments[0]?.baseOffset ?? 0n];
  if (from === undefined || from >= to || !side.cleanShutdown || (side.logStartOffset ?? 0n) >= to) return;
  addHoles(log, [
    { from, to, segmentBase: from, loss: lossOf({ ...aboutFile(null), finding: "missing-segment" }, false) },
  ]);
}

/**
 * Makes holes of the gaps that this log's cleaner cannot have made, for replicas to fill. Any other is left, since a
 * record that comes back without its tombstone revives a deleted key.
 */
export async function addGapHoles(log: WorkingLog): Promise<void> {
  const { side, segments } = log.partition;
  const isCleaned = showsCompaction(segments, side);
  const holes: Hole[] = [];
  let isAnyLeft = false;
  for (const segment of segments) {
    const { file, scan } = segment;
    for (const { position, fromOffset: from, toOffset: to } of gapsOf(segment)) {
      const segmentBase = position === scan.sizeBytes ? from : log.segmentBaseOf(file);
      const loss = lossOf({ finding: "offset-gap", file, position, sizeBytes: 0 }, false);
      if (hasDirtyGaps(segment, isCleaned, side)) holes.push({ from, to, segmentBase, loss });
      else isAnyLeft ||= log.holeAt(from) === undefined;
    }
  }
  await log.splitAt(holes.map(({ from }) => from));
  addHoles(log, holes);
  if (isAnyLeft) log.cautions.push({ code: "gaps-not-filled" });
}
