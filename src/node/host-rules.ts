// What only this machine can say of a log directory: whether its owner may write there, and whether there is room.

import { readdirSync, type Stats, statfsSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Observation, observe } from "../findings/observation.js";
import { isBrokerFileName, METADATA_TOPIC, parsePartitionName } from "../format/files/names.js";
import type { LogDirectory } from "../log/log-directory.js";
import { attempt } from "../storage/failures.js";

const [READ, WRITE, ENTER] = [4, 2, 1];
/** A start writes checkpoints, snapshots and metadata records, each in new blocks. */
const MIN_FREE_BYTES = 1024 * 1024;

/** A broker opens these for writing. It replaces its other files by renaming new ones, which needs only the directory. */
const OPENED_TO_WRITE = /^\.lock$|^\d{20}\.(log|index|timeindex|txnindex)$/;

function allows({ uid, gid, mode }: Stats, owner: Stats, wanted: number): boolean {
  const bits = uid === owner.uid ? mode >> 6 : gid === owner.gid ? mode >> 3 : mode;
  return (bits & wanted) === wanted;
}

/** The first thing in a directory, or the directory itself, that the owner cannot use. */
function firstDenied(directory: string, owner: Stats): { path: string; stats: Stats } | null {
  const files = (attempt(() => readdirSync(directory)) ?? []).filter(
    (name) => name === ".lock" || isBrokerFileName(name),
  );
  for (const name of ["", ...files]) {
    const path = join(directory, name);
    const stats = attempt(() => statSync(path));
    const wanted = name === "" ? READ | WRITE | ENTER : OPENED_TO_WRITE.test(name) ? READ | WRITE : READ;
    if (stats && !allows(stats, owner, wanted)) return { path, stats };
  }
  return null;
}

/** One finding at most for the log directory's own files, and one for each partition. */
function observeAccess({ path: logDirectory, isInLogDirs }: LogDirectory): Observation[] {
  const owner = attempt(() => statSync(logDirectory));
  // Root may write anything. Windows, which has no such modes, reports root too.
  if (!owner || owner.uid === 0) return [];
  const partitions = (attempt(() => readdirSync(logDirectory)) ?? []).filter((name) => {
    const topic = parsePartitionName(name)?.topic;
    return topic === METADATA_TOPIC || (topic !== undefined && isInLogDirs);
  });
  return ["", ...partitions].flatMap((name) => {
    const denied = firstDenied(join(logDirectory, name), owner);
    if (denied === null || (denied.path === join(logDirectory, name) && !denied.stats.isDirectory())) return [];
    const { uid: fileOwner, mode } = denied.stats;
    const fact = {
      code: "unwritable-file",
      owner: owner.uid,
      fileOwner,
      mode: (mode & 0o777).toString(8),
      logDirectory,
    } as const;
    return observe(fact, "error", { file: denied.path });
  });
}

function observeRoom({ path }: LogDirectory): Observation[] {
  const disk = attempt(() => statfsSync(path));
  // Some file systems count neither blocks nor inodes.
  if (!disk || disk.blocks === 0) return [];
  const [freeBytes, lacksInodes] = [disk.bavail * disk.bsize, disk.files > 0 && disk.ffree === 0];
  return freeBytes < MIN_FREE_BYTES || lacksInodes
    ? [observe({ code: "disk-full", freeBytes, lacksInodes }, "error", { file: path })]
    : [];
}

export function inspectDirectory(directory: LogDirectory): Observation[] {
  return [...observeRoom(directory), ...observeAccess(directory)];
}
