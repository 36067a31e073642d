// `--in-place` and `--undo`. No input file changes until its original is safe in the backup and the manifest
// lists it, so a repair that fails at any point can be undone.

import { existsSync, readdirSync, renameSync, rmdirSync, rmSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { sum } from "../../base/collections.js";
import { changedInput } from "../../base/errors.js";
import { attempt } from "../../storage/failures.js";
import { attributesOf, checksumOf, copyFile, isSame, makeDirectory, namesIn, sync } from "./durable.js";
import { refusal, requireOutsideLogs, requireSpace, requireStopped } from "./guards.js";
import { isLockFile, type Locks, sweepLocks, withLocks } from "./lock.js";
import {
  type ChangedFile,
  loadManifest,
  MANIFEST,
  type Manifest,
  type ManifestDirectory,
  newManifest,
  saveManifest,
} from "./manifest.js";
import { makeRenames, startRenames, undoRenames } from "./renames.js";
import { newBytesOf, quarantineBytesOf, stageChanges, writeQuarantine } from "./staging.js";
import type { DirectoryWork, Rename } from "./work.js";

/** The suffix of staged files. If a broker starts mid-repair, it removes every file that ends in `.deleted`. */
const STAGED = ".segscan.deleted";

const stagedPath = (directory: string, name: string): string => join(directory, name + STAGED);
const originalsOf = (backup: string, { folder }: ManifestDirectory): string => join(backup, "originals", folder);

/** The size and modification time of each file in a directory, leaving out those in `except`. */
function stampsOf(directory: string, except: readonly { name: string }[] = []): Record<string, string> {
  const skipped = new Set([".lock", ...except.map(({ name }) => name)]);
  const stamps = namesIn(directory)
    .filter((name) => !skipped.has(name) && !name.endsWith(STAGED) && !isLockFile(name))
    .sort()
    .flatMap((name) => {
      const stats = statSync(join(directory, name), { throwIfNoEntry: false });
      return stats?.isFile() ? [[name, `${stats.size} ${Math.round(stats.mtimeMs)}`] as const] : [];
    });
  return Object.fromEntries(stamps);
}

function removeStaged({ path }: ManifestDirectory): void {
  for (const name of namesIn(path)) if (name.endsWith(STAGED)) rmSync(join(path, name));
}

function removeIfNew({ path, isNew }: ManifestDirectory): void {
  if (!isNew || !existsSync(path) || namesIn(path).length > 0) return;
  rmdirSync(path);
  sync(dirname(path));
}

/** A directory that is made or removed on the way is covered by the lock of the one above it. */
const lasting = <T extends { isNew?: boolean }>(directories: readonly T[]): T[] =>
  directories.filter(({ isNew }) => !isNew);

/** Segments go first and removals last, so that the disk never holds fewer records than before. */
function swapIn(directory: string, files: readonly { name: string; isPresent: boolean }[]): void {
  const rank = ({ name, isPresent }: (typeof files)[number]): number =>
    !isPresent ? 2 : name.endsWith(".log") ? 0 : 1;
  for (const { name, isPresent } of files.toSorted((a, b) => rank(a) - rank(b))) {
    if (isPresent) renameSync(stagedPath(directory, name), join(directory, name));
    else rmSync(join(directory, name), { force: true });
  }
  sync(directory);
}

async function backUp(directory: string, file: ChangedFile, originals: string): Promise<void> {
  const [path, copy] = [join(directory, file.name), join(originals, file.name)];
  if (!existsSync(path)) return;
  const attributes = attributesOf(statSync(path));
  await copyFile(path, copy, { attributes, skipsBadSectors: true });
  const checksum = await checksumOf(path);
  if (checksum === null || !isSame(checksum, await checksumOf(copy))) throw changedInput(path);
  file.before = { ...checksum, ...attributes };
}

async function prepare(directory: DirectoryWork, entry: ManifestDirectory, backup: string): Promise<void> {
  const { path, changes } = directory;
  if (entry.isNew) {
    makeDirectory(path);
    sync(path, { attributes: attributesOf(statSync(dirname(resolve(path)))), needsOwner: true });
  }
  entry.files = await stageChanges(directory, (name) => stagedPath(path, name), true);
  await directory.verify(new Map(Array.from(changes, ([name, parts]) => [name, parts && stagedPath(path, name)])));
  const originals = originalsOf(backup, entry);
  makeDirectory(originals);
  for (const file of entry.files) await backUp(path, file, originals);
  sync(originals);
  await writeQuarantine(directory, join(backup, "quarantine", entry.folder));
  entry.untouched = stampsOf(path, entry.files);
}

/** A repair that is killed just as it ends leaves its locks, and nothing else to do. */
export function sweepLocksOf(backup: string): void {
  const directories = loadManifest(join(backup, MANIFEST))?.directories ?? [];
  for (const { path } of [...directories, { path: backup }]) attempt(() => sweepLocks(path));
}

/**
 * The backup's manifest, if it holds a repair that was interrupted. Such a repair is undone before another is planned.
 */
export function unfinishedRepairIn(backup: string): Manifest | null {
  const manifest = loadManifest(join(backup, MANIFEST));
  return manifest?.mode === "in-place" && manifest.state !== "done" && manifest.state !== "undone" ? manifest : null;
}

function requireFreeBackup(backup: string, directories: readonly DirectoryWork[]): void {
  requireOutsideLogs(backup, directories);
  const manifest = loadManifest(join(backup, MANIFEST));
  if (manifest !== null && manifest.state !== "undone")
    throw refusal(`${backup} holds the backup of another repair. Choose a new directory.`);
  if (
    manifest === null &&
    existsSync(backup) &&
    readdirSync(backup).some((name) => name !== `${MANIFEST}.tmp` && !isLockFile(name))
  )
    throw refusal(`${backup} is not empty. Give --backup a new directory.`);
}

interface InPlaceOptions {
  backup: string;
  isDeclaredStopped: boolean;
  /** When the check began. A file that has changed since is not the one that was planned for. */
  checkedAtMs: number;
  renames?: readonly Rename[];
}

/** Returns the manifest's path. */
export function repairInPlace(
  directories: readonly DirectoryWork[],
  plan: unknown,
  options: InPlaceOptions,
): Promise<string> {
  requireStopped(directories, options.isDeclaredStopped);
  requireFreeBackup(options.backup, directories);
  return withLocks(
    directories.filter(({ path }) => existsSync(path)),
    (locks) => replaceFiles(directories, plan, options, locks),
  );
}

/** Whether another repair or a broker has written to a partition since it was checked. */
function isChangedSince({ path, isPartition, changes }: DirectoryWork, checkedAtMs: number): boolean {
  return [...changes.keys(), ...(isPartition || changes.size === 0 ? Object.keys(stampsOf(path)) : [])].some((name) => {
    const { ctimeMs = 0 } = statSync(join(path, name), { throwIfNoEntry: false }) ?? {};
    return ctimeMs > checkedAtMs + 1 && ctimeMs <= Date.now();
  });
}

async function replaceFiles(
  directories: readonly DirectoryWork[],
  plan: unknown,
  { backup, isDeclaredStopped, checkedAtMs, renames = [] }: InPlaceOptions,
  locks: Locks,
): Promise<string> {
  const stale = directories.find((directory) => isChangedSince(directory, checkedAtMs));
  if (stale !== undefined) throw changedInput(stale.path);
  const statsOf = ({ path, changes }: DirectoryWork) =>
    [...changes.keys()].flatMap((name) => statSync(join(path, name), { throwIfNoEntry: false }) ?? []);
  requireSpace([
    ...directories.map((directory) => [directory.path, newBytesOf(directory)] as const),
    [backup, sum(directories.flatMap(statsOf), ({ size }) => size) + sum(directories, quarantineBytesOf)],
  ]);
  const stamps = directories.map(({ path }) => JSON.stringify(stampsOf(path)));
  const entries = directories.map(({ path, name, isPartition }, at): ManifestDirectory => {
    const isRepeat = directories.findIndex((other) => other.name === name) !== at;
    const folder = isRepeat ? `${name}.${at}` : name;
    return {
      path: resolve(path),
      isPartition,
      folder,
      files: [],
      untouched: {},
      ...(existsSync(path) ? {} : { isNew: true }),
    };
  });
  const [manifest, manifestPath] = [newManifest("in-place", plan, entries, false, renames), join(backup, MANIFEST)];
  makeDirectory(backup);
  locks.take(backup);
  requireFreeBackup(backup, directories);
  await saveManifest(manifestPath, manifest, "preparing");
  try {
    for (const [at, directory] of directories.entries())
      await prepare(directory, entries[at] as ManifestDirectory, backup);
    requireStopped(directories, isDeclaredStopped);
    const changed = directories.find((directory, at) => JSON.stringify(stampsOf(directory.path)) !== stamps[at]);
    if (changed !== undefined) throw changedInput(changed.path);
    locks.confirm();
  } catch (error) {
    for (const entry of entries) removeStaged(entry);
    for (const entry of entries) removeIfNew(entry);
    throw error;
  }
  if (renames.length > 0) startRenames(backup);
  await saveManifest(manifestPath, manifest, "replacing");
  makeRenames(renames, backup);
  for (const { path, files } of entries)
    swapIn(
      path,
      files.map(({ name, after }) => ({ name, isPresent: after !== null })),
    );
  await saveManifest(manifestPath, manifest, "done");
  return manifestPath;
}

/** The files that the repair changed. Throws unless it is safe to put them back. */
async function filesToRestore(directory: ManifestDirectory, backup: string): Promise<ChangedFile[]> {
  const { path, files, untouched } = directory;
  const written = (name: string): Error =>
    refusal(
      `${join(path, name)} has changed since the repair, as when a broker has run. Putting the old files back could lose records, so nothing was undone.`,
    );
  const stamps = stampsOf(path, files);
  const other = Object.keys({ ...stamps, ...untouched }).find((name) => stamps[name] !== untouched[name]);
  if (other !== undefined) throw written(other);
  const changed: ChangedFile[] = [];
  for (const file of files) {
    const now = await checksumOf(join(path, file.name));
    if (isSame(now, file.before)) continue;
    if (!isSame(now, file.after)) throw written(file.name);
    const original = join(originalsOf(backup, directory), file.name);
    if (file.before !== null && !isSame(await checksumOf(original), file.before))
      throw refusal(`${original} is missing or damaged, so nothing was undone.`);
    changed.push(file);
  }
  return changed;
}

/** Puts back what an in-place repair replaced, however far it or an earlier undo got. Returns the files' paths. */
export async function undoRepair(backup: string, isDeclaredStopped: boolean): Promise<string[]> {
  const manifestPath = join(backup, MANIFEST);
  const manifest = loadManifest(manifestPath);
  if (manifest === null) throw refusal(`${backup} has no ${MANIFEST}, so no repair that used it has changed a file.`);
  if (manifest.mode !== "in-place")
    throw refusal(`${backup} belongs to a repair with --out, which left its input as it was.`);
  sweepLocksOf(backup);
  if (manifest.state === "undone") return [];
  requireStopped(manifest.directories, isDeclaredStopped);
  // The manifest is read again, since a repair may have ended just before the locks were taken.
  return withLocks([...lasting(manifest.directories), { path: backup }], () =>
    putBack(loadManifest(manifestPath) ?? manifest, backup),
  );
}

async function putBack(manifest: Manifest, backup: string): Promise<string[]> {
  const [{ directories }, manifestPath] = [manifest, join(backup, MANIFEST)];
  const work: [ManifestDirectory, ChangedFile[]][] = [];
  for (const directory of manifest.state === "preparing" ? [] : directories)
    work.push([directory, await filesToRestore(directory, backup)]);
  for (const directory of directories) removeStaged(directory);
  requireSpace(work.map(([{ path }, files]) => [path, sum(files, ({ before }) => before?.sizeBytes ?? 0)]));

  if (work.length > 0) await saveManifest(manifestPath, manifest, "undoing");
  for (const [directory, files] of work.filter(([, changed]) => changed.length > 0)) {
    for (const { name, before } of files) {
      const original = join(originalsOf(backup, directory), name);
      if (before !== null)
        await copyFile(original, stagedPath(directory.path, name), { attributes: before, needsOwner: true });
    }
    swapIn(
      directory.path,
      files.map(({ name, before }) => ({ name, isPresent: before !== null })),
    );
  }
  for (const directory of directories) removeIfNew(directory);
  const renamed = undoRenames(manifest.state === "preparing" ? [] : (manifest.renames ?? []), backup);
  await saveManifest(manifestPath, manifest, "undone");
  return [...work.flatMap(([{ path }, files]) => files.map(({ name }) => join(path, name))), ...renamed];
}
