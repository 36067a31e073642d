// The stages of one partition's repair, in the order of preference.
import { type FindingCode, type Observation, verdictFor } from "../check/observation.js";
import { METADATA_FILE } from "../check/side-file-rules.js";
import { INTERNAL_TOPICS, METADATA_TOPIC } from "../format/names.js";
import { encodePartitionMetadata } from "../format/text-files.js";
import { endOf } from "../scan/summary.js";
import { type CheckedPartition, Draft, type Hole, rangeOf } from "./draft.js";
import { dropRecords } from "./drop-records.js";
import { restoreEpochs } from "./epochs.js";
import { type Changes, changesOf } from "./files.js";
import { layOut } from "./layout.js";
import { addEndHole, keepLogEnd, recordedLogEnd } from "./log-end.js";
import { restoreMarkers } from "./lost-markers.js";
import { type Mended, mendSpan } from "./mend.js";
import { indexFrom } from "./parts.js";
import type { Piece, PieceReader } from "./pieces.js";
import { fillFromReplica, type Replica } from "./replicas.js";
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

type Candidate = Mended & { hole: Hole };

async function findCandidates(draft: Draft, holes: Map<Observation, Hole>): Promise<Candidate[]> {
  const rivals = new Map(draft.partition.segments.map(({ file, scan }) => [file, scan.rivals]));
  const candidates: Candidate[] = [];
  for (const [damage, hole] of holes) {
    if (!isDamagedSpan(damage)) continue;
    // Valid batches with offsets of their own are never renumbered.
    if (rivals.get(damage.file)?.some((span) => span.position < endOf(damage) && endOf(span) > damage.position))
      continue;
    for (const mended of await mendSpan(draft, damage, hole)) candidates.push({ ...mended, hole });
  }
  return candidates;
}

/** Uses the candidates of one kind whose offsets are still free. */
function useCandidates(draft: Draft, candidates: readonly Candidate[], kind: Mended["action"]["action"]): void {
  const usable = candidates.filter(({ action, part }) => {
    const next = draft.parts[indexFrom(draft.parts, part.firstOffset)];
    return action.action === kind && (next === undefined || next.firstOffset > part.lastOffset);
  });
  const isAllowed = kind === "restore-header" || draft.choices[kind === "fix-bit" ? "fixBits" : "keepUndecided"];
  for (const { part, action, hole } of usable) {
    if (isAllowed) draft.steps.push(stepOf(action, hole.loss.subject, { restoredOffsets: rangeOf(part) }));
    else hole.loss.wouldHelp = kind === "fix-bit" ? "fix-bits" : "keep-undecided";
  }
  if (isAllowed) draft.fill(usable.map(({ part }) => part));
}

/** Sets every damaged span aside, and says what is lost where nothing took its place. */
function dropTheRest(draft: Draft, damage: readonly DamagedSpan[]): void {
  for (const { from, to, loss } of draft.holes.filter((hole) => hole.loss.isDamage)) {
    const lostOffsets = { first: from, last: to === null ? null : to - 1n };
    draft.steps.push(stepOf({ action: "drop", wouldHelp: loss.wouldHelp }, loss.subject, { lostOffsets }));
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
  draft.cautions.push({ code: "followers-differ" });
  if (losses.every(({ action }) => action === "drop-records") || topic === METADATA_TOPIC) return;
  if (INTERNAL_TOPICS.includes(topic)) draft.cautions.push({ code: "internal-topic-gap", topic });
  if (draft.isCompacted) draft.cautions.push({ code: "compacted-gap" });
}

/** Writes a topic id if the user has given one, and names the errors that no step answers. */
function answerTheRest(draft: Draft, changes: Changes): void {
  const { topicId } = draft.choices;
  const { observations, side } = draft.partition;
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
  const logEnd = recordedLogEnd(draft);
  const candidates = await findCandidates(draft, holes);
  useCandidates(draft, candidates, "restore-header");
  addEndHole(draft, logEnd);
  const thinned: Hole[] = [];
  for (const replica of replicas) thinned.push(...(await fillFromReplica(draft, replica)));
  useCandidates(draft, candidates, "fix-bit");
  useCandidates(draft, candidates, "keep-undecided");

  const damage = partition.observations.filter(isDamagedSpan);
  const isTouched = draft.steps.length > 0 || partition.observations.some(callsForRepair);
  // A gap that is legal as it stands is no reason to rewrite a log.
  const markers = isTouched ? await restoreMarkers(draft, [...draft.holes, ...thinned]) : [];
  const decided = new Set(
    draft.steps.flatMap((step) => (step.action === "write-marker" && step.isDecision ? step.offset : [])),
  );
  draft.fill(markers.filter(({ firstOffset }) => !decided.has(firstOffset)));
  dropTheRest(draft, damage);
  draft.fill(markers.filter(({ firstOffset }) => decided.has(firstOffset)));
  await dropRecords(draft);

  let changes: Changes = new Map();
  if (isTouched || draft.steps.length > 0) {
    const segments = await layOut(draft, await keepLogEnd(draft, logEnd));
    changes = await changesOf(draft, segments, isEpochFileWrong);
  }
  weighLoss(draft);
  answerTheRest(draft, changes);
  const { steps, cautions, quarantine } = draft;
  const batches = draft.parts.reduce((total, part) => total + part.batches, 0);
  return { steps, cautions, obstacles: [...draft.obstacles], changes, quarantine, batches };
}
