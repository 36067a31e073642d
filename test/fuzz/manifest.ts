// A manifest is read in order to be acted on, so its target goes on to the undo.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { crc32c } from "../../src/kernel/checksums.js";
import { undoRepair } from "../../src/node/repair/in-place.js";
import { loadManifest, MANIFEST, type Manifest } from "../../src/node/repair/manifest.js";
import { failureOf } from "../../src/storage/failures.js";
import type { Input } from "./samples.js";

const PLACEHOLDER = "/PARTITION";
const digestOf = (text: string) => ({ sizeBytes: text.length, crc32c: crc32c(Buffer.from(text)) });

export function sampleManifest(): Input {
  const [uid = 0, gid = 0] = [process.getuid?.(), process.getgid?.()];
  const before = { ...digestOf("old"), mode: 0o644, uid, gid, atimeMs: 1e12, mtimeMs: 1e12 };
  const files = [
    { name: "changed", before, after: digestOf("new") },
    { name: "added", before: null, after: digestOf("new") },
  ];
  const manifest: Manifest = {
    manifestVersion: 1,
    segscanVersion: "0.1.0",
    mode: "in-place",
    state: "done",
    startedAt: "2025-03-10T08:30:00.000Z",
    mayBeLive: false,
    directories: [{ path: PLACEHOLDER, isPartition: true, folder: "t-0", files, untouched: {} }],
    plan: null,
  };
  return { name: MANIFEST, bytes: Buffer.from(JSON.stringify(manifest)) };
}

export async function undoWith({ bytes }: Input): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "segscan-fuzz-"));
  const [partition, originals] = [join(root, "t-0"), join(root, "originals", "t-0")];
  try {
    for (const directory of [partition, originals]) mkdirSync(directory, { recursive: true });
    for (const name of ["changed", "added"]) writeFileSync(join(partition, name), "new");
    writeFileSync(join(originals, "changed"), "old");
    writeFileSync(join(root, MANIFEST), bytes.toString("latin1").replace(PLACEHOLDER, partition), "latin1");
    // A changed path could name a directory that is not ours.
    if (loadManifest(join(root, MANIFEST))?.directories.every(({ path }) => path === partition))
      await undoRepair(root, true).catch(failureOf);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
