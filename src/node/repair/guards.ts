// The safety checks that a repair makes before it writes.

import { existsSync, readdirSync, readFileSync, realpathSync, statfsSync, statSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { OFFSET_INDEX_ENTRY_BYTES } from "../../../assembly/kafka-format.js";
import { SegscanError } from "../../base/errors.js";
import {
  CLEAN_SHUTDOWN,
  isSegmentName,
  METADATA_TOPIC,
  marksLogDirectory,
  offsetFileName,
  offsetsNaming,
  parsePartitionName,
} from "../../format/files/names.js";
import { attempt } from "../../storage/failures.js";
import { formatSize } from "../../text/units.js";
import { namesIn, nearestExisting } from "./durable.js";
import type { DirectoryWork } from "./work.js";

/** For the blocks that small files round up to, the manifest, and the file system's own needs. */
const SPARE_BYTES = 1024 * 1024;

export function refusal(message: string): SegscanError {
  return new SegscanError("repair-refused", message);
}

/** The path with its links followed, as far as it exists. */
function realPathOf(path: string): string {
  const whole = resolve(path);
  return existsSync(whole) ? realpathSync(whole) : join(realPathOf(dirname(whole)), basename(whole));
}

export type Located = Pick<DirectoryWork, "path" | "isPartition">;

/** A partition directory can be a link into another disk, and either side may be the broker's log directory. */
function logDirectoriesOf({ path, isPartition }: Located): string[] {
  return [resolve(path), realPathOf(path)].map((whole) => (isPartition ? dirname(whole) : whole));
}

/** Whether /proc/locks shows a lock on the file. Devices are not compared: overlays and btrfs report others there. */
function isLocked(path: string): boolean {
  const inode = statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;
  const locks = inode === undefined ? "" : (attempt(() => readFileSync("/proc/locks", "utf8")) ?? "");
  return new RegExp(` [0-9a-f]+:[0-9a-f]+:${inode} `).test(locks);
}

/** A node appends to its metadata log before it locks the directory. An open log's index is padded with zeros. */
function isOpenMetadataLog({ path }: Located): boolean {
  if (parsePartitionName(basename(resolve(path)))?.topic !== METADATA_TOPIC) return false;
  const base = offsetsNaming(namesIn(path), ".log").at(-1) ?? 0n;
  const index = attempt(() => readFileSync(join(path, offsetFileName(base, ".index"))));
  return index !== null && index.length > 0 && index.subarray(-OFFSET_INDEX_ENTRY_BYTES).every((byte) => byte === 0);
}

/**
 * A starting broker keeps the marker until it has reached its controller, but makes `.lock` at once. A clean stop
 * deletes `.lock`, or in Kafka 2.8 leaves it behind, older than the marker.
 */
function isMarkedStopped(logDirectory: string): boolean {
  const [marker, lock] = [CLEAN_SHUTDOWN, ".lock"].map((name) => attempt(() => statSync(join(logDirectory, name))));
  return marker != null && (lock?.mtimeMs ?? Number.NEGATIVE_INFINITY) < marker.mtimeMs;
}

/** Whether an entry is one that a new disk has, or that a write in progress has put there. */
export const isOnNewDisk = (name: string): boolean => name === "lost+found" || name.endsWith(".deleted");

/** Finding no lock proves nothing: /proc/locks hides the locks of other containers and hosts. */
export function brokerStateOf(directory: Located, isDeclaredStopped: boolean): "running" | "stopped" | "unknown" {
  const logDirectories = logDirectoriesOf(directory);
  if (logDirectories.some((path) => isLocked(join(path, ".lock")))) return "running";
  // No broker can run on a new disk.
  const isNew = (path: string): boolean =>
    namesIn(path).every(
      (name) => isOnNewDisk(name) || (name === `${METADATA_TOPIC}-0` && namesIn(join(path, name)).every(isOnNewDisk)),
    );
  if (logDirectories.every(isNew)) return "stopped";
  const isMarked = logDirectories.some(isMarkedStopped);
  return isDeclaredStopped || (isMarked && !isOpenMetadataLog(directory)) ? "stopped" : "unknown";
}

export function requireStopped(directories: readonly Located[], isDeclaredStopped: boolean): void {
  for (const directory of directories) {
    const [state, [logDirectory]] = [brokerStateOf(directory, isDeclaredStopped), logDirectoriesOf(directory)];
    if (state === "running") throw refusal(`A running broker holds the lock of ${logDirectory}. Stop it first.`);
    if (state === "unknown")
      throw refusal(
        `${logDirectory} has no clean-shutdown marker, or shows signs of a start since, so a broker that cannot be seen from here may be using it. Make sure that none is, and add --broker-stopped.`,
      );
  }
}

/**
 * Any other directory inside a log directory stops its broker from starting.
 * @param isOwn Whether an earlier run wrote to `path`, so that checkpoints there are only its output.
 */
export function requireOutsideLogs(path: string, inputs: readonly Located[], isOwn = false): void {
  const real = realPathOf(path);
  const partitions = inputs.filter(({ isPartition }) => isPartition).map((input) => realPathOf(input.path));
  for (let at = real; ; at = dirname(at)) {
    const names = attempt(() => readdirSync(at)) ?? [];
    const marks = names.filter((name) => isSegmentName(name) || name === CLEAN_SHUTDOWN || marksLogDirectory(name));
    const isLog = marks.some((name) => !(isOwn && at === real && name.endsWith("-checkpoint")));
    if (isLog || partitions.includes(at))
      throw refusal(
        `${path} is inside the log directory ${at}, where it would stop the broker. Choose a place outside it.`,
      );
    if (at === dirname(at) || at === sep) return;
  }
}

/** @param needs How many bytes will be written to each directory. */
export function requireSpace(needs: readonly (readonly [path: string, sizeBytes: number])[]): void {
  const byDevice = new Map<number, { path: string; sizeBytes: number }>();
  for (const [wanted, sizeBytes] of needs) {
    const path = nearestExisting(resolve(wanted));
    const { dev } = statSync(path);
    byDevice.set(dev, { path, sizeBytes: (byDevice.get(dev)?.sizeBytes ?? SPARE_BYTES) + sizeBytes });
  }
  for (const { path, sizeBytes } of byDevice.values()) {
    const { bavail, bsize } = statfsSync(path);
    if (bavail * bsize < sizeBytes)
      throw refusal(
        `The repair needs ${formatSize(sizeBytes)} on the disk of ${path}, and ${formatSize(bavail * bsize)} is free.`,
      );
  }
}
