import { counted, formatSize } from "../text/units.js";
import type { Choice } from "./intake.js";
import type { ReaderClient } from "./workers.js";

/** Where a browser cannot write to a file as it goes, the whole download must be held first. */
export const MAX_HELD_BYTES = 512 * 1024 * 1024;

interface FilePicker {
  showSaveFilePicker?(options: { suggestedName: string }): Promise<FileSystemFileHandle>;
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
export async function saveRecords(
  reader: ReaderClient,
  { files, paths }: Choice,
  onBytes: (sizeBytes: number) => void,
): Promise<string> {
  const name = "records.jsonl";
  const handle = await (window as FilePicker).showSaveFilePicker?.({ suggestedName: name });
  const writer = (handle === undefined ? heldFile(name) : await handle.createWritable()).getWriter();
  try {
    await reader.call("startExport", files, paths);
    for (let sizeBytes = 0; ; onBytes(sizeBytes)) {
      const chunk = await reader.call("nextExport");
      if ("skipped" in chunk) {
        await writer.close();
        return `Saved ${formatSize(sizeBytes)} of records.${chunk.skipped > 0 ? ` ${counted(chunk.skipped, "place")} could not be read.` : ""}`;
      }
      sizeBytes += chunk.length;
      await writer.write(chunk);
    }
  } catch (error) {
    await writer.abort();
    throw error;
  }
}
