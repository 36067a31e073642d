// Lists the files that were picked or dropped, with their paths.

import { sampleFiles } from "../features/check/sample.js";

export type Found = readonly [path: string, file: Blob];

export function* foundOfPicked(files: Iterable<File>): Iterable<Found> {
  for (const file of files) yield [file.webkitRelativePath || file.name, file];
}

export function foundOfSample(): Found[] {
  return Array.from(sampleFiles(), ([path, bytes]) => [path, new Blob([bytes])]);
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
export async function foundOfDropped({ items }: DataTransfer): Promise<Found[]> {
  const taken = new Set<string>();
  const found = Array.from(items, async (item: DroppedItem): Promise<Found[]> => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (!entry?.isDirectory) return file === null ? [] : [[file.name, file]];
    // Two replicas of a partition have the same name, and must not be mixed.
    // Chromium calls the second `data (1)`, which is no path on any disk, and no partition's name.
    const unnumbered = entry.name.replace(/ \(\d+\)(?=(\.[^.]*)?$)/, "");
    const name = taken.has(unnumbered) ? unnumbered : entry.name;
    let path = name;
    for (let copy = 2; taken.has(path); copy++) path = `PARENT_DIR_${copy}/${name}`;
    taken.add(path);
    // Chromium cannot list an entry from a page that was opened as a file, and only Chromium has handles.
    const handle = isSecureContext ? await item.getAsFileSystemHandle?.() : null;
    return handle ? filesUnderHandle(handle, path) : filesUnder(entry, path);
  });
  return (await Promise.all(found)).flat();
}
