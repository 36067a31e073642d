// The stages of one partition's repair, in the order of preference.

import { type FindingCode, type Observation, verdictFor } from "../check/observation.js";
import { METADATA_FILE } from "../check/side-file-rules.js";
import { INTERNAL_TOPICS, METADATA_TOPIC } from "../format/names.js";
import { encodePartitionMetadata } from "../format/text-files.js";
import { findCandidates, isBeyondDoubt, useCandidates } from "./candidates.js";
import { type CheckedPartition, Draft } from "./draft.js";
import { dropRecords } from "./drop-records.js";
import { restoreEpochs } from "./epochs.js";
import { type Changes, changesOf } from "./files.js";
import { layOut } from "./layout.js";
import { addEndHole, keepLogEnd, recordedLogEnd } from "./log-end.js";
import { restoreMarkers } from "./lost-markers.js";
import type { Piece, PieceReader } from "./pieces.js";
import { fillFromReplicas, type Replica } from "./replicas.js";
import { gatherParts } from "./rivals.js";
import { aboutFile, type Caution, type Choices, type Obstacle, type Step, stepOf, subjectOf } from "./steps.js";
import { type DamagedSpan, findHoles, isDamagedSpan } from "./survey.js";

/** The repair of one directory: a partition's, or a log directory's own files. */
export interface DirectoryRepair {
  steps: Step[];
  cautions: Caution[];
  obstacles: Obstacle[];
  changes: Changes;
  quarantine: Map<string, Piece[]>;
  /** How many batches the repaired log holds. */
  batches: number;
}

/** A broker heals these or lives with them, but they cost nothing to mend. */
const MENDED_WARNINGS: readonly FindingCode[] = [
  "bad-index",
  "missing-index",
  "bad-transaction-index",
  "bad-producer-snapshot",
  "bad-epoch-checkpoint",
];
/** Dealing the parts out to segments mends these. */
const MENDED_BY_LAYOUT: readonly FindingCode[] = ["offset-overflow", "offset-below-base", "segment-overlap"];

export function callsForRepair({ fact, severity }: Observation): boolean {
  return verdictFor(fact.code, severity) === "damaged" || MENDED_WARNINGS.includes(fact.code);
}

/** Sets every damaged span aside, and says what is lost where nothing took its place. */
function dropTheRest(draft: Draft, damage: readonly DamagedSpan[]): void {
  for (const { from, to, loss } of draft.holes) {
    const lostOffsets = { first: from, last: to === null ? null : to - 1n };
    if (!loss.isDamage) draft.cautions.push({ code: "gap-left", offsets: lostOffsets });
    else draft.steps.push(stepOf({ action: "drop", wouldHelp: loss.wouldHelp }, loss.subject, { lostOffsets }));
  }
  const treated = new Set(draft.steps.map(({ file, position }) => `${file} ${position}`));
  for (const span of damage) {
    draft.setAside(span.file, span);
    if (!treated.has(`${span.file} ${span.position}`))
      draft.steps.push(stepOf({ action: "drop", wouldHelp: null }, subjectOf(span)));
  }
}

function weighLoss(draft: Draft): void {
  const { facts, side } = draft.partition;
  const topic = facts.name?.topic ?? "";
  if ([...side.names].some((name) => name.endsWith(".log.swap"))) draft.cautions.push({ code: "pending-swap" });
  const losses = draft.steps.filter(
    ({ action, lostOffsets }) => lostOffsets !== null || action === "leave-transaction",
  );
  if (losses.length === 0) return;
  if (topic === METADATA_TOPIC && losses.some(({ action }) => action !== "choose")) draft.obstacles.add("metadata-gap");
  else if (!draft.choices.acceptLoss) draft.obstacles.add("needs-accept-loss");
  const isChosen = losses.every(({ action }) => action === "drop-records");
  draft.cautions.push({ code: isChosen ? "replicas-keep-records" : "followers-differ" });
  if (isChosen || topic === METADATA_TOPIC) return;
  if (INTERNAL_TOPICS.includes(topic)) draft.cautions.push({ code: "internal-topic-gap", topic });
  if (draft.isCompacted) draft.cautions.push({ code: "compacted-gap" });
}

/** Writes a topic id if the user has given one, and names the errors that no step answers. */
function answerTheRest(draft: Draft, changes: Changes): void {
  const { topicId, dropOffsets = [] } = draft.choices;
  const { observations, side } = draft.partition;
  const isDropped = (range: { first: bigint; last: bigint }): boolean =>
    dropOffsets.some(({ first, last }) => first <= range.first && last >= range.last);
  const blame = observations.find(({ file }) => file === METADATA_FILE);
  if (topicId !== undefined && (blame !== undefined || !side.names.has(METADATA_FILE))) {
    changes.set(METADATA_FILE, [{ bytes: encodePartitionMetadata(topicId) }]);
    const subject = blame === undefined ? aboutFile(METADATA_FILE) : subjectOf(blame);
    draft.steps.push(stepOf({ action: "write-topic-id", topicId }, subject));
  }
  for (const observation of observations) {
    const { fact, severity, file } = observation;
    const isMended =
      isDamagedSpan(observation) ||
      draft.answered.has(observation) ||
      (fact.code === "replay-failure" && (fact.followsLoss || fact.failingOffsets.every(isDropped))) ||
      [...MENDED_BY_LAYOUT, "offset-gap"].includes(fact.code) ||
      (!file?.endsWith(".log") && changes.has(file ?? ""));
    if (severity === "error" && !isMended) draft.steps.push(stepOf({ action: "leave" }, subjectOf(observation)));
  }
}

export async function planPartition(
  partition: CheckedPartition,
  replicas: readonly Replica[],
  choices: Choices,
  reader: PieceReader,
): Promise<DirectoryRepair> {
  const draft = new Draft(partition, choices, reader);
  const holes = findHoles(draft);
  await gatherParts(draft);
  const isEpochFileWrong = restoreEpochs(draft);
  draft.logEnd = recordedLogEnd(draft);
  const candidates = await findCandidates(draft, holes);
  useCandidates(draft, candidates.filter(isBeyondDoubt), "restore-header");
  addEndHole(draft);
  await fillFromReplicas(draft, replicas);
  for (const kind of ["restore-header", "fix-bit", "keep-undecided"] as const) useCandidates(draft, candidates, kind);
  const markers = await restoreMarkers(draft);

  // A gap that is legal as it stands is no reason to rewrite a log, unless something can be put back into it.
  const isWanted =
    partition.observations.some(callsForRepair) ||
    draft.steps.some(({ restoredOffsets }) => restoredOffsets !== null) ||
    (choices.dropOffsets ?? []).length > 0;
  let changes: Changes = new Map();
  if (isWanted) {
    draft.fill(markers.restored);
    dropTheRest(draft, partition.observations.filter(isDamagedSpan));
    draft.fill(markers.decided);
    await dropRecords(draft);
    changes = await changesOf(draft, await layOut(draft, await keepLogEnd(draft)), isEpochFileWrong);
  } else {
    draft.steps.length = 0;
    draft.obstacles.clear();
  }
  weighLoss(draft);
  answerTheRest(draft, changes);
  const { steps, cautions, quarantine } = draft;
  const batches = draft.parts.reduce((total, part) => total + part.batches, 0);
  return { steps, cautions, obstacles: [...draft.obstacles], changes, quarantine, batches };
}
