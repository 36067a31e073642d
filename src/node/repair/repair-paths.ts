// A whole repair on this machine's files: plan it, and write it if a destination is given and nothing blocks it.

import { type RepairOptions, repairedLogsOf, requireRepairOptions } from "../../calls/plans.js";
import { refusePipes } from "../../calls/source.js";
import { planRepair } from "../../features/repair/plan-repair.js";
import { type RepairPlan, repairPlanOf } from "../../features/repair/report.js";
import { type Logs, openLogs } from "../../log/open-logs.js";
import { withBucket } from "../../state/remote/attach.js";
import { isBucketPath } from "../../storage/storage.js";
import { DiskStorage } from "../disk-storage.js";
import { MachineStorage } from "../machine-storage.js";
import type { FromPathsOptions } from "../paths-source.js";
import { threadsFor } from "../threads.js";
import { type Destination, refuseArchive, requireDestination, requireDisks, undoUnfinished } from "./destination.js";
import { repairInPlace, undoRepair } from "./in-place.js";
import { workOf } from "./verify.js";
import { type Written, writeOut } from "./write-out.js";

/** Options of {@link repairPaths}. */
export interface RepairPathsOptions extends RepairOptions, Destination, Pick<FromPathsOptions, "jobs" | "remote"> {}

/** A plan, and what was written. `segscan repair --json` prints it. */
export interface RepairResult extends RepairPlan {
  /** Null unless `status` is `written`. In place, `outputs` are the inputs. */
  written: Written | null;
  /** The files that were first put back, because an earlier run with this backup was interrupted. */
  undone: string[];
}

/** `segscan repair --undo --json` prints it. */
export interface UndoResult {
  schemaVersion: 1;
  status: "undone";
  /** The files that were put back. */
  files: string[];
}

/** Puts back what a repair or a rebuild with this backup replaced. */
export async function undoWrite(backup: string, options: Pick<Destination, "brokerStopped"> = {}): Promise<UndoResult> {
  requireDestination([], { backup, brokerStopped: options.brokerStopped });
  return { schemaVersion: 1, status: "undone", files: await undoRepair(backup, options.brokerStopped ?? false) };
}

/**
 * Plans a repair, and writes it if `out` or `backup` is given and nothing blocks it, with all the guards of
 * `segscan repair`. A blocked plan is returned, with the status `blocked`. The signal is heeded until writing starts.
 */
export async function repairPaths(paths: readonly string[], options: RepairPathsOptions = {}): Promise<RepairResult> {
  requireDestination(paths, options);
  requireRepairOptions(options);
  await refusePipes("repair", { storage: new DiskStorage(), paths: [...paths, ...(options.replicas ?? [])] });
  const { remote: bucket } = options;
  if (bucket !== undefined && !isBucketPath(bucket)) await refuseArchive(bucket);
  const storage = new MachineStorage(bucket === undefined ? [] : [bucket]);
  const open = async (): Promise<Logs> => {
    const logs = await withBucket(
      await openLogs(storage, paths, bucket === undefined ? {} : { tiered: { bucket } }),
      options,
    );
    return repairedLogsOf(logs, options);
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

  // What the options rule out is refused before anything is undone.
  if (dropOffsets.length > 0 || topicId !== undefined) await open();
  const undone = backup === undefined ? [] : await undoUnfinished(backup, paths, brokerStopped);

  const checkedAtMs = Date.now();
  const planned = await planRepair(await open(), {
    ...options,
    threads: threadsFor({ ...options, deep: true }),
    needsOutcomes: backup !== undefined,
  });
  options.signal?.throwIfAborted();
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
