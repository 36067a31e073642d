// What a repair and a rebuild do before they plan.

import { join, resolve, sep } from "node:path";
import { kindBySignature, SNIFF_BYTES } from "../../format/files/sniff.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { readStart } from "../../storage/read-file.js";
import { isBucketPath } from "../../storage/storage.js";
import { DiskStorage } from "../disk-storage.js";
import { refusal } from "./guards.js";
import { sweepLocksOf, undoRepair, unfinishedRepairIn } from "./in-place.js";

/** With neither `out` nor `backup`, nothing is written. */
export interface Destination {
  out?: string | undefined;
  /** Writes in place, and keeps the originals here. */
  backup?: string | undefined;
  brokerStopped?: boolean | undefined;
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
