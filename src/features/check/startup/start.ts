// Follows a node's start, in Kafka's order: its identity, the metadata log and the quorum, its log directories' own
// files, the recovery of each log, and the partitions that it sets aside or creates.

import { greatestOf, leastOf } from "../../../base/longs.js";
import type { Observation } from "../../../findings/observation.js";
import { isDamage, isUnread, verdictOf } from "../../../findings/verdict.js";
import { baseOffsetInName, offsetFileName } from "../../../format/files/names.js";
import type { LogDirectory } from "../../../log/log-directory.js";
import { RECOVERY_POINT } from "../../../log/log-evidence.js";
import type { Partition } from "../../../log/partition.js";
import { OLDEST_METADATA_VERSION } from "../../../state/metadata/features.js";
import { ClusterImage, METADATA_VERSION } from "../../../state/metadata/image.js";
import { type ReplayedMetadata, readMetadataLog } from "../../../state/metadata/read-log.js";
import { nullIfUnreadable } from "../../../storage/failures.js";
import { type CheckedPartition, lastOffsetOf } from "../result.js";
import { effectOf } from "./effects.js";
import { metadataDirectoryOf, observeIdentity } from "./identity.js";
import { observeMissingPartitions, observeUnrecorded } from "./missing-partitions.js";
import { placeInQuorum, type QuorumPlace } from "./quorum.js";
import {
  absentDirectories,
  observeDirectoryId,
  observeFuture,
  othersWith,
  type StartMetadata,
  withStrayRules,
} from "./replicas.js";
import { type Caveat, isLoss, type Start, type StartStep } from "./result.js";
import type { Survey, SurveyedDirectory } from "./survey.js";

/** What the check has found so far. The start adds to the partitions' observations. */
export interface Checked {
  partitions: ReadonlyMap<Partition, CheckedPartition>;
  logDirectories: ReadonlyMap<LogDirectory, Observation[]>;
  unread: readonly Observation[];
  /** Every node that was given. */
  surveys: readonly Survey[];
}

export interface Judgement {
  start: Start;
  /** About the node as a whole. */
  observations: Observation[];
  /** The step that each observation causes, if any. */
  steps: ReadonlyMap<Observation, StartStep>;
}

/** Recovery cuts the metadata log at its first damage, but never below the snapshot. */
async function afterRecovery(
  { metadataLog, metadata }: Survey,
  known: readonly Observation[],
): Promise<ReplayedMetadata | null> {
  const cuts = known.flatMap(({ deletedAtStart }) => deletedAtStart?.clean?.firstOffset ?? []);
  if (metadataLog === null || metadata === null || cuts.length === 0) return metadata;
  const end = greatestOf([leastOf(cuts, metadata.log.logEndOffset)], metadata.log.snapshot?.endOffset ?? 0n);
  return readMetadataLog(metadataLog, { asOf: { offset: end - 1n } }).catch(nullIfUnreadable);
}

function amend(checked: CheckedPartition, observations: Observation[]): void {
  [checked.observations, checked.verdict] = [observations, verdictOf(observations)];
}

/** Below its recovery point a log was flushed. Only in a copy, which a config rules out, can it be shorter with no loss. */
function onOwnDisk(observation: Observation): Observation {
  const { fact } = observation;
  return fact.code === "log-too-short" && fact.source === RECOVERY_POINT
    ? { ...observation, severity: "error" }
    : observation;
}

function outcomeOf(steps: readonly StartStep[], caveats: readonly Caveat[]): Start["outcome"] {
  const has = (...effects: string[]): boolean => steps.some(({ effect }) => effects.includes(effect));
  if (has("exits")) return "refuses";
  if (has("fails-directory", "fails-partition")) return "partly-offline";
  if (steps.some(isLoss)) return "deletes";
  const unsettling: readonly Caveat[] = [
    "zookeeper",
    "no-metadata-log",
    "missing-directories",
    "unread",
    "metadata-behind",
    "new-directory",
  ];
  return has("unknown") || caveats.some((caveat) => unsettling.includes(caveat)) ? "unknown" : "starts";
}

class StartModel {
  private readonly steps = new Map<Observation, StartStep>();
  private readonly own: Observation[] = [];
  private readonly failed = new Set<SurveyedDirectory>();
  private readonly loaded: SurveyedDirectory[];
  private hasUnread = false;
  /** Set once there is a sign that the metadata log is behind the other files. */
  private isBehind = false;
  private lacksDirectory = false;

  constructor(
    private readonly survey: Survey,
    private readonly checked: Checked,
  ) {
    this.loaded = survey.directories.filter(({ isLoaded }) => isLoaded);
  }

  async run(): Promise<Judgement> {
    const { survey } = this;
    this.meetOwn(await observeIdentity(survey, this.checked.surveys));
    const { replayed, quorum, metadata } = await this.loadMetadata();
    for (const directory of survey.directories) this.loadDirectory(directory);
    for (const directory of this.loaded) await this.loadPartitions(directory, metadata);
    if (metadata !== null) this.meetOwn(await observeMissingPartitions(survey, metadata));

    const hasNoMetadata =
      !quorum.isOnlyVoter && (replayed ? replayed.log.logEndOffset === 0n : Boolean(survey.config?.metadataLogDir));
    if (hasNoMetadata && survey.config !== null) this.meetOwn(await observeUnrecorded(survey));
    this.isBehind ||= hasNoMetadata && this.loaded.some(({ replicas }) => replicas.length > 0);

    const steps = [...this.steps.values()];
    // With no log directory left, a broker stops.
    if (this.loaded.every((directory) => this.failed.has(directory)))
      for (const step of steps) if (step.effect === "fails-directory") step.effect = "exits";
    const caveats = this.caveatsOf(replayed, quorum, hasNoMetadata);
    const isClean = this.loaded.every((directory) => directory.isClean || directory.replicas.length === 0);
    const metadataOffset = replayed?.log.logEndOffset ? replayed.log.logEndOffset - 1n : null;
    const start = { outcome: outcomeOf(steps, caveats), isClean, metadataOffset, steps, caveats };
    return { start, observations: this.own, steps: this.steps };
  }

  private meetOwn(observations: readonly Observation[]): void {
    for (const observation of observations) {
      const { fact } = observation;
      this.own.push(observation);
      this.meet([observation], undefined, {
        otherReplicas: fact.code === "missing-partition" ? [...fact.otherReplicas] : [],
      });
    }
  }

  /** Notes what the start does about each observation. A node cannot do without its metadata log's directory. */
  private meet(
    observations: readonly Observation[],
    directory: SurveyedDirectory | undefined,
    place: { path?: string; otherReplicas?: number[]; isMetadata?: boolean },
  ): void {
    const { path, otherReplicas = [], isMetadata = false } = place;
    const isVital = directory !== undefined && directory === metadataDirectoryOf(this.survey);
    for (const observation of observations) {
      this.hasUnread ||= isUnread(observation);
      const { fact } = observation;
      const isGone = (id: string | null): boolean =>
        id !== null && !this.survey.directories.some(({ meta }) => meta?.directoryId === id);
      this.lacksDirectory ||=
        fact.code === "unassigned-directory" || (fact.code === "missing-partition" && isGone(fact.directoryId));
      this.isBehind ||= fact.code === "stray-partition" && observation.severity === "warning";
      const found = effectOf(observation, directory?.isClean ?? false, isMetadata);
      const effect = found === "fails-directory" && isVital ? "exits" : found;
      if (effect === "fails-directory" && directory) this.failed.add(directory);
      if (effect !== null)
        this.steps.set(observation, {
          effect,
          code: observation.fact.code,
          path: path ?? observation.file ?? "",
          // All replicas share the remote segments.
          otherReplicas: fact.code === "unserved-remote-offsets" ? [] : otherReplicas,
        });
    }
  }

  private async loadMetadata(): Promise<{
    replayed: ReplayedMetadata | null;
    quorum: QuorumPlace;
    metadata: StartMetadata | null;
  }> {
    const { survey } = this;
    const log = survey.metadataLog && this.checked.partitions.get(survey.metadataLog);
    const replayed = await afterRecovery(survey, log?.observations ?? []);
    const quorum = placeInQuorum(survey, replayed?.image ?? null);
    const hasSegments = (survey.metadataLog?.segmentNames.length ?? 0) > 0;
    // A format leaves no segment, and a node that has a leader to fetch from needs none.
    if (
      log &&
      !hasSegments &&
      replayed &&
      (replayed.log.snapshot?.endOffset === 0n ||
        quorum.otherVoters.length > 0 ||
        survey.config?.isController === false)
    )
      amend(
        log,
        log.observations.filter(({ fact }) => fact.code !== "nothing-to-check"),
      );
    const snapshotEnd = replayed?.log.snapshot?.endOffset ?? 0n;
    const isShort = ({ fact }: Observation): boolean =>
      fact.code === "log-too-short" && fact.recordedOffset > snapshotEnd;
    // A voter flushes each record, so a log that is short has lost some. No other can give the only voter's back.
    if (log && quorum.isOnlyVoter && survey.config !== null)
      amend(
        log,
        log.observations.map((found) => (isShort(found) ? { ...found, severity: "error" } : found)),
      );
    this.isBehind ||= quorum.isOnlyVoter && log?.observations.some(isShort) === true;
    const directory = metadataDirectoryOf(survey);
    if (log)
      this.meet(log.observations, directory, {
        path: log.partition.path,
        otherReplicas: quorum.otherVoters,
        isMetadata: true,
      });
    // A snapshot that cannot be loaded has the voters, and stops the node first.
    if (!log?.observations.some((found) => this.steps.get(found)?.effect === "exits"))
      this.meetOwn(quorum.observations);

    if (survey.metadataLog === null && quorum.isOnlyVoter && directory?.meta)
      return {
        replayed,
        quorum,
        metadata: { image: new ClusterImage(), timestamp: null, isWhole: false, isDecisive: true },
      };
    const isUsable =
      replayed?.log.isStartCovered &&
      replayed.failure === null &&
      !log?.observations.some(({ fact, severity }) => fact.code === "bad-kraft-snapshot" && severity === "error");
    if (!isUsable || (!replayed.log.isContinuous && !log?.observations.some(isDamage)))
      return { replayed, quorum, metadata: null };
    const isWhole = hasSegments && !log?.observations.some((found) => isDamage(found) || isShort(found));
    // A clean stop leaves a producer snapshot at the metadata log's very end.
    const endedWithBroker =
      isWhole &&
      this.loaded.some(({ isClean }) => isClean) &&
      replayed.names.has(offsetFileName(replayed.log.logEndOffset, ".snapshot"));
    const { image, timestamp } = replayed;
    return {
      replayed,
      quorum,
      metadata: { image, timestamp, isWhole, isDecisive: quorum.isOnlyVoter || endedWithBroker },
    };
  }

  private loadDirectory(surveyed: SurveyedDirectory): void {
    const found = this.checked.logDirectories.get(surveyed.directory) ?? [];
    const isRead = ({ fact }: Observation): boolean => surveyed.isLoaded || fact.code !== "bad-checkpoint";
    this.meet(found.filter(isRead), surveyed, { isMetadata: surveyed.holdsMetadata });
  }

  private async loadPartitions(surveyed: SurveyedDirectory, metadata: StartMetadata | null): Promise<void> {
    const { survey } = this;
    const endOf = (partition: Partition): bigint => {
      const lastOffset = lastOffsetOf(this.checked.partitions.get(partition) ?? { segments: [] });
      return greatestOf([baseOffsetInName(partition.segmentNames.at(-1) ?? "") ?? 0n], (lastOffset ?? -1n) + 1n);
    };
    for (const replica of surveyed.replicas) {
      const checked = this.checked.partitions.get(replica.partition);
      if (checked === undefined) continue;
      if (survey.config !== null) amend(checked, checked.observations.map(onOwnDisk));
      if (metadata !== null)
        amend(checked, [
          ...(await withStrayRules(survey, replica, checked.observations, metadata)),
          ...observeDirectoryId(survey, replica, metadata),
          ...(await observeFuture(survey, surveyed, replica, metadata, endOf)),
        ]);
      // A directory with no usable meta.properties is not opened.
      if (checked.observations.length === 0 || (surveyed.meta === null && surveyed.hasMetaFile)) continue;
      const { topic, partition } = replica.name;
      // Under a wrong node id, one of the "others" is this very directory.
      const isRenumbered = checked.observations.some(
        ({ fact }) => fact.code === "stray-partition" && fact.why === "other-node",
      );
      const state = isRenumbered ? undefined : metadata?.image.topics.get(topic)?.states.get(partition);
      const otherReplicas = othersWith(state, survey.node.nodeId);
      this.meet(checked.observations, surveyed, { path: replica.partition.path, otherReplicas });
    }
  }

  private caveatsOf(replayed: ReplayedMetadata | null, { isOnlyVoter }: QuorumPlace, hasNoMetadata: boolean): Caveat[] {
    const { survey } = this;
    const { config, directories, metadataLog, mayLackFiles } = survey;
    const isKraft = config
      ? config.metadataLogDir !== null
      : metadataLog !== null || directories.some(({ meta }) => meta?.isKraft);
    const isInside = ({ file }: Observation): boolean =>
      directories.some(({ directory }) => file?.startsWith(directory.path));
    const holds: Record<Caveat, boolean> = {
      zookeeper: !isKraft,
      "no-metadata-log": isKraft && config === null && metadataLog === null,
      "missing-directories":
        config === null && replayed !== null && absentDirectories(survey, replayed.image).length > 0,
      unread: this.hasUnread || mayLackFiles || this.checked.unread.some(isInside),
      "old-metadata-version": (replayed?.image.features.get(METADATA_VERSION) ?? Number.NaN) < OLDEST_METADATA_VERSION,
      "new-cluster": isOnlyVoter && !replayed?.log.logEndOffset,
      "metadata-to-fetch": hasNoMetadata,
      "metadata-behind": this.isBehind,
      "new-directory": this.lacksDirectory,
      quorum: isKraft && !isOnlyVoter && (replayed?.log.logEndOffset ?? 0n) > 0n,
      "no-config": config === null,
    };
    return (Object.keys(holds) as Caveat[]).filter((caveat) => holds[caveat]);
  }
}

export function judgeStart(survey: Survey, checked: Checked): Promise<Judgement> {
  return new StartModel(survey, checked).run();
}
