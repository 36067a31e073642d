// A whole repair on this machine's files: plan it, and write it if a destination is given and nothing blocks it.

import { planRepair } from "../../features/repair/plan-repair.js";
import { type RepairPlan, repairPlanOf } from "../../features/repair/report.js";
import type { Choices } from "../../features/repair/steps.js";
import { type Logs, onlyTopics, openLogs } from "../../log/open-logs.js";
import { withBucket } from "../../state/remote/attach.js";
import type { ScanControls } from "../../storage/options.js";
import { isBucketPath } from "../../storage/storage.js";
import type { CheckPathsOptions } from "../check-paths.js";
import { MachineStorage } from "../machine-storage.js";
import { threadsFor } from "../threads.js";
import { type Destination, refuseArchive, requireDisks, undoUnfinished } from "./destination.js";
import { refusal } from "./guards.js";
import { repairInPlace } from "./in-place.js";
import { workOf } from "./verify.js";
import { type Written, writeOut } from "./write-out.js";

export interface RepairPathsOptions
  extends ScanControls,
    Destination,
    Pick<CheckPathsOptions, "jobs" | "topics" | "remote">,
    Omit<Choices, "needsOutcomes"> {
  replicas?: readonly string[] | undefined;
}

export interface RepairResult extends RepairPlan {
  /** Null unless `status` is `written`. In place, `outputs` are the inputs. */
  written: Written | null;
  /** The files that were first put back, because an earlier run with this backup was interrupted. */
  undone: string[];
}

export async function repairPaths(paths: readonly string[], options: RepairPathsOptions): Promise<RepairResult> {
  const { remote: bucket } = options;
  if (bucket !== undefined && !isBucketPath(bucket)) await refuseArchive(bucket);
  const storage = new MachineStorage(bucket === undefined ? [] : [bucket]);
  const open = async (): Promise<Logs> => {
    const logs = await withBucket(
      await openLogs(storage, paths, bucket === undefined ? {} : { tiered: { bucket } }),
      options,
    );
    // The bucket is only consulted.
    return onlyTopics({ ...logs, partitions: logs.partitions.filter(({ remote }) => !remote) }, options.topics);
  };
  try {
    return await repair(paths, open, options);
  } finally {
    storage.close();
  }
}

async function repair(
  paths: readonly string[],
  open: () => Promise<Logs>,
  options: RepairPathsOptions,
): Promise<RepairResult> {
  const { out, backup, brokerStopped = false, dropOffsets = [], topicId } = options;
  await requireDisks([...paths, ...(options.replicas ?? [])], options);

  if ((dropOffsets.length > 0 || topicId !== undefined) && (await open()).partitions.length > 1)
    throw refusal("--drop-offsets and --topic-id are about one partition. Give that partition's directory.");
  const undone = backup === undefined ? [] : await undoUnfinished(backup, paths, brokerStopped);

  const checkedAtMs = Date.now();
  const planned = await planRepair(await open(), {
    ...options,
    threads: threadsFor({ ...options, deep: true }),
    needsOutcomes: backup !== undefined,
  });
  const plan = { ...repairPlanOf(planned), undone };
  const changed = planned.directories.filter(({ changes }) => changes.size > 0).map(workOf);
  if (plan.status !== "ready") return { ...plan, written: null };
  if (out !== undefined)
    return { ...plan, status: "written", written: await writeOut(changed, plan, out, brokerStopped) };
  if (backup === undefined) return { ...plan, written: null };
  const manifest = await repairInPlace(changed, plan, { backup, isDeclaredStopped: brokerStopped, checkedAtMs });
  return {
    ...plan,
    status: "written",
    written: { outputs: changed.map(({ path }) => path), manifest, mayBeLive: false },
  };
}
