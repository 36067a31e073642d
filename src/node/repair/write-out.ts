// `--out`: whole directories in a new place. A directory gets its name only once it is complete.

import { existsSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { sum } from "../../base/collections.js";
import {
  attributesOf,
  checksumOf,
  copyFile,
  isSame,
  makeDirectory,
  namesIn,
  nearestExisting,
  sync,
} from "./durable.js";
import { brokerStateOf, refusal, requireOutsideLogs, requireSpace } from "./guards.js";
import { withLocks } from "./lock.js";
import { loadManifest, type Manifest, newManifest, saveManifest } from "./manifest.js";
import { newBytesOf, quarantineBytesOf, stageChanges, writeQuarantine } from "./staging.js";
import type { DirectoryWork } from "./work.js";

const STAGING = ".segscan-partial";

export interface Written {
  /** What to install. */
  outputs: string[];
  manifest: string;
  mayBeLive: boolean;
}

const recordsOf = (out: string): string => `${resolve(out)}.segscan`;

const outputsOf = ({ isPartition, place, changes }: DirectoryWork): string[] =>
  isPartition ? [place] : Array.from(changes.keys(), (name) => posix.join(place, name));

/** The entries that appear in the destination itself. */
const topNamesOf = (directories: readonly DirectoryWork[]): string[] => [
  ...new Set(directories.flatMap(outputsOf).map((output) => output.split("/")[0] as string)),
];

/** The files, at any depth, that go into the copy as they are. */
function unchangedOf({ path, isPartition, changes }: DirectoryWork): string[] {
  const names = isPartition ? namesIn(path, true) : [];
  return names.filter((name) => !changes.has(name) && statSync(join(path, name), { throwIfNoEntry: false })?.isFile());
}

async function haveSameContents(a: string, b: string): Promise<boolean> {
  if (!statSync(a).isDirectory() || !statSync(b).isDirectory()) return isSame(await checksumOf(a), await checksumOf(b));
  const names = readdirSync(a).sort();
  if (names.join("/") !== readdirSync(b).sort().join("/")) return false;
  for (const name of names) if (!(await haveSameContents(join(a, name), join(b, name)))) return false;
  return true;
}

async function stage(directory: DirectoryWork, staging: string): Promise<Manifest["directories"][number]> {
  const { path, name, place, isPartition, changes } = directory;
  const into = join(staging, place);
  makeDirectory(into);
  const unchanged = unchangedOf(directory);
  for (const file of unchanged) {
    makeDirectory(join(into, file, ".."));
    await copyFile(join(path, file), join(into, file));
  }
  const files = await stageChanges(directory, (file) => join(into, file), false);
  const staged = [...unchanged.filter((file) => !file.includes("/")), ...changes.keys()];
  await directory.verify(new Map(staged.map((file) => [file, changes.get(file) === null ? null : join(into, file)])));
  const attributes = attributesOf(statSync(nearestExisting(path)));
  // A directory must be writable to be moved.
  sync(into, isPartition ? { attributes: { ...attributes, mode: attributes.mode | 0o700 } } : {});
  return { path: resolve(path), isPartition, folder: name, files, untouched: {} };
}

/** Each finished run with the same destination keeps its own manifest and quarantine. An unfinished one is redone. */
function runIn(records: string): { manifestPath: string; quarantine: string; earlier: Manifest[] } {
  const earlier: Manifest[] = [];
  for (let suffix = ""; ; suffix = `-${earlier.length + 1}`) {
    const manifestPath = join(records, `manifest${suffix}.json`);
    const manifest = loadManifest(manifestPath);
    if (manifest?.state !== "done") return { manifestPath, quarantine: join(records, `quarantine${suffix}`), earlier };
    earlier.push(manifest);
  }
}

export async function writeOut(
  directories: readonly DirectoryWork[],
  plan: unknown,
  out: string,
  isDeclaredStopped: boolean,
): Promise<Written> {
  const records = recordsOf(out);
  const names = directories.flatMap(outputsOf);
  const repeated = names.find((name, at) => names.indexOf(name) !== at);
  if (repeated !== undefined)
    throw refusal(`Two inputs would both be written as ${join(out, repeated)}. Repair them one at a time.`);
  requireOutsideLogs(out, directories, existsSync(records));
  requireOutsideLogs(records, directories);
  makeDirectory(out);
  return withLocks([{ path: out }], () => writeLocked(directories, plan, out, isDeclaredStopped));
}

async function writeLocked(
  directories: readonly DirectoryWork[],
  plan: unknown,
  out: string,
  isDeclaredStopped: boolean,
): Promise<Written> {
  const [records, staging] = [recordsOf(out), join(out, STAGING)];
  const names = topNamesOf(directories);
  const taken = (name: string): Error =>
    refusal(`${join(out, name)} exists, and is not this repair's result. Choose another place.`);
  const existing = names.filter((name) => existsSync(join(out, name)));
  if (existing[0] !== undefined && !existsSync(records)) throw taken(existing[0]);
  const copiedBytesOf = (directory: DirectoryWork): number =>
    sum(unchangedOf(directory), (file) => statSync(join(directory.path, file)).size);
  rmSync(staging, { recursive: true, force: true });
  requireSpace([
    [out, sum(directories, newBytesOf) + sum(directories, copiedBytesOf)],
    [records, sum(directories, quarantineBytesOf)],
  ]);

  const mayBeLive = directories.some((directory) => brokerStateOf(directory, isDeclaredStopped) !== "stopped");
  const manifest = newManifest("out", plan, [], mayBeLive);
  const { manifestPath, quarantine, earlier } = runIn(records);
  const written = { outputs: names.map((name) => join(out, name)), manifest: manifestPath, mayBeLive };
  try {
    for (const directory of directories) manifest.directories.push(await stage(directory, staging));
    for (const name of existing) if (!(await haveSameContents(join(staging, name), join(out, name)))) throw taken(name);
    const same = earlier.findIndex((run) => JSON.stringify(run.directories) === JSON.stringify(manifest.directories));
    if (existing.length === names.length && same >= 0)
      return { ...written, manifest: join(records, `manifest${same === 0 ? "" : `-${same + 1}`}.json`) };
    makeDirectory(records);
    for (const directory of directories) await writeQuarantine(directory, join(quarantine, directory.name));
    await saveManifest(manifestPath, manifest, "preparing");
    for (const name of names) if (!existing.includes(name)) renameSync(join(staging, name), join(out, name));
    sync(out);
    await saveManifest(manifestPath, manifest, "done");
    return written;
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}
