// The steps that both ways of writing share: new files under other names, and the quarantine.

import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { sum } from "../../base/collections.js";
import { type FilePart, sizeOfParts } from "../../features/repair/file-parts.js";
import { isSegmentName } from "../../format/files/names.js";
import { type Attributes, attributesOf, makeDirectory, namesIn, nearestExisting, sync, writeParts } from "./durable.js";
import type { ChangedFile } from "./manifest.js";
import type { DirectoryWork } from "./work.js";

export const newBytesOf = ({ changes }: DirectoryWork): number =>
  sum([...changes.values()], (parts) => sizeOfParts(parts ?? []));
export const quarantineBytesOf = ({ quarantine }: DirectoryWork): number => sum([...quarantine.values()], sizeOfParts);

/**
 * The attributes of the file that is replaced. A new file takes them from the segment that its bytes or its name come
 * from, since retention uses a segment's file time if its records have no timestamps.
 */
function attributesFor(directory: string, name: string, parts: readonly FilePart[]): Attributes {
  const sources = parts.flatMap((part) =>
    "path" in part && resolve(part.path, "..") === resolve(directory) ? part.path : [],
  );
  for (const path of [join(directory, name), ...sources.slice(0, 1), join(directory, name.replace(/\.\w+$/, ".log"))]) {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats !== undefined) return attributesOf(stats);
  }
  const neighbour = namesIn(directory).sort().find(isSegmentName) ?? ".";
  const { mode, ...owner } = attributesOf(statSync(nearestExisting(join(directory, neighbour))));
  return { ...owner, mode: mode & 0o666, atimeMs: Date.now(), mtimeMs: Date.now() };
}

/** Writes a directory's new files wherever `stagedPath` says. */
export async function stageChanges(
  { path, changes }: DirectoryWork,
  stagedPath: (name: string) => string,
  needsOwner: boolean,
): Promise<ChangedFile[]> {
  const files: ChangedFile[] = [];
  for (const [name, parts] of changes) {
    const after =
      parts &&
      (await writeParts(stagedPath(name), parts, { attributes: attributesFor(path, name, parts), needsOwner }));
    files.push({ name, before: null, after });
  }
  return files;
}

export async function writeQuarantine({ path, quarantine }: DirectoryWork, folder: string): Promise<void> {
  if (quarantine.size === 0) return;
  makeDirectory(folder);
  for (const [name, parts] of quarantine) {
    const attributes = attributesFor(path, name, parts);
    await writeParts(join(folder, name), parts, { attributes, skipsBadSectors: true });
  }
  sync(folder);
}
