// The stages of one partition's repair, in the order of preference.

import { ascending, sum } from "../../base/collections.js";
import { greatestOf, MAX_INT64 } from "../../base/longs.js";
import type { Offsets } from "../../base/ranges.js";
import { touches } from "../../base/ranges.js";
import type { Observation } from "../../findings/observation.js";
import { traitsOf } from "../../findings/traits.js";
import { type DamagedSpan, isDamage, isDamagedSpan } from "../../findings/verdict.js";
import { INTERNAL_TOPICS, METADATA_TOPIC, offsetFileName } from "../../format/files/names.js";
import type { Storage } from "../../storage/storage.js";
import type { Coordinators } from "../transactions/coordinators.js";
import type { Account } from "./account/count.js";
import { countLoss, disagreementOf } from "./account/count.js";
import type { Ledger } from "./account/ledger.js";
import { ledgerOf } from "./account/ledger.js";
import { findCandidates, isCertainMatch, useCandidates } from "./candidates.js";
import type { Conflict } from "./conflicts.js";
import { gatherRanges, settleConflicts } from "./conflicts.js";
import { settleDoubts } from "./doubts.js";
import { dropRecords } from "./drop-records.js";
import { restoreEpochs } from "./epochs.js";
import type { FilePart, FilePartReader } from "./file-parts.js";
import { type Changes, changesOf } from "./files.js";
import { addGapHoles, addStartHole } from "./gaps.js";
import { findHoles } from "./holes.js";
import type { RepairInput } from "./input.js";
import type { NewSegment } from "./layout.js";
import { layOut } from "./layout.js";
import { addEndHole, keepLogEnd, recordedLogEnd } from "./log-end.js";
import type { Markers } from "./lost-markers.js";
import { restoreMarkers } from "./lost-markers.js";
import { mendMetadataLog } from "./metadata-log.js";
import type { Replica } from "./replica-pass.js";
import { fillFromReplicas } from "./replicas.js";
import { aboutFile, type Caution, type Choices, type Obstacle, type Step, stepOf, subjectOf } from "./steps.js";
import { weighTopicId, writeTopicId } from "./topic-id.js";
import type { Hole } from "./working-log.js";
import { offsetsOf, WorkingLog } from "./working-log.js";

/** The repair of one directory: a partition's, or a log directory's own files. */
export interface DirectoryRepair {
  steps: Step[];
  cautions: Caution[];
  obstacles: Obstacle[];
  changes: Changes;
  quarantine: Map<string, FilePart[]>;
  /** How many batches the repaired log holds. */
  batches: number;
  account: Account;
  /** What `account` was counted from, so that the written files can be counted too. Null if no file changes. */
  ledger: Ledger | null;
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
  const settled = log.testimony.overruled.toSorted((a, b) => ascending(a.first, b.first));
  const suspects = log.partition.segments.flatMap(({ scan }) => scan.unconfirmed.filter(({ isSuspect }) => isSuspect));
  for (const offsets of suspects.map(offsetsOf))
    if (!touches(settled, offsets) && !touches(log.confirmed, offsets))
      log.cautions.push({ code: "unconfirmed-batches", offsets });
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

/** Lists the errors that no step fixes. */
function answerTheRest(log: WorkingLog, changes: Changes): void {
  const { dropOffsets = [] } = log.choices;
  const { observations } = log.partition;
  const isDropped = (offsets: Offsets): boolean =>
    dropOffsets.some(({ first, last }) => first <= offsets.first && last >= offsets.last);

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

/** What a partition's repair may consult outside its own directory. */
export interface Sources {
  storage: Storage;
  reader: FilePartReader;
  replicas: readonly Replica[];
  coordinators(): Promise<Coordinators>;
}

/** Fills the holes in order of preference. */
async function fillHoles(
  log: WorkingLog,
  holes: ReadonlyMap<Observation, Hole>,
  found: readonly Conflict[],
  replicas: readonly Replica[],
): Promise<void> {
  const conflicts = await settleDoubts(log, replicas, found);
  log.logEnd = recordedLogEnd(log);
  const candidates = await findCandidates(log, holes);
  useCandidates(log, candidates.filter(isCertainMatch), "restore-header");
  addEndHole(log);
  addStartHole(log);
  if (replicas.length > 0) await addGapHoles(log);
  await fillFromReplicas(log, replicas);
  for (const kind of ["restore-header", "fix-bit", "keep-undecided"] as const) useCandidates(log, candidates, kind);
  await settleConflicts(log, conflicts);
}

/** A legal gap does not justify rewriting a log, unless something can be restored into it. */
function isWanted(log: WorkingLog): boolean {
  return (
    log.partition.observations.some(callsForRepair) ||
    log.steps.some(({ restoredOffsets, action }) => restoredOffsets !== null || action === "write-marker") ||
    (log.choices.dropOffsets ?? []).length > 0 ||
    log.forgetsProducers
  );
}

async function finishLog(log: WorkingLog, markers: Markers): Promise<NewSegment[]> {
  log.fill(markers.restored);
  dropTheRest(log, log.partition.observations.filter(isDamagedSpan));
  log.fill(markers.decided);
  await dropRecords(log);
  const emptyBase = await keepLogEnd(log);
  if (!log.forgetsProducers) return layOut(log, emptyBase);
  const logEndOffset = greatestOf([log.endOfRanges, log.lastBaseOffset], log.logEnd);
  log.steps.push(
    stepOf({ action: "forget-producers", logEndOffset }, aboutFile(offsetFileName(logEndOffset, ".snapshot"))),
  );
  return layOut(log, logEndOffset);
}

/** Counts the result, and blocks the repair if the count is not what the steps say. */
async function audit(
  log: WorkingLog,
  storage: Storage,
  changes: Changes,
  laidOut: readonly NewSegment[],
): Promise<Pick<DirectoryRepair, "account" | "ledger">> {
  const { partition, testimony, steps } = log;
  const sizes = new Map(partition.segments.map(({ file, scan }) => [file, scan.sizeBytes]));
  const segments = laidOut.map(({ baseOffset }) => {
    const file = offsetFileName(baseOffset, ".log");
    return {
      baseOffset,
      parts: changes.get(file) ?? log.partsOf(file, { position: 0, sizeBytes: sizes.get(file) ?? 0 }),
    };
  });
  const ledger = ledgerOf(partition, new Set(changes.keys()), testimony);
  const account = await countLoss(storage, ledger, segments);
  const offsets = disagreementOf(
    account,
    steps.flatMap(({ lostOffsets }) => lostOffsets ?? []),
  );
  if (offsets !== null && !log.obstacles.has("too-many-conflicts")) {
    log.obstacles.add("miscounted");
    log.cautions.push({
      code: "miscounted",
      offsets: { ...offsets, last: offsets.last === MAX_INT64 ? null : offsets.last },
    });
  }
  return { account, ledger };
}

export function noChanges(obstacles: Obstacle[] = []): DirectoryRepair {
  const counted = { account: { lostOffsets: [] }, ledger: null };
  return { steps: [], cautions: [], obstacles, changes: new Map(), quarantine: new Map(), batches: 0, ...counted };
}

export async function planPartition(
  partition: RepairInput,
  choices: Choices,
  sources: Sources,
): Promise<DirectoryRepair> {
  const log = new WorkingLog(partition, choices, sources.reader);
  const holes = findHoles(log);
  const conflicts = await gatherRanges(log);
  const isEpochFileWrong = restoreEpochs(log);
  weighTopicId(log);
  await fillHoles(log, holes, conflicts, sources.replicas);
  const snapshots = partition.facts.name?.topic === METADATA_TOPIC ? await mendMetadataLog(log) : [];
  const markers = await restoreMarkers(log, sources.coordinators);

  let repair = noChanges();
  if (isWanted(log)) {
    const segments = await finishLog(log, markers);
    const changes = new Map([...(await changesOf(log, segments, isEpochFileWrong)), ...snapshots]);
    repair = { ...repair, changes, ...(await audit(log, sources.storage, changes, segments)) };
  } else {
    log.steps.length = 0;
    log.obstacles.delete("needs-outcome");
  }
  weighLoss(log);
  writeTopicId(log, repair.changes);
  answerTheRest(log, repair.changes);
  const { steps, cautions, quarantine } = log;
  return {
    ...repair,
    steps,
    cautions,
    obstacles: [...log.obstacles],
    quarantine,
    batches: sum(log.ranges, (range) => range.batches),
  };
}
