// The stages of one partition's repair, in the order of preference.

import type { Offsets } from "../../base/ranges.js";
import type { Observation } from "../../findings/observation.js";
import { traitsOf } from "../../findings/traits.js";
import { type DamagedSpan, isDamage, isDamagedSpan } from "../../findings/verdict.js";
import { INTERNAL_TOPICS, METADATA_FILE, METADATA_TOPIC } from "../../format/files/names.js";
import { encodePartitionMetadata } from "../../format/files/text-files.js";
import { findCandidates, isCertainMatch, useCandidates } from "./candidates.js";
import { gatherRanges } from "./conflicts.js";
import { dropRecords } from "./drop-records.js";
import { restoreEpochs } from "./epochs.js";
import type { FilePart, FilePartReader } from "./file-parts.js";
import { type Changes, changesOf } from "./files.js";
import { findHoles } from "./holes.js";
import { layOut } from "./layout.js";
import { addEndHole, keepLogEnd, recordedLogEnd } from "./log-end.js";
import { restoreMarkers } from "./lost-markers.js";
import { fillFromReplicas, type Replica } from "./replicas.js";
import { aboutFile, type Caution, type Choices, type Obstacle, type Step, stepOf, subjectOf } from "./steps.js";
import { type RepairInput, WorkingLog } from "./working-log.js";

/** The repair of one directory: a partition's, or a log directory's own files. */
export interface DirectoryRepair {
  steps: Step[];
  cautions: Caution[];
  obstacles: Obstacle[];
  changes: Changes;
  quarantine: Map<string, FilePart[]>;
  /** How many batches the repaired log holds. */
  batches: number;
}

export function callsForRepair(observation: Observation): boolean {
  return isDamage(observation) || traitsOf(observation).repair === "rebuild";
}

/** Quarantines every damaged span, and records the loss wherever nothing replaced it. */
function dropTheRest(log: WorkingLog, damage: readonly DamagedSpan[]): void {
  for (const { from, to, loss } of log.holes) {
    const lostOffsets = { first: from, last: to === null ? null : to - 1n };
    if (!loss.isDamage) log.cautions.push({ code: "gap-left", offsets: lostOffsets });
    else log.steps.push(stepOf({ action: "drop", wouldHelp: loss.wouldHelp }, loss.subject, { lostOffsets }));
  }
  const treated = new Set(log.steps.map(({ file, position }) => `${file} ${position}`));
  for (const span of damage) {
    log.setAside(span.file, span);
    if (!treated.has(`${span.file} ${span.position}`))
      log.steps.push(stepOf({ action: "drop", wouldHelp: null }, subjectOf(span)));
  }
}

function weighLoss(log: WorkingLog): void {
  const { facts, side } = log.partition;
  const topic = facts.name?.topic ?? "";
  if ([...side.names].some((name) => name.endsWith(".log.swap"))) log.cautions.push({ code: "pending-swap" });
  const losses = log.steps.filter(({ action, lostOffsets }) => lostOffsets !== null || action === "leave-transaction");
  if (losses.length === 0) return;
  if (topic === METADATA_TOPIC && losses.some(({ action }) => action !== "choose")) log.obstacles.add("metadata-gap");
  else if (!log.choices.acceptLoss) log.obstacles.add("needs-accept-loss");
  const isChosen = losses.every(({ action }) => action === "drop-records");
  log.cautions.push({ code: isChosen ? "replicas-keep-records" : "followers-differ" });
  if (isChosen || topic === METADATA_TOPIC) return;
  if (INTERNAL_TOPICS.includes(topic)) log.cautions.push({ code: "internal-topic-gap", topic });
  if (log.isCompacted) log.cautions.push({ code: "compacted-gap" });
}

/** Writes a topic id if the user has given one, and lists the errors that no step fixes. */
function answerTheRest(log: WorkingLog, changes: Changes): void {
  const { topicId, dropOffsets = [] } = log.choices;
  const { observations, side } = log.partition;
  const isDropped = (offsets: Offsets): boolean =>
    dropOffsets.some(({ first, last }) => first <= offsets.first && last >= offsets.last);
  const blame = observations.find(({ file }) => file === METADATA_FILE);
  if (topicId !== undefined && (blame !== undefined || !side.names.has(METADATA_FILE))) {
    changes.set(METADATA_FILE, [{ bytes: encodePartitionMetadata(topicId) }]);
    const subject = blame === undefined ? aboutFile(METADATA_FILE) : subjectOf(blame);
    log.steps.push(stepOf({ action: "write-topic-id", topicId }, subject));
  }
  for (const observation of observations) {
    const { fact, severity, file } = observation;
    const isRepaired =
      isDamagedSpan(observation) ||
      log.answered.has(observation) ||
      (fact.code === "replay-failure" && (fact.followsLoss || fact.failingOffsets.every(isDropped))) ||
      ["regroup", "fill"].includes(traitsOf(observation).repair) ||
      (!file?.endsWith(".log") && changes.has(file ?? ""));
    if (severity === "error" && !isRepaired) log.steps.push(stepOf({ action: "leave" }, subjectOf(observation)));
  }
}

export async function planPartition(
  partition: RepairInput,
  replicas: readonly Replica[],
  choices: Choices,
  reader: FilePartReader,
): Promise<DirectoryRepair> {
  const log = new WorkingLog(partition, choices, reader);
  const holes = findHoles(log);
  await gatherRanges(log);
  const isEpochFileWrong = restoreEpochs(log);
  log.logEnd = recordedLogEnd(log);
  const candidates = await findCandidates(log, holes);
  useCandidates(log, candidates.filter(isCertainMatch), "restore-header");
  addEndHole(log);
  await fillFromReplicas(log, replicas);
  for (const kind of ["restore-header", "fix-bit", "keep-undecided"] as const) useCandidates(log, candidates, kind);
  const markers = await restoreMarkers(log);

  // A legal gap does not justify rewriting a log, unless something can be restored into it.
  const isWanted =
    partition.observations.some(callsForRepair) ||
    log.steps.some(({ restoredOffsets }) => restoredOffsets !== null) ||
    (choices.dropOffsets ?? []).length > 0;
  let changes: Changes = new Map();
  if (isWanted) {
    log.fill(markers.restored);
    dropTheRest(log, partition.observations.filter(isDamagedSpan));
    log.fill(markers.decided);
    await dropRecords(log);
    changes = await changesOf(log, await layOut(log, await keepLogEnd(log)), isEpochFileWrong);
  } else {
    log.steps.length = 0;
    log.obstacles.clear();
  }
  weighLoss(log);
  answerTheRest(log, changes);
  const { steps, cautions, quarantine } = log;
  const batches = log.ranges.reduce((total, range) => total + range.batches, 0);
  return { steps, cautions, obstacles: [...log.obstacles], changes, quarantine, batches };
}
