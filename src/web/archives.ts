// Replaces the archives in a choice with their files. The page keeps each member whole, in the browser's own blob
// storage, since it goes back to them to show bytes and records.
import { isSegmentName } from "../format/files/names.js";
import { SNIFF_BYTES } from "../format/files/sniff.js";
import { type ArchiveNotes, joinNotes, type Keeper, readContents } from "../log/archives/contents.js";
import { archiveKindOf, type ChunkStream, membersOf } from "../storage/archive/members.js";
import type { ScanControls } from "../storage/options.js";
import type { Choice } from "./intake.js";

const PART_BYTES = 8 * 1024 * 1024;

async function* chunksOf(stream: ReadableStream<Uint8Array>): ChunkStream {
  const reader = stream.getReader();
  for (let { value } = await reader.read(); value !== undefined; { value } = await reader.read()) yield value;
}

function gunzip(chunks: ChunkStream): ChunkStream {
  const compressed = new ReadableStream<BufferSource>({
    async pull(controller) {
      const { value } = await chunks.next();
      if (value === undefined) controller.close();
      else controller.enqueue(value as BufferSource);
    },
  });
  return chunksOf(compressed.pipeThrough(new DecompressionStream("gzip")));
}

const BLOBS: Keeper<Blob> = {
  async keep({ body }, set) {
    const parts: Blob[] = [];
    let [chunks, heldBytes]: [BlobPart[], number] = [[], 0];
    for await (const chunk of body) {
      chunks.push(chunk as BlobPart);
      heldBytes += chunk.length;
      if (heldBytes < PART_BYTES) continue;
      parts.push(new Blob(chunks));
      [chunks, heldBytes] = [[], 0];
    }
    set(new Blob([...parts, ...chunks]));
  },
  unreadable: () => null,
};

export async function withArchivesOpened(choice: Choice, { signal, onProgress }: ScanControls): Promise<Choice> {
  const [files, paths] = [new Map(choice.files), [...choice.paths]];
  let archives: ArchiveNotes | undefined = choice.archives;
  for (const [at, path] of choice.paths.entries()) {
    const file = isSegmentName(path) ? undefined : files.get(path);
    const kind = file && archiveKindOf(new Uint8Array(await file.slice(0, SNIFF_BYTES).arrayBuffer()));
    if (!file || !kind) continue;
    async function* read(blob: Blob): ChunkStream {
      let doneBytes = 0;
      for await (const chunk of chunksOf(blob.stream())) {
        signal?.throwIfAborted();
        doneBytes += chunk.length;
        onProgress?.({ doneBytes, totalBytes: blob.size });
        yield chunk;
      }
    }
    const contents = await readContents(
      membersOf(read(file), kind, path, gunzip),
      (parts) => [path, ...parts].join("/"),
      BLOBS,
    );
    signal?.throwIfAborted();
    files.delete(path);
    for (const [member, blob] of contents.files) files.set(member, blob);
    paths[at] = contents.path;
    // A member that was left out would look like a missing segment.
    for (const { file: unread } of contents.observations) contents.partial.add(unread?.replace(/\/[^/]*$/, "") ?? "");
    archives = joinNotes(archives, contents);
  }
  return { files, paths, archives };
}
