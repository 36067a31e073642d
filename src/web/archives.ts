// Opens what was chosen. The page keeps each member of an archive whole, in the browser's own blob storage, since it
// goes back to them to show bytes and records.

import { type Logs, openLogs } from "../log/open-logs.js";
import type { KeptMember } from "../storage/archive/contents.js";
import { portableInflater } from "../storage/archive/gunzip.js";
import type { ArchiveHost } from "../storage/archive/mount.js";
import type { BoundedSource } from "../storage/byte-source.js";
import { sourceOf } from "../storage/input.js";
import { MemoryStorage } from "../storage/memory-storage.js";
import type { ScanControls } from "../storage/options.js";

import type { Choice } from "./intake.js";

const PART_BYTES = 8 * 1024 * 1024;

class BlobMember implements KeptMember {
  readonly isThreadBound = false;
  readonly sizeBytes: number;

  constructor(readonly blob: Blob) {
    this.sizeBytes = blob.size;
  }

  open(): BoundedSource {
    return sourceOf(this.blob);
  }
}

/** A member that is cut short is left out, since a worker would report the end of its blob as damage. */
const keep: ArchiveHost["keep"] = async ({ body }, set) => {
  const parts: Blob[] = [];
  let [chunks, heldBytes]: [BlobPart[], number] = [[], 0];
  for await (const chunk of body) {
    chunks.push(chunk as BlobPart);
    heldBytes += chunk.length;
    if (heldBytes < PART_BYTES) continue;
    parts.push(new Blob(chunks));
    [chunks, heldBytes] = [[], 0];
  }
  set(new BlobMember(new Blob([...parts, ...chunks])));
};

/** A choice whose archives have been replaced with their members, so that they can be sent to workers. */
export interface OpenedChoice extends Choice {
  logs: Logs;
}

export async function openChoice(choice: Choice, controls: ScanControls): Promise<OpenedChoice> {
  const logs = await openLogs(new MemoryStorage(choice.files), choice.paths, {
    ...controls,
    archives: { newInflater: portableInflater, keep },
    tiered: {},
  });
  const files = new Map(choice.files);
  for (const archive of logs.archives) {
    files.delete(archive.root);
    for (const [path, member] of archive.files) if (member instanceof BlobMember) files.set(path, member.blob);
  }
  return { files, paths: choice.paths, logs };
}
