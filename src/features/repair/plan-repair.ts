// Checks some logs deeply, and plans the repair of each directory that needs one. It only reads.

import { SegscanError } from "../../base/errors.js";
import { mapConcurrently } from "../../base/tasks.js";
import type { Observation } from "../../findings/observation.js";
import { traitsOf } from "../../findings/traits.js";
import { isUnread, type Verdict } from "../../findings/verdict.js";
import type { PartitionName } from "../../format/files/names.js";
import { parsePartitionName, partitionKey, TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import type { Logs } from "../../log/open-logs.js";
import { openLogs } from "../../log/open-logs.js";
import type { Partition } from "../../log/partition.js";
import { gapsOf } from "../../log/segment-rules.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { type CheckLogsOptions, checkLogs, checkPartitions } from "../check/check-logs.js";
import type { PartitionFacts } from "../check/facts.js";
import type { CheckedPartition, CheckResult } from "../check/result.js";
import type { Coordinators } from "../transactions/coordinators.js";
import { readCoordinators } from "../transactions/coordinators.js";
import { FilePartReader } from "./file-parts.js";
import { repairInputOf } from "./input.js";
import { planLogDirectories } from "./plan-log-directory.js";
import { callsForRepair, type DirectoryRepair, noChanges, planPartition } from "./plan-partition.js";
import { remoteHistoryOf } from "./remote-history.js";
import { openReplicas, replicasFor } from "./replica-logs.js";
import { type Choices, stepOf, subjectOf, transactionKey } from "./steps.js";

export interface RepairOptions extends CheckLogsOptions, Choices {
  /** The paths that missing batches may be taken from. */
  replicas?: readonly string[] | undefined;
  /** The bucket that the logs were opened with. */
  remote?: string | undefined;
}

export interface PlannedDirectory extends DirectoryRepair {
  path: string;
  /** The last part of its path. */
  name: string;
  partitionName: PartitionName | null;
  /** False for a log directory. */
  isPartition: boolean;
}

export interface PlannedRepair {
  /** The verdict on the input. */
  verdict: Verdict;
  /** Only the directories that need something. */
  directories: PlannedDirectory[];
}

/** The broker no longer uses a directory that it has set aside. */
const isRepaired = ({ isGiven, name }: Partition): boolean => isGiven || !name?.state;

async function planDirectory(
  checked: CheckedPartition,
  findReplicas: (own: Partition) => ReturnType<typeof replicasFor>,
  findCoordinators: (own: Partition) => Promise<Coordinators>,
  options: RepairOptions,
): Promise<PlannedDirectory> {
  const { partition, observations, facts } = checked;
  const { storage, path } = partition;
  const directory = { path, name: storage.split(path).name, partitionName: partition.name, isPartition: true };
  // A repair needs a whole directory, every byte of which was checked.
  if (facts?.side === undefined) return { ...directory, ...noChanges(["not-a-directory"]) };
  const unchecked = observations.filter(
    (observation) => isUnread(observation) || observation.fact.code === "file-vanished",
  );
  const steps = unchecked.map((observation) => stepOf({ action: "leave" }, subjectOf(observation)));
  if (steps.length > 0) return { ...directory, ...noChanges(["not-checked"]), steps };

  const input = repairInputOf(checked, facts, facts.side);
  if (options.remote !== undefined) input.remoteHistory = partition.tier ? await remoteHistoryOf(partition.tier) : null;
  const { replicas, cautions } = await findReplicas(partition);
  const reader = new FilePartReader(storage);
  try {
    const planned = await planPartition(input, options, {
      storage,
      reader,
      replicas,
      coordinators: () => findCoordinators(partition),
    });
    return { ...directory, ...planned, cautions: [...cautions, ...planned.cautions] };
  } finally {
    await reader.close();
  }
}

/** The repair of one directory, for a caller that has found its replicas and the coordinators by itself. */
export async function planOnePartition(
  own: Partition,
  others: readonly Partition[],
  findCoordinators: () => Promise<Coordinators>,
  options: CheckLogsOptions & Choices,
): Promise<PlannedDirectory> {
  const [checked] = await checkPartitions([own], { ...options, deep: true, keepsFacts: () => true });
  return planDirectory(checked as CheckedPartition, () => replicasFor(own, others, [own]), findCoordinators, options);
}

/** What a repair does not touch, though it was not read or is damaged. Other damage must not hide it. */
function passedOver({ logs, partitions }: CheckResult): PlannedDirectory[] {
  const left = (path: string, observations: readonly Observation[]): PlannedDirectory => ({
    path,
    name: logs.storage.split(path).name,
    partitionName: null,
    isPartition: false,
    ...noChanges(),
    steps: observations.map((observation) => stepOf({ action: "leave" }, subjectOf(observation))),
  });
  const isSetAside = ({ fact }: Observation): boolean => fact.code === "set-aside-directory";
  const setAside = partitions.filter(({ partition, verdict }) => !isRepaired(partition) && verdict === "damaged");
  return [
    ...logs.unread.filter(isUnread).map((observation) => left(observation.file ?? "", [observation])),
    ...setAside.map(({ partition, observations }) => left(partition.path, observations.filter(isSetAside))),
  ];
}

/** Reads the coordinators' records under the paths and beside a partition, once for each log directory. */
function coordinatorFinder(logs: Logs, options: RepairOptions): (own: Partition) => Promise<Coordinators> {
  const { storage } = logs;
  const known = new Map<string | undefined, Promise<Coordinators>>();
  const read = async (directory: string | undefined): Promise<Coordinators> => {
    const entries = directory === undefined ? null : await storage.list(directory).catch(nullIfUnreadable);
    const beside = (entries ?? []).flatMap(({ name }) =>
      parsePartitionName(name)?.topic === TRANSACTIONS_TOPIC ? storage.join(directory ?? "", name) : [],
    );
    const given = logs.partitions.filter(({ name }) => name?.topic === TRANSACTIONS_TOPIC).map(({ path }) => path);
    return readCoordinators(await openLogs(storage, [...beside, ...given]), options);
  };
  return ({ logDirectory }) => {
    const found = known.get(logDirectory?.path) ?? read(logDirectory?.path);
    known.set(logDirectory?.path, found);
    return found;
  };
}

/** The names of the directories that `--outcome` names. Throws if one is not there. */
function namedByOutcomes({ partitions, storage }: Logs, { outcomes }: Choices): Set<string> {
  const named = new Set([...(outcomes?.keys() ?? [])].filter(Boolean).map((key) => key.slice(0, key.lastIndexOf(":"))));
  const present = new Set(partitions.map(({ path }) => storage.split(path).name));
  const absent = [...named].find((name) => !present.has(name));
  if (absent !== undefined)
    throw new SegscanError("repair-refused", `--outcome names ${absent}, which is not under these paths.`);
  return named;
}

/** An outcome for all transactions is for those at a hole. One at the log's end may be in flight, so it must be named. */
function requireOutcomeUsed(
  { outcomes }: Choices,
  checked: CheckResult,
  directories: readonly PlannedDirectory[],
): void {
  if (
    (outcomes?.get("") ?? "unknown") === "unknown" ||
    directories.some(({ steps, obstacles }) => steps.length + obstacles.length > 0)
  )
    return;
  for (const {
    partition: { storage, path },
    observations,
  } of checked.partitions) {
    for (const { fact } of observations) {
      if (fact.code !== "open-transaction") continue;
      const key = transactionKey(storage.split(path).name, fact.firstOffset);
      throw new SegscanError(
        "repair-refused",
        `No damage could hold a marker, so --outcome has nothing to decide. To end a transaction that is open, name it, as in --outcome ${key}=${outcomes?.get("")}.`,
      );
    }
  }
}

export async function planRepair(logs: Logs, options: RepairOptions = {}): Promise<PlannedRepair> {
  const candidates = await openReplicas(logs.storage, options.replicas);
  const named = namedByOutcomes(logs, options);
  const isAskedFor = (options.dropOffsets ?? []).length > 0 || options.topicId !== undefined;
  const keepsFacts = ({ name, segments }: PartitionFacts, observations: readonly Observation[]): boolean =>
    isAskedFor ||
    (candidates !== undefined && segments.some((segment) => "scan" in segment && gapsOf(segment).length > 0)) ||
    (named.size > 0 && (name === null || name.state !== null || named.has(partitionKey(name)))) ||
    observations.some((observation) => callsForRepair(observation) || traitsOf(observation).repair === "fill");
  const checked = await checkLogs(logs, { ...options, deep: true, keepsFacts });
  const served = checked.partitions.filter(({ partition }) => isRepaired(partition));
  const all = served.map(({ partition }) => partition);
  const findCoordinators = coordinatorFinder(logs, options);
  const partitions = await mapConcurrently(
    served.filter(({ facts }) => facts !== null),
    1,
    (found) => planDirectory(found, (own) => replicasFor(own, candidates, all), findCoordinators, options),
  );
  const directories = [...partitions, ...(await planLogDirectories(logs.storage, checked.logDirectories, partitions))];
  requireOutcomeUsed(options, checked, directories);
  if (checked.verdict === "damaged") directories.push(...passedOver(checked));
  const isNeeded = ({ steps, obstacles, cautions }: PlannedDirectory): boolean =>
    steps.length + obstacles.length + cautions.length > 0;
  return { verdict: checked.verdict, directories: directories.filter(isNeeded) };
}
