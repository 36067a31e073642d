// Turns what was picked or dropped into a map of files by path.

import { SAMPLE_PATH, sampleFiles } from "../features/check/sample.js";
import { baseOffsetInName, EPOCH_FILE, isDesktopLitter, isSegmentName, METADATA_FILE } from "../format/files/names.js";

export type Files = ReadonlyMap<string, Blob>;

export interface Choice {
  files: Files;
  /** What to check: the folders and lone files at the top. */
  paths: string[];
}

type Found = readonly [path: string, file: Blob];

const LOOSE_FOLDER = "chosen files";
const belongsToPartition = (name: string): boolean =>
  isSegmentName(name) ||
  (baseOffsetInName(name) !== null && !/\.log$/i.test(name)) ||
  name === EPOCH_FILE ||
  name === METADATA_FILE;

function choiceOf(found: readonly Found[]): Choice {
  const loose = found.map(([path]) => path).filter(belongsToPartition);
  // Segments that come with side files are a partition. Without side files, nothing shows that they belong together.
  const isPartition = loose.some(isSegmentName) && !loose.every(isSegmentName);
  const files = new Map<string, Blob>();
  for (const [path, file] of found) {
    if (isDesktopLitter(path)) continue;
    let unique = isPartition && belongsToPartition(path) ? `${LOOSE_FOLDER}/${path}` : path;
    for (let copy = 2; files.has(unique); copy++) unique = path.replace(/(\.\w+)?$/, ` (${copy})$1`);
    files.set(unique, file);
  }
  return { files, paths: [...new Set(Array.from(files.keys(), (path) => path.split("/", 1)[0] as string))] };
}

export function choiceOfPicked(files: Iterable<File>): Choice {
  return choiceOf(Array.from(files, (file) => [file.webkitRelativePath || file.name, file]));
}

export function choiceOfSample(): Choice {
  return {
    files: new Map(Array.from(sampleFiles(), ([path, bytes]) => [path, new Blob([bytes])])),
    paths: [SAMPLE_PATH],
  };
}

async function filesUnder(entry: FileSystemEntry, path: string): Promise<Found[]> {
  if (entry.isFile)
    return [[path, await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject))]];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: Found[][] = [];
  // A directory gives its entries about a hundred at a time.
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return found.flat();
    found.push(...(await Promise.all(entries.map((child) => filesUnder(child, `${path}/${child.name}`)))));
  }
}

async function filesUnderHandle(handle: FileSystemHandle, path: string): Promise<Found[]> {
  if (handle.kind === "file") return [[path, await (handle as FileSystemFileHandle).getFile()]];
  const found: Promise<Found[]>[] = [];
  for await (const child of (handle as FileSystemDirectoryHandle).values())
    found.push(filesUnderHandle(child, `${path}/${child.name}`));
  return (await Promise.all(found)).flat();
}

type DroppedItem = DataTransferItem & { getAsFileSystemHandle?(): Promise<FileSystemHandle | null> };

/** Must be called during the drop event, after which the browser takes the items back. */
export async function choiceOfDropped({ items }: DataTransfer): Promise<Choice> {
  const taken = new Set<string>();
  const found = Array.from(items, async (item: DroppedItem): Promise<Found[]> => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (!entry?.isDirectory) return file === null ? [] : [[file.name, file]];
    // Two replicas of a partition have the same name, and must not be mixed.
    let path = entry.name;
    for (let copy = 2; taken.has(path); copy++) path = `copy ${copy}/${entry.name}`;
    taken.add(path);
    // Chromium cannot list an entry from a page that was opened as a file, and only Chromium has handles.
    const handle = isSecureContext ? await item.getAsFileSystemHandle?.() : null;
    return handle ? filesUnderHandle(handle, path) : filesUnder(entry, path);
  });
  return choiceOf((await Promise.all(found)).flat());
}
