import { type FindingCode, type Observation, observe, verdictFor } from "../../findings/observation.js";
import { isSegmentName, OFFSETS_TOPIC } from "../../format/files/names.js";
import { kindByName } from "../../format/files/sniff.js";
import type { Target } from "../../log/discover.js";
import { type Listing, listTarget, type SegmentFile } from "../../log/partition.js";
import type { PartitionFacts, PartitionPlace } from "../../log/partition-facts.js";
import type { ScanOutcome } from "../../scan/scan-file.js";
import type { MetadataIndex } from "../../state/cluster-topics.js";
import { type ReplayContext, replayShard } from "../../state/replay-log.js";
import { failureOf } from "../../storage/storage.js";
import { observeDirectory } from "./rules/directory.js";
import { observeFailure } from "./rules/segments.js";
import { readSideFiles } from "./side-files.js";

export interface CheckContext extends ReplayContext {
  deep: boolean;
  metadata: MetadataIndex;
  scan(segment: SegmentFile, isRepeat: boolean): Promise<ScanOutcome>;
}

const MAX_READINGS = 4;
/** The scan reads damage twice by itself, except for these fields, where it is the neighbours that disagree. */
const READ_ONCE: readonly FindingCode[] = [
  "bad-base-offset",
  "offset-regression",
  "offset-overflow",
  "offset-below-base",
  "segment-overlap",
  "leader-epoch-falls",
  "bad-index",
  "epoch-mismatch",
  "log-too-short",
];

/** These warnings describe a live log, and move with it. */
const PASSING: readonly FindingCode[] = ["torn-tail", "preallocated-tail", "open-transaction"];

const keyOf = ({ fact, file, position }: Observation): string => `${fact.code} ${file} ${position}`;
const versionOf = ({ file, endOffset, status }: SegmentFile): string =>
  `${file} ${endOffset} ${status?.identity} ${status?.stamp}`;

/** Whether a broker that changed the files meanwhile could have caused it. */
function needsConfirming({ fact, severity }: Observation): boolean {
  const isSuspicion =
    severity === "warning" && verdictFor(fact.code, severity) === "healthy" && !PASSING.includes(fact.code);
  return (
    isSuspicion ||
    verdictFor(fact.code, severity) === "damaged" ||
    fact.code === "nothing-to-check" ||
    fact.code === "file-vanished"
  );
}

function observeNames({ names, segments }: Listing, target: Target, isWholeCopy: boolean): Observation[] {
  if (target.file !== null) return [];
  const strays = [...names].filter((name) => name.endsWith(".log") && !isSegmentName(name)).sort();
  const empty = segments.length === 0 ? [observe({ code: "nothing-to-check", topics: [] }, "warning")] : [];
  return [
    ...empty,
    ...strays.map((file) =>
      observe({ code: "stray-log-file" }, isWholeCopy && !/^\d+\.log$/.test(file) ? "error" : "warning", { file }),
    ),
  ];
}

export interface Judgement {
  facts: PartitionFacts;
  observations: Observation[];
}

interface Reading extends Judgement {
  canRepeat: boolean;
}

async function readTarget(
  context: CheckContext,
  target: Target,
  scans: Map<string, ScanOutcome>,
  isRepeat: boolean,
): Promise<Reading> {
  const evidence = await context.logDirectories.evidenceFor(target, isRepeat);
  const topic = (await context.metadata.topicsFor(target))?.get(target.name?.topic ?? "") ?? null;
  const place: PartitionPlace = { name: target.name, isLoneFile: target.file !== null, ...evidence };
  const unread = (observation: Observation): Reading => ({
    facts: { ...place, segments: [] },
    observations: [observation],
    canRepeat: false,
  });
  const kind = kindByName(target.file ?? "");
  if (kind !== null) return unread(observe({ code: "not-a-segment", kind }, "warning", { file: target.file }));
  let listing: Listing;
  try {
    listing = listTarget(context.tree, target);
  } catch (error) {
    const failure = failureOf(error);
    return unread(
      failure.errorCode === "ENOENT" ? observe({ code: "file-vanished" }, "info") : observeFailure(null, failure),
    );
  }

  const segments = await Promise.all(
    listing.segments.map(async (segment) => {
      // Opening a pipe that merely lies in a directory could wait for ever.
      const isPipe = segment.status?.kind === "stream" && !place.isLoneFile;
      const outcome = isPipe
        ? { failure: { errorCode: null, reason: "It is not a regular file." } }
        : (scans.get(versionOf(segment)) ?? (await context.scan(segment, isRepeat)));
      scans.set(versionOf(segment), outcome);
      return { ...segment, ...outcome };
    }),
  );
  const { side, failures = [] } =
    target.directory === null || place.isLoneFile
      ? {}
      : await readSideFiles(context.tree, target.directory, listing.names, { ...evidence, topic }, (file) =>
          context.scan(file, true),
        );
  const { facts, observations } = observeDirectory({ ...place, segments, side });
  observations.push(...failures, ...observeNames(listing, target, evidence.isWholeCopy));
  if (context.deep && side !== undefined && target.name?.topic === OFFSETS_TOPIC && target.name.state === null)
    observations.push(...(await replayShard(context, target)).failures);
  const readOnce = new Set(
    observations
      .filter(({ fact }) => READ_ONCE.includes(fact.code))
      .map(({ file }) => file?.replace(/\.\w+$/, ".log") ?? null),
  );
  for (const segment of listing.segments) if (readOnce.has(segment.file)) scans.delete(versionOf(segment));
  return { facts, observations, canRepeat: listing.segments.every(({ status }) => status?.kind !== "stream") };
}

/**
 * Checks one partition or file. Beside a live broker files roll, shrink and are replaced, so an error counts only
 * when two readings in a row agree on it. A second reading scans again only what has changed or was read once.
 */
export async function checkTarget(context: CheckContext, target: Target): Promise<Judgement> {
  const scans = new Map<string, ScanOutcome>();
  let earlier = new Set<string>();
  for (let count = 1; ; count++) {
    const { facts, observations: found, canRepeat } = await readTarget(context, target, scans, count > 1);
    // What is still listed, and still cannot be opened, has not vanished: it is a link to nothing.
    const observations = found.map((observation) => {
      const isDangling =
        observation.fact.code === "file-vanished" && observation.file !== null && earlier.has(keyOf(observation));
      return isDangling ? observeFailure(observation.file, { errorCode: "ENOENT", reason: "" }) : observation;
    });
    const isSettled = (observation: Observation): boolean =>
      !needsConfirming(observation) || earlier.has(keyOf(observation));
    if (!canRepeat || observations.every(isSettled)) return { facts, observations };
    if (count === MAX_READINGS) {
      const changed = observe({ code: "changed-during-scan" }, "warning");
      return { facts, observations: [...observations.filter(isSettled), changed] };
    }
    earlier = new Set(found.map(keyOf));
  }
}
