// Checks everything under some paths deeply, and plans the repair of each directory that needs one. It only reads.

import { groupBy } from "../../base/collections.js";
import type { Finding } from "../../findings/finding.js";
import { verdictFor } from "../../findings/observation.js";
import { encodeCheckpoint, salvageOffsetEntries } from "../../format/files/checkpoint.js";
import type { Target } from "../../log/discover.js";
import { MAX_SIDE_FILE_BYTES } from "../../log/log-directory.js";
import type { SideFiles } from "../../log/partition-facts.js";
import { readSideFile, type Storage } from "../../storage/storage.js";
import { checkTree, type TreeOptions } from "../check/check-logs.js";
import type { Judgement } from "../check/check-partition.js";
import { FilePartReader } from "./file-parts.js";
import { callsForRepair, type DirectoryRepair, planPartition } from "./plan-partition.js";
import { ReplicaLogs } from "./replica-logs.js";
import type { PlannedDirectory, PlannedRepair } from "./report.js";
import { aboutFile, type Choices, type Obstacle, stepOf, subjectOf } from "./steps.js";

export interface RepairOptions extends TreeOptions, Choices {
  replicas?: readonly string[] | undefined;
}

const isUnchecked = ({ code }: Pick<Finding, "code">, severity: Finding["severity"]): boolean =>
  verdictFor(code, severity) === "incomplete";

function noChanges(obstacles: Obstacle[] = []): DirectoryRepair {
  return { steps: [], cautions: [], obstacles, changes: new Map(), quarantine: new Map(), batches: 0 };
}

async function planLogDirectory(tree: Storage, path: string, findings: readonly Finding[]): Promise<PlannedDirectory> {
  const repair = noChanges();
  for (const { code, file } of findings) {
    const { name } = tree.split(file ?? "");
    const subject = { ...aboutFile(name), finding: code };
    if (code !== "bad-checkpoint") {
      repair.steps.push(stepOf({ action: "leave" }, subject));
      continue;
    }
    const entries = salvageOffsetEntries((await readSideFile(tree, file ?? "", MAX_SIDE_FILE_BYTES)).bytes);
    repair.changes.set(name, [{ bytes: encodeCheckpoint(entries) }]);
    repair.steps.push(stepOf({ action: "mend-checkpoint", entries: entries.length }, subject));
  }
  return { path, name: tree.split(path).name, partitionName: null, isPartition: false, ...repair };
}

/** @param repair Plans a partition whose every byte was checked. */
async function planTarget(
  { file }: Target,
  { facts, observations }: Judgement,
  repair: (side: SideFiles) => Promise<DirectoryRepair>,
): Promise<DirectoryRepair> {
  if (file !== null || facts.side === undefined) return noChanges(["not-a-directory"]);
  const unchecked = observations.filter(
    ({ fact, severity }) => isUnchecked(fact, severity) || fact.code === "file-vanished",
  );
  if (unchecked.length === 0) return repair(facts.side);
  const steps = unchecked.map((observation) => stepOf({ action: "leave" }, subjectOf(observation)));
  return { ...noChanges(["not-checked"]), steps };
}

export async function planRepair(
  tree: Storage,
  paths: readonly string[],
  options: RepairOptions,
): Promise<PlannedRepair> {
  const { replicas = [], dropOffsets = [], topicId } = options;
  const replicaLogs = new ReplicaLogs(tree, replicas);
  const [targets, wanted] = [[] as Target[], new Map<string, [Target, Judgement]>()];
  const onJudgement = (target: Target, judgement: Judgement): void => {
    // The broker is done with a directory that it has set aside.
    if (target.name?.state && !paths.includes(target.path)) return;
    targets.push(target);
    const isWanted =
      dropOffsets.length > 0 ||
      topicId !== undefined ||
      judgement.observations.some(
        (found) => callsForRepair(found) || ["offset-gap", "log-too-short"].includes(found.fact.code),
      );
    if (isWanted) wanted.set(target.path, [target, judgement]);
  };
  const report = await checkTree(tree, paths, { ...options, deep: true, onJudgement });

  const directories: PlannedDirectory[] = [];
  const reader = new FilePartReader((path) => tree.open(path));
  try {
    for (const [target, judgement] of report.partitions.flatMap(({ path }) =>
      wanted.has(path) ? [wanted.get(path) as [Target, Judgement]] : [],
    )) {
      const { path } = target;
      const { name } = tree.split(path);
      const repair = await planTarget(target, judgement, async (side) => {
        const segments = judgement.facts.segments.filter((segment) => "scan" in segment);
        const partition = { ...judgement, name, segments, side, pathOf: (file: string) => tree.join(path, file) };
        const found = await replicaLogs.of(target, targets);
        const planned = await planPartition(partition, found.replicas, options, reader);
        return { ...planned, cautions: [...found.cautions, ...planned.cautions] };
      });
      if (repair.steps.length + repair.obstacles.length + repair.cautions.length > 0)
        directories.push({ path, name, partitionName: target.name, isPartition: true, ...repair });
    }
  } finally {
    await reader.close();
  }
  const errors = report.findings.filter(({ code, severity }) => verdictFor(code, severity) === "damaged");
  for (const [path, findings] of groupBy(errors, ({ file }) => tree.split(file ?? "").directory))
    directories.push(await planLogDirectory(tree, path, findings));
  return { report, directories };
}
