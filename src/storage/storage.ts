import { concatBytes } from "../base/bytes.js";
import { codeOf, messageOf } from "../base/errors.js";
import type { ReadFailure } from "../log/partition-facts.js";
import { LimitReached } from "../scan/window.js";
import type { BoundedSource } from "./byte-source.js";

/** The batches at the start of a file that were verified as it streamed past, and whose bytes are gone. */
export interface IntactPrefix {
  intactBytes: number;
  rowsAt(position: number): Promise<Int32Array | null>;
}

export interface FileStatus {
  /** A stream is a pipe or a device: it can be read once, from start to end. */
  kind: "file" | "directory" | "stream";
  sizeBytes: number;
  /** The same for every path to one file. */
  identity: string;
  /** Changes whenever the file does. */
  stamp: string;
  /** Present for a member of an archive, which only this thread can read. */
  archived?: IntactPrefix | null;
}

export interface DirectoryEntry {
  name: string;
  isDirectory: boolean;
}

/** The files that a job reads: a disk's, or those dropped on a page. Failures are thrown with a POSIX `code`. */
export interface Storage {
  status(path: string): FileStatus;
  list(directory: string): DirectoryEntry[];
  open(path: string): BoundedSource;
  join(directory: string, name: string): string;
  /** The directory that holds `path`, and its name there. */
  split(path: string): { directory: string; name: string };
}

/** Tells a failure to read, which is a finding, from a fault in the program, which is thrown again. */
export function failureOf(error: unknown): ReadFailure {
  if (error instanceof LimitReached) return { errorCode: null, reason: "The archive does not hold all of it." };
  const errorCode = codeOf(error) ?? null;
  if (!/^E[A-Z0-9]+$|^Unknown system error/.test(errorCode ?? "")) throw error;
  return { errorCode, reason: messageOf(error) };
}

/** The result of a call that may find its file gone or closed to it. */
export function attempt<T>(call: () => T): T | null {
  try {
    return call();
  } catch (error) {
    failureOf(error);
    return null;
  }
}

const SLICE_BYTES = 96 * 1024;

/** Reads a side file, up to `maxBytes`. `isPadding` ends the reading at a piece that shows that the rest is empty. */
export async function readSideFile(
  tree: Storage,
  path: string,
  maxBytes: number,
  isPadding?: (slice: Uint8Array) => boolean,
): Promise<{ bytes: Uint8Array; sizeBytes: number }> {
  const source = tree.open(path);
  try {
    const sizeBytes = source.sizeBytes ?? 0;
    const wantedBytes = Math.min(sizeBytes, maxBytes);
    const slices: Uint8Array[] = [];
    for (let at = 0; at < wantedBytes; at += SLICE_BYTES) {
      const slice = new Uint8Array(Math.min(SLICE_BYTES, wantedBytes - at));
      slices.push(slice.subarray(0, await source.read(at, slice)));
      if (isPadding?.(slice)) break;
    }
    return { bytes: concatBytes(slices), sizeBytes };
  } finally {
    await source.close();
  }
}
