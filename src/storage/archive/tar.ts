// Reads a tar archive, member by member.

import { createTarDecoder, type TarHeader } from "modern-tar";
import { viewOf } from "../../base/bytes.js";
import { messageOf } from "../../base/errors.js";
import { nextTask } from "../../base/tasks.js";
import { ArchiveCut, type ChunkStream, type Member, partsOf } from "./members.js";
import { paxLayoutOf, type SparseMap, withHoles } from "./sparse.js";
import { TarFraming } from "./tar-framing.js";

/** An archive is padded with zeros to whole records, which are 10 KiB unless asked otherwise. */
const MAX_PADDING_BYTES = 129 * 1024;
const SPARSE = "It is stored as a sparse file in an obsolete format. Make the archive without tar's --sparse-version.";
const LINK = "It is a symbolic link. Make the archive with tar's --dereference.";

function memberOf(header: TarHeader, body: ChunkStream, gnuMap: SparseMap | undefined, position: number): Member {
  const { name, type, linkname, size, pax = {} } = header;
  const member = {
    parts: partsOf(pax["GNU.sparse.name"] ?? name),
    target: partsOf(linkname),
    reason: "",
    sizeBytes: size,
    body,
  };
  const layout = gnuMap ?? paxLayoutOf(pax);
  if (layout === null) return { ...member, kind: "unreadable", reason: SPARSE };
  if (layout !== undefined)
    return { ...member, kind: "file", sizeBytes: layout.sizeBytes, body: withHoles(body, layout) };
  if (type === "file" || type === "directory") return { ...member, kind: type, place: async () => ({ position }) };
  if (type === "link") return { ...member, kind: "hard-link" };
  return { ...member, kind: "unreadable", reason: type === "symlink" ? LINK : "It is not a regular file." };
}

/** @param blocks Each chunk ends on a block boundary. */
export async function* tarMembers(blocks: ChunkStream): AsyncGenerator<Member, void> {
  const { readable, writable } = createTarDecoder({ strict: true });
  const [entries, writer, framing] = [readable.getReader(), writable.getWriter(), new TarFraming()];
  let pending: Promise<unknown> | null = null;
  let [trailingZeros, lastMemberBytes, count] = [0, 0, 0];
  let wake = (): void => undefined;

  // A failed stream drops its queued data, so wait until the reader has consumed everything before ending it.
  const untilStarved = async (): Promise<void> => {
    for (let seen: Promise<unknown> | null = null; seen === null || seen !== pending; ) {
      if (pending === null)
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      seen = pending;
      await nextTask();
    }
  };
  async function* counted(): ChunkStream {
    for await (const chunk of blocks) {
      let end = chunk.length;
      // Eight bytes at a time, since a preallocated segment may be a GiB of zeros.
      for (const view = viewOf(chunk); end >= 8 && (view.getInt32(end - 4) | view.getInt32(end - 8)) === 0; ) end -= 8;
      while (end > 0 && chunk[end - 1] === 0) end--;
      trailingZeros = chunk.length - end + (end === 0 ? trailingZeros : 0);
      yield chunk;
    }
  }
  const feed = async (): Promise<void> => {
    try {
      for await (const chunk of framing.frame(counted())) await writer.write(chunk);
      await untilStarved();
      await writer.close();
    } catch (error) {
      await untilStarved();
      await writer.abort(error);
    }
  };
  const read = async <T>(reader: ReadableStreamDefaultReader<T>): Promise<T | undefined> => {
    const result = reader.read();
    pending = result;
    wake();
    try {
      return (await result).value;
    } catch (error) {
      throw error instanceof ArchiveCut ? error : new ArchiveCut(messageOf(error));
    } finally {
      pending = null;
    }
  };
  async function* bodyOf(reader: ReadableStreamDefaultReader<Uint8Array>): ChunkStream {
    for (let chunk = await read(reader); chunk !== undefined; chunk = await read(reader)) yield chunk;
  }

  feed().catch(() => undefined);
  try {
    for (let entry = await read(entries); entry !== undefined; entry = await read(entries)) {
      const reader = entry.body.getReader();
      lastMemberBytes = entry.header.size;
      yield memberOf(
        entry.header,
        bodyOf(reader),
        framing.sparseMaps.get(count),
        framing.positions.get(count) as number,
      );
      framing.positions.delete(count);
      framing.sparseMaps.delete(count++);
      for await (const _ of bodyOf(reader));
    }
    // A preallocated copy that was interrupted ends in zeros, which tar itself accepts as the end of the archive.
    if (trailingZeros > lastMemberBytes + MAX_PADDING_BYTES)
      throw new ArchiveCut(`it ends in ${trailingZeros} zero bytes`);
  } finally {
    entries.cancel().catch(() => undefined);
  }
}
