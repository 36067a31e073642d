// Opens what was chosen. The page keeps each member of an archive, since it goes back to them to show bytes and records.

import { type Logs, openLogs } from "../log/open-logs.js";
import { BLOB_HOST, BlobMember } from "../storage/archive/blob-host.js";
import { MemoryStorage } from "../storage/memory-storage.js";
import type { ScanControls } from "../storage/options.js";
import type { Choice } from "./intake.js";

/** A choice whose archives have been replaced with their members, so that they can be sent to workers. */
export interface OpenedChoice extends Choice {
  logs: Logs;
}

export async function openChoice(choice: Choice, controls: ScanControls): Promise<OpenedChoice> {
  const logs = await openLogs(new MemoryStorage(choice.files), choice.paths, {
    ...controls,
    archives: BLOB_HOST,
    tiered: {},
  });
  const files = new Map(choice.files);
  for (const archive of logs.archives) {
    files.delete(archive.root);
    for (const [path, member] of archive.files) if (member instanceof BlobMember) files.set(path, member.blob);
  }
  return { files, paths: choice.paths, logs };
}
