// A whole rebuild on this machine's files: plan it, and write it if a destination is given and nothing blocks it.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { concatBytes } from "../../base/bytes.js";
import { groupBy } from "../../base/collections.js";
import { type RebuildOptions, requireRebuildOptions } from "../../calls/plans.js";
import type { DirectoryChange } from "../../features/rebuild/directories.js";
import { type PlannedRebuild, planRebuild } from "../../features/rebuild/plan-rebuild.js";
import type { RebuildPlan } from "../../features/rebuild/result.js";
import { META_PROPERTIES } from "../../format/files/names.js";
import { directoriesOf, type ServerConfig } from "../../format/files/server-config.js";
import { crc32c } from "../../kernel/checksums.js";
import { openLogs } from "../../log/open-logs.js";
import { DiskStorage } from "../disk-storage.js";
import type { FromPathsOptions } from "../paths-source.js";
import { threadsFor } from "../threads.js";
import { type Destination, requireDestination, requireDisks, undoUnfinished } from "./destination.js";
import { checksumOf, isSame, namesIn } from "./durable.js";
import { isOnNewDisk, refusal } from "./guards.js";
import { repairInPlace } from "./in-place.js";
import { INSTALL_SCRIPT, installScript } from "./install-script.js";
import { loadManifest, MANIFEST } from "./manifest.js";
import type { DirectoryWork, Rename } from "./work.js";
import { type Written, writeOut } from "./write-out.js";

/** Options of {@link rebuildPaths}. */
export interface RebuildPathsOptions extends RebuildOptions, Destination, Pick<FromPathsOptions, "jobs"> {}

/** A plan, and what was written. `segscan rebuild --json` prints it. */
export interface RebuildResult extends RebuildPlan {
  /** Null unless `status` is `written`. */
  written: Written | null;
  /** What was first put back, because an earlier run with this backup was interrupted. */
  undone: string[];
}

/** The plan has replayed the new metadata, so it is enough that the files hold the planned bytes. */
function workOf({ path, name, isPartition, changes }: DirectoryChange): DirectoryWork {
  const verify: DirectoryWork["verify"] = async (staged) => {
    for (const [file, parts] of changes) {
      const bytes = parts && concatBytes(parts.flatMap((part) => ("bytes" in part ? part.bytes : [])));
      if (
        bytes !== null &&
        !isSame(await checksumOf(staged.get(file) ?? ""), { sizeBytes: bytes.length, crc32c: crc32c(bytes) })
      )
        throw refusal(`The new ${join(path, file)} did not read back as it was written, so the input is unchanged.`);
    }
  };
  return { path, name: name.replaceAll("/", "."), place: name, isPartition, changes, quarantine: new Map(), verify };
}

function scriptsOf({ plan, directories, moves }: PlannedRebuild): DirectoryChange[] {
  return Array.from(
    groupBy(directories, ({ nodeId }) => nodeId),
    ([nodeId, own]) => {
      const bytes = Buffer.from(
        installScript(
          plan.clusterId ?? "",
          nodeId,
          own,
          moves.filter((move) => move.nodeId === nodeId),
        ),
      );
      const { path } = own[0] as DirectoryChange;
      return {
        nodeId,
        path,
        name: `node-${nodeId}`,
        isPartition: false,
        changes: new Map([[INSTALL_SCRIPT, [{ bytes }]]]),
      };
    },
  );
}

/** A config's path can be that of another host, so only a directory that is there and empty is taken for the new disk. */
function requireNewDisks({ nodes }: RebuildPlan): void {
  const fresh = nodes.filter(({ isNew }) => isNew);
  for (const { id, metadataLogDir: path } of fresh) {
    const isShared = fresh.some((other) => other.id !== id && resolve(other.metadataLogDir) === resolve(path));
    if (isShared || !existsSync(path) || !namesIn(path).every(isOnNewDisk))
      throw refusal(
        `Node ${id} needs a new metadata directory, and its config says ${path}. That is not an empty directory of its own here. Make it one, or use --out and install the result on that node's host.`,
      );
  }
}

function renamesOf({ moves }: PlannedRebuild): Rename[] {
  const renames = moves.map(({ from, to }) => ({ from: resolve(from), to: resolve(to) }));
  const freed = new Set(renames.map(({ from }) => from));
  const blocked = renames.find(({ to }) => existsSync(to) && !freed.has(to));
  if (blocked !== undefined)
    throw refusal(`${blocked.to} is in the way of ${blocked.from}. Move it out of the log directory.`);
  return renames;
}

/** Without paths, the configs' own directories are read. A new disk has nothing to read. */
function inputsOf(paths: readonly string[], configs: readonly ServerConfig[]): string[] {
  const configured = configs.flatMap(directoriesOf);
  if (paths.length === 0) return [...new Set(configured)].filter((path) => existsSync(join(path, META_PROPERTIES)));
  const isNewDisk = (path: string): boolean =>
    configured.some((named) => resolve(named) === resolve(path)) &&
    existsSync(path) &&
    namesIn(path).every(isOnNewDisk);
  return paths.filter((path) => !isNewDisk(path));
}

/** Like {@link repairPaths}, for `segscan rebuild`. Without paths, it reads the directories that the configs name. */
export async function rebuildPaths(
  paths: readonly string[],
  options: RebuildPathsOptions = {},
): Promise<RebuildResult> {
  requireDestination(paths, options);
  requireRebuildOptions(options);
  const { out, backup, brokerStopped = false, configs = [] } = options;
  await requireDisks(paths, options);
  const undone =
    backup === undefined
      ? []
      : await undoUnfinished(backup, [...paths, ...configs.flatMap(directoriesOf)], brokerStopped);
  if (backup !== undefined && loadManifest(join(backup, MANIFEST))?.state === "done")
    throw refusal(
      `${backup} is the backup of a run that has finished. Start the nodes, or --undo it. Another rebuild needs a new directory.`,
    );
  const checkedAtMs = Date.now();
  const planned = await planRebuild(await openLogs(new DiskStorage(), inputsOf(paths, configs)), {
    ...options,
    threads: threadsFor(options),
  });
  options.signal?.throwIfAborted();
  const plan = { ...planned.plan, undone };
  if (plan.status !== "ready") return { ...plan, written: null };
  const renames = renamesOf(planned);
  if (out !== undefined) {
    const work = [...planned.directories, ...scriptsOf(planned)].map(workOf);
    return { ...plan, status: "written", written: await writeOut(work, plan, out, brokerStopped) };
  }
  if (backup === undefined) return { ...plan, written: null };
  requireNewDisks(plan);
  const work = planned.directories.map(workOf);
  const manifest = await repairInPlace(work, plan, { backup, isDeclaredStopped: brokerStopped, checkedAtMs, renames });
  const outputs = work.flatMap(({ path, isPartition }) => (isPartition ? path : []));
  return { ...plan, status: "written", written: { outputs, manifest, mayBeLive: false } };
}
