// Leader epochs, which no CRC covers: those in batches, and the checkpoint that lists them.
import { LEADER_EPOCH_AT } from "../../assembly/layout.js";
import type { Observation } from "../check/observation.js";
import { ByteWriter } from "../format/byte-writer.js";
import { encodeCheckpoint } from "../format/checkpoint.js";
import type { Span } from "../scan/summary.js";
import { type Draft, rangeOf } from "./draft.js";
import { indexFrom, type Part } from "./parts.js";
import { overwritePieces } from "./pieces.js";
import { stepOf, subjectOf } from "./steps.js";

type Neighbours = { before: Part | undefined; after: Part | undefined };

const epochOf = (part: Part | undefined): number | null => (part?.magic === 2 ? part.leaderEpoch : null);

export function liesBetween(epoch: number, { before, after }: Neighbours): boolean {
  return epoch >= (epochOf(before) ?? -1) && epoch <= (epochOf(after) ?? epoch);
}

/** The epoch of a batch, by its neighbours, the checkpoint, or else its own header if that is in order. */
export function provenEpoch(draft: Draft, around: Neighbours, offset: bigint, stored: number | null): number | null {
  const before = epochOf(around.before);
  if (before !== null && before === epochOf(around.after)) return before;
  return [draft.epochAt(offset), stored].find((epoch) => epoch !== null && liesBetween(epoch, around)) ?? null;
}

function restoreEpoch(draft: Draft, observation: Observation, lastOffset: bigint): boolean {
  const at = indexFrom(draft.parts, lastOffset);
  const [before, part, after] = [draft.parts[at - 1], draft.parts[at], draft.parts[at + 1]];
  // Damage does not give several batches one wrong epoch.
  if (part?.batches !== 1 || part.sizeBytes !== observation.sizeBytes) return false;
  const leaderEpoch = provenEpoch(draft, { before, after }, lastOffset, null);
  if (leaderEpoch === null || leaderEpoch === part.leaderEpoch) return false;
  const pieces = overwritePieces(part.pieces, LEADER_EPOCH_AT, new ByteWriter().int32(leaderEpoch).written());
  draft.parts[at] = { ...part, leaderEpoch, pieces };
  draft.setAside(observation.file, observation as Span);
  draft.steps.push(
    stepOf({ action: "restore-header", fields: ["leader epoch"] }, subjectOf(observation), {
      restoredOffsets: rangeOf(part),
    }),
  );
  return true;
}

/** Restores the epochs of single batches. Returns whether many batches contradict the checkpoint instead. */
export function restoreEpochs(draft: Draft): boolean {
  let isCheckpointWrong = false;
  for (const observation of draft.partition.observations) {
    const { fact, severity } = observation;
    if (severity !== "error" || (fact.code !== "leader-epoch-falls" && fact.code !== "epoch-mismatch")) continue;
    const isRestored = restoreEpoch(draft, observation, fact.lastOffset);
    isCheckpointWrong ||= !isRestored && fact.code === "epoch-mismatch";
    if (isRestored || fact.code === "epoch-mismatch") draft.answered.add(observation);
  }
  if (isCheckpointWrong) draft.epochs = [];
  return isCheckpointWrong;
}

/** As a broker's recovery would write it. A legacy batch clears what came before. */
export function epochCheckpointOf(parts: readonly Part[]): Uint8Array {
  let [lines, latest]: [string[], number] = [[], -1];
  for (const { magic, leaderEpoch, firstOffset } of parts) {
    if (magic < 2) [lines, latest] = [[], -1];
    else if (leaderEpoch > latest) lines.push(`${leaderEpoch} ${firstOffset}`);
    latest = Math.max(latest, leaderEpoch);
  }
  return encodeCheckpoint(lines);
}
