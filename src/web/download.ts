import { messageOf } from "../base/errors.js";
import { counted, formatSize } from "../text/units.js";
import type { Controls, DeskClient } from "./client.js";

/** Where a browser cannot write to a file as it goes, the whole download must be held first. */
export const MAX_HELD_BYTES = 512 * 1024 * 1024;

interface FilePicker {
  showSaveFilePicker?(options: { suggestedName: string }): Promise<FileSystemFileHandle & { remove?(): Promise<void> }>;
}

export function saveBlob(name: string, blob: Blob): void {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function heldFile(name: string): WritableStream<Uint8Array<ArrayBuffer>> {
  const chunks: Blob[] = [];
  let sizeBytes = 0;
  return new WritableStream({
    write: (chunk) => {
      sizeBytes += chunk.length;
      if (sizeBytes > MAX_HELD_BYTES)
        throw new Error(
          `This browser can save at most ${formatSize(MAX_HELD_BYTES)} of records. Choose fewer files, or use segscan dump.`,
        );
      chunks.push(new Blob([chunk]));
    },
    close: () => saveBlob(name, new Blob(chunks, { type: "application/x-ndjson" })),
  });
}

/** Saves every readable record as JSON Lines, and returns a sentence that reports the result. */
export async function saveRecords(desk: DeskClient, { signal, onProgress }: Controls): Promise<string> {
  const [name, ask] = ["records.jsonl", desk.askWith({ signal })];
  const handle = await (window as FilePicker).showSaveFilePicker?.({ suggestedName: name }).catch(() => null);
  if (handle === null) return "Nothing was saved.";
  let writer: WritableStreamDefaultWriter | undefined;
  try {
    writer = (handle === undefined ? heldFile(name) : await handle.createWritable()).getWriter();
    await ask("export", true);
    for (let sizeBytes = 0; ; onProgress?.({ doneBytes: sizeBytes, totalBytes: null })) {
      const chunk = await ask("nextExport");
      if ("skipped" in chunk) {
        await writer.close();
        // Putting a large file in its place takes a while, and a stop during that counts too.
        if (handle?.remove !== undefined) signal?.throwIfAborted();
        return `Saved ${formatSize(sizeBytes)} of records.${chunk.skipped > 0 ? ` ${counted(chunk.skipped, "place")} could not be read.` : ""}`;
      }
      sizeBytes += chunk.length;
      await writer.write(chunk);
    }
  } catch (error) {
    // The dialog has made an empty file, which must not pass for a log with no records.
    for (const undo of [() => writer?.abort(), () => handle?.remove?.(), () => desk.ask("export", false)])
      await undo()?.catch(() => undefined);
    throw new Error(`Nothing was saved. ${messageOf(error)}`);
  }
}
