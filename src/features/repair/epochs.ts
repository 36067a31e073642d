// Leader epochs, which no CRC covers: those in batches, and the checkpoint that lists them.

import { LEADER_EPOCH_AT } from "../../../assembly/kafka-format.js";
import { ByteWriter } from "../../base/byte-writer.js";
import type { Span } from "../../base/span.js";
import type { Observation } from "../../findings/observation.js";
import type { EpochEntry } from "../../format/files/checkpoint.js";
import { areInOrder, encodeCheckpoint, parseEpochCheckpoint } from "../../format/files/checkpoint.js";
import { EPOCH_FILE, METADATA_TOPIC } from "../../format/files/names.js";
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

/** The entries for offsets below the first local segment. A broker deletes the remote segments that they omit. */
function remoteEntriesOf(log: WorkingLog): EpochEntry[] {
  const { side, segments, remoteHistory, observations } = log.partition;
  const localStart = segments[0]?.baseOffset ?? 0n;
  const parsed = parseEpochCheckpoint(side.contents.get(EPOCH_FILE) ?? new Uint8Array(0));
  const isOwnWrong = observations.some(({ fact }) => fact.code === "unserved-remote-offsets");
  const firstEpoch = epochOf(log.ranges[0]) ?? Number.POSITIVE_INFINITY;
  // Where the remote segments stop short of the local ones, the epoch must not have changed in between.
  const isJoined =
    remoteHistory && (remoteHistory.endOffset >= localStart || remoteHistory.entries.at(-1)?.epoch === firstEpoch);
  for (const entries of [Array.isArray(parsed) && !isOwnWrong ? parsed : [], isJoined ? remoteHistory.entries : []]) {
    const below = entries.filter(({ startOffset }) => startOffset < localStart);
    if (below.length > 0 && areInOrder(below) && below.every(({ epoch }) => epoch <= firstEpoch)) return below;
  }
  // Only a log directory's checkpoint could show that a partition which the bucket lacks is not tiered.
  const mayBeTiered = remoteHistory !== undefined && !side.isWholeCopy && localStart > 0n;
  if (isOwnWrong || mayBeTiered || (side.logStartOffset !== null && side.logStartOffset < localStart))
    log.obstacles.add("tiered-epochs");
  else if (side.logStartOffset === null && localStart > 0n && log.partition.facts.name?.topic !== METADATA_TOPIC)
    log.cautions.push({ code: "may-be-tiered" });
  return [];
}

/** The checkpoint that a broker's recovery would write. A legacy batch clears all earlier entries. */
export function epochCheckpointOf(log: WorkingLog): Uint8Array {
  let entries = remoteEntriesOf(log);
  for (const { magic, leaderEpoch: epoch, firstOffset: startOffset } of log.ranges) {
    if (magic < 2) entries = [];
    else if (epoch > (entries.at(-1)?.epoch ?? -1)) entries.push({ epoch, startOffset });
  }
  return encodeCheckpoint(entries.map(({ epoch, startOffset }) => `${epoch} ${startOffset}`));
}
