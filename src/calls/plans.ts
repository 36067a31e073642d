// Plans, which only read. Writing one needs a disk, and is in node/repair/.

import { requireInt64, requireOneOf, requireStrings } from "../base/arguments.js";
import { UsageError } from "../base/errors.js";
import { planRebuild as planRebuildOf } from "../features/rebuild/plan-rebuild.js";
import type { VoterChoice } from "../features/rebuild/quorum.js";
import type { RebuildPlan } from "../features/rebuild/result.js";
import { planRepair as planRepairOf } from "../features/repair/plan-repair.js";
import { type RepairPlan, repairPlanOf } from "../features/repair/report.js";
import { type Choices, KEEP_CHOICES, OUTCOMES } from "../features/repair/steps.js";
import { isTopicName } from "../format/files/names.js";
import type { ServerConfig } from "../format/files/server-config.js";
import { isUuid } from "../format/files/text-files.js";
import { type Logs, onlyTopics } from "../log/open-logs.js";
import { KRAFT_RELEASES } from "../state/metadata/features.js";
import type { ScanControls } from "../storage/options.js";
import { type LogOptions, type LogSource, requireSource, withLogsOf } from "./source.js";

/** What a repair may do. Each has the meaning of its flag. */
export interface RepairOptions extends LogOptions, Omit<Choices, "needsOutcomes"> {
  /** Paths in the same storage that missing batches may be taken from. */
  replicas?: readonly string[] | undefined;
}

/** What a rebuild may do. Each has the meaning of its flag. */
export interface RebuildOptions extends ScanControls {
  /** The nodes' own, for their roles and endpoints. */
  configs?: readonly ServerConfig[] | undefined;
  voters?: readonly VoterChoice[] | undefined;
  releaseVersion?: string | undefined;
  /** The copy of the metadata log to use, in place of the newest. */
  metadataPath?: string | undefined;
  /** The id of the topic that is to have each name. */
  topicIds?: ReadonlyMap<string, string> | undefined;
  leaveOut?: readonly string[] | undefined;
  keepAll?: boolean | undefined;
  acceptLoss?: boolean | undefined;
}

/** A word such as "false" must not pass for consent. */
export function requireSwitches(options: object, ...names: string[]): void {
  for (const [name, value] of Object.entries(options))
    if (names.includes(name) && value !== undefined && typeof value !== "boolean")
      throw new TypeError(`${name} must be a boolean`);
}

function requireTopicId(name: string, id: string): void {
  if (typeof id !== "string" || !isUuid(id))
    throw new RangeError(`${name} must be a topic id of 22 characters, not "${id}"`);
}

export function requireRepairOptions(options: RepairOptions): void {
  const { replicas = [], keep, outcomes = [], dropOffsets = [], topicId } = options;
  requireSwitches(options, "acceptLoss", "fixBits", "keepUndecided");
  requireStrings("replicas", replicas);
  if (keep !== undefined) requireOneOf("keep", keep, KEEP_CHOICES);
  for (const [, outcome] of outcomes) requireOneOf("each of outcomes", outcome, OUTCOMES);
  for (const { first, last } of dropOffsets) {
    if (typeof first !== "bigint" || typeof last !== "bigint") throw new TypeError("dropOffsets must have bigints");
    requireInt64("the last of dropOffsets", last, requireInt64("the first of dropOffsets", first));
  }
  if (topicId !== undefined) requireTopicId("topicId", topicId);
}

export function requireRebuildOptions(options: RebuildOptions): void {
  const { leaveOut = [], releaseVersion, topicIds = [], voters = [] } = options;
  requireSwitches(options, "acceptLoss", "keepAll");
  requireStrings("leaveOut", leaveOut);
  if (releaseVersion !== undefined) requireOneOf("releaseVersion", releaseVersion, KRAFT_RELEASES);
  for (const [name, id] of topicIds) {
    if (!isTopicName(name)) throw new RangeError(`topicIds has the illegal name "${name}"`);
    requireTopicId("each of topicIds", id);
  }
  if (new Set(voters.map(({ id }) => id)).size < voters.length) throw new RangeError("voters names a voter twice");
}

/** The logs that a repair is about. A bucket is only consulted. */
export function repairedLogsOf(all: Logs, { topics, dropOffsets = [], topicId }: RepairOptions): Logs {
  const logs = onlyTopics({ ...all, partitions: all.partitions.filter(({ remote }) => !remote) }, topics);
  if ((dropOffsets.length > 0 || topicId !== undefined) && logs.partitions.length > 1)
    throw new UsageError("--drop-offsets and --topic-id are about one partition. Give that partition's directory.");
  return logs;
}

/** What `segscan repair` would write, and what it would lose. Nothing is written. */
export async function planRepair(source: LogSource, options: RepairOptions = {}): Promise<RepairPlan> {
  requireRepairOptions(options);
  const own = requireSource(source, options);
  const replicas = options.replicas?.map((path) => own.pathOf(path));
  return withLogsOf(source, { ...options, deep: true }, { rereads: "repair" }, async (logs, threads) =>
    repairPlanOf(await planRepairOf(repairedLogsOf(logs, options), { ...options, replicas, threads })),
  );
}

/** What `segscan rebuild` would write for the nodes whose log directories are in the source. Nothing is written. */
export async function planRebuild(source: LogSource, options: RebuildOptions = {}): Promise<RebuildPlan> {
  requireRebuildOptions(options);
  const own = requireSource(source, options);
  const metadataPath = options.metadataPath && own.pathOf(options.metadataPath);
  return withLogsOf(
    source,
    options,
    { rereads: "rebuild" },
    async (logs, threads) => (await planRebuildOf(logs, { ...options, metadataPath, threads })).plan,
  );
}
