// The record of a repair, kept beside its output or in its backup. Every later release must be able to read it.
import { readFileSync } from "node:fs";
import version from "#embedded/version.js";
import { codeOf } from "../../errors.js";
import type { RepairPlan } from "../../report/repair-plan.js";
import { toJson } from "../../report/report.js";
import { type Attributes, type Digest, replaceFile } from "./durable.js";
import { refusal } from "./guards.js";

export const MANIFEST = "manifest.json";

export interface ChangedFile {
  name: string;
  /** Null for a file that the repair adds. Only a repair in place records it. */
  before: (Digest & Attributes) | null;
  /** Null for a file that the repair removes. */
  after: Digest | null;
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
}

export interface Manifest {
  manifestVersion: 1;
  segscanVersion: string;
  mode: "out" | "in-place";
  /** No input file changes before `replacing`. */
  state: "preparing" | "replacing" | "done" | "undoing" | "undone";
  startedAt: string;
  /** Output of a directory that may be live must not be installed. */
  mayBeLive: boolean;
  directories: ManifestDirectory[];
  /** For people to read: it is written as JSON, and never read back. */
  plan: unknown;
}

export function newManifest(
  mode: Manifest["mode"],
  plan: RepairPlan,
  directories: ManifestDirectory[],
  mayBeLive: boolean,
): Manifest {
  const startedAt = new Date().toISOString();
  return {
    manifestVersion: 1,
    segscanVersion: version,
    mode,
    state: "preparing",
    startedAt,
    mayBeLive,
    directories,
    plan,
  };
}

export function saveManifest(path: string, manifest: Manifest, state: Manifest["state"]): Promise<void> {
  manifest.state = state;
  return replaceFile(path, Buffer.from(`${toJson(manifest)}\n`));
}

const isName = (name: unknown): boolean => typeof name === "string" && /^(?!\.\.?$)[^/]+$/.test(name);

/** Null if there is no such file. */
export function loadManifest(path: string): Manifest | null {
  let manifest: Partial<Manifest> | null = null;
  try {
    manifest = JSON.parse(readFileSync(path, "utf8")) as Partial<Manifest> | null;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return null;
    if (!(error instanceof SyntaxError)) throw error;
  }
  if (typeof manifest?.manifestVersion === "number" && manifest.manifestVersion > 1)
    throw refusal(`${path} was written by a later segscan. Use that one.`);
  const isWhole = (directory: ManifestDirectory | null): boolean =>
    typeof directory?.path === "string" &&
    isName(directory.folder) &&
    directory.untouched instanceof Object &&
    Array.isArray(directory.files) &&
    directory.files.every((file) => isName(file?.name));
  if (manifest?.manifestVersion !== 1 || !Array.isArray(manifest.directories) || !manifest.directories.every(isWhole))
    throw refusal(`${path} is not the manifest of a repair, or it is damaged.`);
  return manifest as Manifest;
}
