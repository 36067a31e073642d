// Checks some logs deeply, and plans the repair of each directory that needs one. It only reads.

import { mapConcurrently } from "../../base/tasks.js";
import type { Observation } from "../../findings/observation.js";
import { traitsOf } from "../../findings/traits.js";
import { isDamage, isUnread, type Verdict } from "../../findings/verdict.js";
import { encodeCheckpoint, salvageOffsetEntries } from "../../format/files/checkpoint.js";
import type { PartitionName } from "../../format/files/names.js";
import type { Logs } from "../../log/open-logs.js";
import type { Partition } from "../../log/partition.js";
import { readFile } from "../../storage/read-file.js";
import { type CheckLogsOptions, checkLogs } from "../check/check-logs.js";
import { type PartitionFacts, scannedSegments } from "../check/facts.js";
import type { CheckedLogDirectory, CheckedPartition } from "../check/result.js";
import { FilePartReader } from "./file-parts.js";
import { callsForRepair, type DirectoryRepair, planPartition } from "./plan-partition.js";
import { openReplicas, replicasFor } from "./replica-logs.js";
import { aboutFile, type Choices, type Obstacle, stepOf, subjectOf } from "./steps.js";

export interface RepairOptions extends CheckLogsOptions, Choices {
  /** The paths that missing batches may be taken from. */
  replicas?: readonly string[] | undefined;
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

function noChanges(obstacles: Obstacle[] = []): DirectoryRepair {
  return { steps: [], cautions: [], obstacles, changes: new Map(), quarantine: new Map(), batches: 0 };
}

async function planLogDirectory({
  logDirectory: { storage, path },
  observations,
}: CheckedLogDirectory): Promise<PlannedDirectory> {
  const repair = noChanges();
  for (const observation of observations.filter(isDamage)) {
    const { name } = storage.split(observation.file ?? "");
    const subject = { ...aboutFile(name), finding: observation.fact.code };
    if (traitsOf(observation).repair === "rebuild") {
      const entries = salvageOffsetEntries(await readFile(storage, storage.join(path, name)));
      repair.changes.set(name, [{ bytes: encodeCheckpoint(entries) }]);
      repair.steps.push(stepOf({ action: "mend-checkpoint", entries: entries.length }, subject));
    } else repair.steps.push(stepOf({ action: "leave" }, subject));
  }
  return { path, name: storage.split(path).name, partitionName: null, isPartition: false, ...repair };
}

async function planDirectory(
  checked: CheckedPartition,
  findReplicas: (own: Partition) => ReturnType<typeof replicasFor>,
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

  const pathOf = (file: string): string => storage.join(path, file);
  const input = {
    name: directory.name,
    facts,
    observations,
    segments: scannedSegments(facts),
    side: facts.side,
    pathOf,
  };
  const { replicas, cautions } = await findReplicas(partition);
  const reader = new FilePartReader(storage);
  try {
    const planned = await planPartition(input, replicas, options, reader);
    return { ...directory, ...planned, cautions: [...cautions, ...planned.cautions] };
  } finally {
    await reader.close();
  }
}

export async function planRepair(logs: Logs, options: RepairOptions = {}): Promise<PlannedRepair> {
  const candidates = await openReplicas(logs.storage, options.replicas);
  const isAskedFor = (options.dropOffsets ?? []).length > 0 || options.topicId !== undefined;
  const keepsFacts = (_: PartitionFacts, observations: readonly Observation[]): boolean =>
    isAskedFor ||
    observations.some((observation) => callsForRepair(observation) || traitsOf(observation).repair === "fill");
  const checked = await checkLogs(logs, { ...options, deep: true, keepsFacts });
  // The broker no longer uses a directory that it has set aside.
  const served = checked.partitions.filter(({ partition }) => partition.isGiven || !partition.name?.state);
  const all = served.map(({ partition }) => partition);
  const directories = [
    ...(await mapConcurrently(
      served.filter(({ facts }) => facts !== null),
      1,
      (found) => planDirectory(found, (own) => replicasFor(own, candidates, all), options),
    )),
    ...(await mapConcurrently(checked.logDirectories, 1, planLogDirectory)),
  ];
  const isNeeded = ({ steps, obstacles, cautions }: PlannedDirectory): boolean =>
    steps.length + obstacles.length + cautions.length > 0;
  return { verdict: checked.verdict, directories: directories.filter(isNeeded) };
}
