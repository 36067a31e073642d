// What a repair and a rebuild do before they plan.

import { join, resolve, sep } from "node:path";
import { requireStrings, wrongType } from "../../base/arguments.js";
import { requireSwitches } from "../../calls/plans.js";
import { kindBySignature, SNIFF_BYTES } from "../../format/files/sniff.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { requireControls, type ScanControls } from "../../storage/options.js";
import { readStart } from "../../storage/read-file.js";
import { isBucketPath } from "../../storage/storage.js";
import { DiskStorage } from "../disk-storage.js";
import { refusal } from "./guards.js";
import { sweepLocksOf, undoRepair, unfinishedRepairIn } from "./in-place.js";

/** With neither `out` nor `backup`, nothing is written. */
export interface Destination {
  /** Writes the result here, and only reads the input. */
  out?: string | undefined;
  /** Writes in place, and keeps the originals here. */
  backup?: string | undefined;
  /** Confirms that no broker is running, where no marker shows it. */
  brokerStopped?: boolean | undefined;
}

export function requireDestination(paths: readonly string[], options: Destination & ScanControls): void {
  requireStrings("paths", paths);
  requireControls(options);
  requireSwitches(options, "brokerStopped");
  const { out, backup } = options;
  for (const [name, path] of Object.entries({ out, backup }))
    if (path !== undefined && (typeof path !== "string" || path === "")) throw wrongType(name, "a directory", path);
  if (out !== undefined && backup !== undefined) throw new RangeError("out and backup cannot both be given");
}

/** Returns the files that were put back. */
export async function undoUnfinished(
  backup: string,
  paths: readonly string[],
  brokerStopped: boolean,
): Promise<string[]> {
  sweepLocksOf(backup);
  const manifest = unfinishedRepairIn(backup);
  const isGiven = (path: string): boolean =>
    paths.some((given) => `${path}${sep}`.startsWith(join(resolve(given), sep)));
  const other = manifest?.directories.find(({ path }) => !isGiven(path));
  if (other !== undefined)
    throw refusal(
      `${backup} holds an unfinished repair of ${other.path}. Run that repair again, or undo it, and give this one a new directory.`,
    );
  return manifest === null ? [] : undoRepair(backup, brokerStopped);
}

export async function refuseArchive(path: string): Promise<void> {
  if (isBucketPath(path)) throw refusal(`${path} is in a bucket, which a repair does not read. Copy it to a disk.`);
  const storage = new DiskStorage();
  const isFile = (await storage.status(path).catch(nullIfUnreadable))?.kind === "file";
  const start = isFile ? await readStart(storage, path, SNIFF_BYTES).catch(nullIfUnreadable) : null;
  if (["gzip", "tar", "zip", "zstd", "xz", "bzip2"].includes((start && kindBySignature(start.bytes)) ?? ""))
    throw refusal(`${path} is an archive, which a repair does not read. Unpack it, and give the directory.`);
}

export async function requireDisks(paths: readonly string[], { out = "", backup = "" }: Destination): Promise<void> {
  if ([out, backup].some(isBucketPath)) throw refusal("segscan never writes to a bucket. Give a directory.");
  for (const path of paths) await refuseArchive(path);
}
