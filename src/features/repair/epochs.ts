// Leader epochs, which no CRC covers: those in batches, and the checkpoint that lists them.

import { LEADER_EPOCH_AT } from "../../../assembly/kafka-format.js";
import { ByteWriter } from "../../base/byte-writer.js";
import type { Span } from "../../base/span.js";
import type { Observation } from "../../findings/observation.js";
import { encodeCheckpoint } from "../../format/files/checkpoint.js";
import { type BatchRange, indexFrom } from "./batch-ranges.js";
import { overwriteParts } from "./file-parts.js";
import { stepOf, subjectOf } from "./steps.js";
import { offsetsOf, type WorkingLog } from "./working-log.js";

type Neighbours = { before: BatchRange | undefined; after: BatchRange | undefined };

const epochOf = (range: BatchRange | undefined): number | null => (range?.magic === 2 ? range.leaderEpoch : null);

export function liesBetween(epoch: number, { before, after }: Neighbours): boolean {
  return epoch >= (epochOf(before) ?? -1) && epoch <= (epochOf(after) ?? epoch);
}

/** A batch's epoch, taken from its neighbours, the checkpoint, or else its own header if that is in order. */
export function provenEpoch(log: WorkingLog, around: Neighbours, offset: bigint, stored: number | null): number | null {
  const before = epochOf(around.before);
  if (before !== null && before === epochOf(around.after)) return before;
  return [log.epochAt(offset), stored].find((epoch) => epoch !== null && liesBetween(epoch, around)) ?? null;
}

function restoreEpoch(log: WorkingLog, observation: Observation, lastOffset: bigint): boolean {
  const at = indexFrom(log.ranges, lastOffset);
  const [before, range, after] = [log.ranges[at - 1], log.ranges[at], log.ranges[at + 1]];
  // Damage would not give several batches the same wrong epoch.
  if (range?.batches !== 1 || range.sizeBytes !== observation.sizeBytes) return false;
  const leaderEpoch = provenEpoch(log, { before, after }, lastOffset, null);
  if (leaderEpoch === null || leaderEpoch === range.leaderEpoch) return false;
  const parts = overwriteParts(range.parts, LEADER_EPOCH_AT, new ByteWriter().int32(leaderEpoch).written());
  log.ranges[at] = { ...range, leaderEpoch, parts };
  log.setAside(observation.file, observation as Span);
  log.steps.push(
    stepOf({ action: "restore-header", fields: ["leader epoch"] }, subjectOf(observation), {
      restoredOffsets: offsetsOf(range),
    }),
  );
  return true;
}

/** Restores the epochs of single batches. Returns whether many batches contradict the checkpoint instead. */
export function restoreEpochs(log: WorkingLog): boolean {
  let isCheckpointWrong = false;
  for (const observation of log.partition.observations) {
    const { fact, severity } = observation;
    if (severity !== "error" || (fact.code !== "leader-epoch-falls" && fact.code !== "epoch-mismatch")) continue;
    const isRestored = restoreEpoch(log, observation, fact.lastOffset);
    isCheckpointWrong ||= !isRestored && fact.code === "epoch-mismatch";
    if (isRestored || fact.code === "epoch-mismatch") log.answered.add(observation);
  }
  if (isCheckpointWrong) log.epochs = [];
  return isCheckpointWrong;
}

/** The checkpoint that a broker's recovery would write. A legacy batch clears all earlier entries. */
export function epochCheckpointOf(ranges: readonly BatchRange[]): Uint8Array {
  let [lines, latest]: [string[], number] = [[], -1];
  for (const { magic, leaderEpoch, firstOffset } of ranges) {
    if (magic < 2) [lines, latest] = [[], -1];
    else if (leaderEpoch > latest) lines.push(`${leaderEpoch} ${firstOffset}`);
    latest = Math.max(latest, leaderEpoch);
  }
  return encodeCheckpoint(lines);
}
