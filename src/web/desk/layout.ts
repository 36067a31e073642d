// Gives what was chosen the paths that it would have on a disk. A browser does not say which directory a loose file is in.

import {
  baseOffsetInName,
  EPOCH_FILE,
  isDesktopLitter,
  isSegmentName,
  METADATA_FILE,
  METADATA_TOPIC,
  marksLogDirectory,
  QUORUM_FILE,
} from "../../format/files/names.js";
import { kindByContent, SNIFF_BYTES } from "../../format/files/sniff.js";
import { shortList } from "../../text/units.js";
import type { Found } from "../intake.js";
import { isConfigName } from "../names.js";

export type Files = ReadonlyMap<string, Blob>;

export interface Layout {
  files: Files;
  /** What to check: the folders and lone files at the top. */
  paths: string[];
  /** What the user should know of how they were taken. */
  notes: string[];
}

const isSideFile = (name: string): boolean =>
  (baseOffsetInName(name) !== null && !/\.log$/i.test(name)) || name === EPOCH_FILE || name === METADATA_FILE;

/** A name for the directory that these loose files are the contents of. Segments alone do not show that they belong together. */
function directoryOf(loose: readonly string[], hasFolders: boolean): string | null {
  if (hasFolders && loose.some(marksLogDirectory)) return "LOG_DIR";
  if (!loose.some(isSegmentName) || !loose.some(isSideFile)) return null;
  return loose.includes(QUORUM_FILE) ? `LOG_DIR/${METADATA_TOPIC}-0` : "PARTITION_DIR";
}

async function isText(file: Blob): Promise<boolean> {
  const head = await file
    .slice(0, SNIFF_BYTES)
    .arrayBuffer()
    .catch(() => new ArrayBuffer(0));
  return kindByContent(new Uint8Array(head)) === "text";
}

export async function layoutOf(chosen: readonly Found[]): Promise<Layout> {
  const found = chosen.filter(([path]) => !isDesktopLitter(path));
  const loose = found.filter(([path]) => !path.includes("/"));
  const names = loose.map(([path]) => path);
  const directory = directoryOf(names, loose.length < found.length);
  const files = new Map<string, Blob>();
  for (const [path, file] of found) {
    // Folders beside a partition's loose files are other partitions, and so is a second file of one name.
    const isInside = directory === "LOG_DIR" || (directory !== null && !path.includes("/"));
    let unique = isInside ? `${directory}/${path}` : path;
    for (let copy = 2; files.has(unique); copy++) unique = `PARENT_DIR_${copy}/${path}`;
    files.set(unique, file);
  }
  const tops = new Set(Array.from(files.keys(), (path) => path.split("/", 1)[0] as string));
  // A check of their directory would pass over notes and text logs too.
  const texts: string[] = [];
  for (const [name, file] of tops.size > 1 ? loose : [])
    if (tops.has(name) && !isSegmentName(name) && (isConfigName(name) || (await isText(file)))) texts.push(name);
  const leftOut = texts.length < tops.size ? new Set(texts) : new Set<string>();
  const unused = [...leftOut].filter((name) => !isConfigName(name));
  const notes = [
    directory !== null && `The loose files were taken to be all of one directory, which is called ${directory} here.`,
    unused.length > 0 && `Text files were left out: ${shortList(unused)}.`,
  ];
  return {
    files,
    paths: [...tops].filter((path) => !leftOut.has(path)),
    notes: notes.filter((note) => note !== false),
  };
}
