// Checks some logs, and says of each node among them whether it starts.

import { ascending } from "../../../base/collections.js";
import { mapConcurrently } from "../../../base/tasks.js";
import type { FindingCode } from "../../../findings/facts.js";
import type { Observation } from "../../../findings/observation.js";
import { isUnread, verdictOf, worstVerdict } from "../../../findings/verdict.js";
import type { LogDirectory } from "../../../log/log-directory.js";
import type { Logs } from "../../../log/open-logs.js";
import { METADATA_VERSION } from "../../../state/metadata/image.js";
import { MetadataLogs } from "../../../state/metadata/read-log.js";
import { normalPath } from "../../../storage/storage.js";
import { type CheckLogsOptions, checkLogs } from "../check-logs.js";
import { type CheckedNode, type CheckResult, generalObservations } from "../result.js";
import type { Shard } from "../shard.js";
import { blocksStart, isLoss, type NodeReport, type StartStep } from "./result.js";
import { judgeStart } from "./start.js";
import { type Survey, surveyNodes } from "./survey.js";

export interface CheckNodesOptions extends CheckLogsOptions {
  shard?: Shard | undefined;
  /** What only the machine can say of a log directory, such as its permissions. */
  inspect?: ((directory: LogDirectory) => Observation[]) | undefined;
}

/** The warnings that leave a start's outcome open, which the gate shows. */
const DOUBTS: readonly FindingCode[] = ["stray-partition", "missing-partition", "unassigned-directory"];

function metadataOf({ metadata }: Survey, topics: readonly string[]): NodeReport["metadata"] {
  if (!metadata?.log.isStartCovered || !metadata.log.isContinuous || metadata.log.logEndOffset === 0n) return null;
  const { image, log } = metadata;
  const brokers = new Set<number>();
  for (const { name, states } of image.topics.values())
    if (topics.length === 0 || topics.includes(name))
      for (const { replicas } of states.values()) for (const id of replicas) brokers.add(id);
  return {
    offset: log.logEndOffset - 1n,
    metadataVersion: image.features.get(METADATA_VERSION) ?? null,
    brokersWithReplicas: [...brokers].sort(ascending),
  };
}

/** A node's directory may hold no partition, and the start has its own finding for one that is absent. */
function withoutEmptyDirectories(logs: Logs, surveys: readonly Survey[]): Logs {
  const known = surveys.filter(({ config, metadataLog }) => config !== null || metadataLog !== null);
  const paths = new Set(known.flatMap(({ directories }) => directories.map(({ directory }) => directory.path)));
  const isExplained = ({ fact, file }: Observation): boolean =>
    ((fact.code === "nothing-to-check" && fact.topics.length === 0) ||
      (fact.code === "unreadable-file" && fact.errorCode === "ENOENT")) &&
    paths.has(normalPath(logs.storage, file ?? ""));
  return { ...logs, unread: logs.unread.filter((observation) => !isExplained(observation)) };
}

/** A replica that loses the same log at its own start cannot make the loss good. */
function discountSharedLosses(nodes: readonly CheckedNode[], steps: ReadonlyMap<Observation, StartStep>): void {
  const losses = nodes.flatMap(({ clusterId, nodeId, start }) =>
    (start?.steps ?? [])
      .filter(isLoss)
      .map((step) => ({ step, nodeId, log: `${clusterId} ${step.path.split(/[\\/]/).at(-1)}` })),
  );
  const losers = new Set(losses.map(({ log, nodeId }) => `${log} ${nodeId}`));
  for (const { step, log } of losses)
    step.otherReplicas = step.otherReplicas.filter((id) => !losers.has(`${log} ${id}`));
  for (const [observation, { otherReplicas }] of steps)
    if (observation.fact.code === "missing-partition") {
      observation.fact = { ...observation.fact, otherReplicas };
      if (otherReplicas.length === 0) observation.severity = "error";
    }
}

/** The gate reports only what the start acts on, and what could not be read. A loss that a replica makes good is a warning. */
function keepOnlyStart(
  { logs, nodes, logDirectories, partitions }: CheckResult,
  steps: ReadonlyMap<Observation, StartStep>,
): void {
  const kept = (observations: readonly Observation[]): Observation[] =>
    observations.flatMap((observation): Observation[] => {
      const step = steps.get(observation);
      if (step !== undefined) return [blocksStart(step) ? observation : { ...observation, severity: "warning" }];
      const { code } = observation.fact;
      if (observation.severity === "warning" && DOUBTS.includes(code)) return [observation];
      // A start does not read the files that a check skips.
      return isUnread(observation) && code !== "skipped-file" ? [observation] : [];
    });
  logs.unread = kept(logs.unread);
  for (const holder of [...nodes, ...logDirectories, ...partitions]) holder.observations = kept(holder.observations);
  for (const found of partitions) {
    const { logDirectory } = found.partition;
    if (!logDirectory?.isInLogDirs && logDirectory?.metadataLog !== found.partition) found.observations = [];
    found.verdict = verdictOf(found.observations);
  }
}

export async function checkNodes(given: Logs, options: CheckNodesOptions = {}): Promise<CheckResult> {
  const isWhole = given.topics.length === 0 && options.shard === undefined;
  const metadata = new MetadataLogs(options);
  const surveys = await surveyNodes(given, metadata, isWhole);
  const result = await checkLogs(withoutEmptyDirectories(given, surveys), { ...options, metadata });
  const { logs, partitions, logDirectories } = result;
  for (const found of logDirectories)
    found.observations = found.observations.concat(options.inspect?.(found.logDirectory) ?? []);
  const checked = {
    partitions: new Map(partitions.map((found) => [found.partition, found])),
    logDirectories: new Map(logDirectories.map(({ logDirectory, observations }) => [logDirectory, observations])),
    unread: logs.unread.filter(({ fact }) => fact.code !== "skipped-file"),
    surveys,
  };
  const steps = new Map<Observation, StartStep>();
  result.nodes = await mapConcurrently(surveys, 1, async (survey): Promise<CheckedNode> => {
    const judged = isWhole ? await judgeStart(survey, checked) : null;
    for (const [observation, step] of judged?.steps ?? []) steps.set(observation, step);
    return {
      clusterId: survey.node.clusterId,
      nodeId: survey.node.nodeId,
      logDirectories: survey.directories.map(({ directory }) => directory.path),
      metadata: metadataOf(survey, logs.topics),
      start: judged?.start ?? null,
      observations: judged?.observations ?? [],
    };
  });
  discountSharedLosses(result.nodes, steps);
  if (options.isStartup) keepOnlyStart(result, steps);
  return {
    ...result,
    verdict: worstVerdict([verdictOf(generalObservations(result)), ...partitions.map(({ verdict }) => verdict)]),
  };
}
