// The record of a repair, kept beside its output or in its backup. Every later release must be able to read it.

import { readFileSync } from "node:fs";
import { isAbsolute } from "node:path";
import version from "#embedded/version.js";
import { codeOf } from "../../base/errors.js";
import { hasFields, isCount, isText, listOf, oneOf, orNull, type Test, upTo } from "../../base/shape.js";
import { toJson } from "../../text/json.js";
import { type Attributes, type Checksum, replaceFile } from "./durable.js";
import { refusal } from "./guards.js";
import type { Rename } from "./work.js";

export const MANIFEST = "manifest.json";
const MODES = ["out", "in-place"] as const;
const STATES = ["preparing", "replacing", "done", "undoing", "undone"] as const;

export interface ChangedFile {
  name: string;
  /** Null for a file that the repair adds. Only a repair in place records it. */
  before: (Checksum & Attributes) | null;
  /** Null for a file that the repair removes. */
  after: Checksum | null;
}

export interface ManifestDirectory {
  /** Absolute. */
  path: string;
  isPartition: boolean;
  /** The name of its folders under `originals/` and the quarantine. */
  folder: string;
  files: ChangedFile[];
  /** The size and time of each file that a repair in place left alone. */
  untouched: Record<string, string>;
  /** Set if the directory did not exist before. */
  isNew?: boolean;
}

export interface Manifest {
  /** 2 if it has renames or a new directory, which an undo that knows only 1 would leave in place. */
  manifestVersion: 1 | 2;
  segscanVersion: string;
  mode: (typeof MODES)[number];
  /** No input file changes before `replacing`. */
  state: (typeof STATES)[number];
  startedAt: string;
  /** Set if a broker may have been running on the input, in which case the output must not be installed. */
  mayBeLive: boolean;
  directories: ManifestDirectory[];
  /** Made in this order, before any file is replaced. */
  renames?: readonly Rename[];
  /** For people to read: it is written as JSON, and never read back. */
  plan: unknown;
}

export function newManifest(
  mode: Manifest["mode"],
  plan: unknown,
  directories: ManifestDirectory[],
  mayBeLive: boolean,
  renames: readonly Rename[] = [],
): Manifest {
  const isPlain = renames.length === 0 && !directories.some(({ isNew }) => isNew);
  const startedAt = new Date().toISOString();
  return {
    manifestVersion: isPlain ? 1 : 2,
    segscanVersion: version,
    mode,
    state: "preparing",
    startedAt,
    mayBeLive,
    directories,
    ...(isPlain ? {} : { renames }),
    plan,
  };
}

export function saveManifest(path: string, manifest: Manifest, state: Manifest["state"]): Promise<void> {
  manifest.state = state;
  return replaceFile(path, Buffer.from(`${toJson(manifest)}\n`));
}

const isName: Test = (value) => isText(value) && /^(?!\.\.?$)[^/\0]+$/.test(value);
const isPath: Test = (value) => isText(value) && isAbsolute(value) && !value.includes("\0");
const isUint32 = upTo(2 ** 32 - 1);
const CHECKSUM = { sizeBytes: isCount, crc32c: isUint32 };
const ATTRIBUTES = {
  mode: upTo(0o7777),
  uid: isUint32,
  gid: isUint32,
  atimeMs: Number.isFinite,
  mtimeMs: Number.isFinite,
};

const isFile = hasFields<ChangedFile>({
  name: isName,
  before: orNull(hasFields<Checksum & Attributes>({ ...CHECKSUM, ...ATTRIBUTES })),
  after: orNull(hasFields<Checksum>(CHECKSUM)),
});
const isDirectory = hasFields<ManifestDirectory>({
  path: isPath,
  isPartition: oneOf(true, false),
  folder: isName,
  files: listOf(isFile),
  untouched: (value) => value instanceof Object && Object.values(value).every(isText),
  isNew: oneOf(true, false, undefined),
});
/** Every field that an undo acts on, so that it cannot stop halfway at a bad one. */
const isManifest = hasFields<Pick<Manifest, "manifestVersion" | "mode" | "state" | "directories" | "renames">>({
  manifestVersion: oneOf(1, 2),
  mode: oneOf(...MODES),
  state: oneOf(...STATES),
  directories: listOf(isDirectory),
  renames: (value) => value === undefined || listOf(hasFields<Rename>({ from: isPath, to: isPath }))(value),
});

/** Null if there is no such file. */
export function loadManifest(path: string): Manifest | null {
  let manifest: Partial<Manifest> | null = null;
  try {
    manifest = JSON.parse(readFileSync(path, "utf8")) as Partial<Manifest> | null;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return null;
    if (!(error instanceof SyntaxError)) throw error;
  }
  if (typeof manifest?.manifestVersion === "number" && manifest.manifestVersion > 2)
    throw refusal(`${path} was written by a later segscan. Use that one.`);
  if (!isManifest(manifest)) throw refusal(`${path} is not the manifest of a repair, or it is damaged.`);
  return manifest as Manifest;
}
