// Reads a tar archive, a gzipped one or a gzipped file, member by member.

import { createTarDecoder, type TarHeader } from "modern-tar";
import { concatBytes, hasAt } from "../../base/bytes.js";
import { messageOf } from "../../base/errors.js";
import { nextTask } from "../../base/tasks.js";
import { decodeLossily } from "../../base/utf8.js";
import { kindBySignature, SNIFF_BYTES } from "../../format/files/sniff.js";

/** A chunk stays valid after the next is asked for. */
export type ChunkStream = AsyncGenerator<Uint8Array, void>;

export interface Member {
  /** The components of its path, with no `.`, `..` or empty one. */
  parts: string[];
  kind: "file" | "directory" | "hard-link" | "unreadable";
  /** For a hard link, the path of its original. */
  target: string[];
  /** Why it is unreadable, if it is. */
  reason: string;
  /** Unknown for a gzipped file. */
  sizeBytes: number | null;
  /** Valid until the next member is asked for. */
  body: AsyncIterable<Uint8Array>;
}

/** The archive ends early, or its own framing is damaged. */
export class ArchiveCut extends Error {}

const TAR_BLOCK_BYTES = 512;
const TYPE_AT = 156;
const NAME_BYTES = 100;
/** An archive is padded with zeros to whole records, which are 10 KiB unless asked otherwise. */
const MAX_PADDING_BYTES = 129 * 1024;
const GNU_SPARSE = "S".charCodeAt(0);
const GNU_MAGIC = Array.from("ustar  ", (character) => character.charCodeAt(0));
const SPARSE = "It is stored as a sparse file. Make the archive without tar's --sparse.";
const LINK = "It is a symbolic link. Make the archive with tar's --dereference.";

/**
 * Also recognises a tar whose first header is old, damaged or behind a banner, which would otherwise be reported as a
 * damaged segment.
 */
export function archiveKindOf(head: Uint8Array): "tar" | "gzip" | null {
  // A segment's first byte is the high byte of an offset, which is zero.
  if (head[0] === 0) return null;
  if (kindBySignature(head) === "gzip") return "gzip";
  const text = String.fromCharCode(...head);
  const hasNumbers = /^[0-7 \0]{48}[0-7 ]{6}[0-7 \0]{2}/.test(text.slice(NAME_BYTES));
  return hasNumbers || /ustar(\0| {2}\0)/.test(text) ? "tar" : null;
}

const partsOf = (path = ""): string[] => path.split("/").filter((part) => !["", ".", ".."].includes(part));

async function* cutOnFailure(chunks: AsyncIterable<Uint8Array>): ChunkStream {
  try {
    yield* chunks;
  } catch (error) {
    throw new ArchiveCut(messageOf(error));
  }
}

/** Splits the stream so that every chunk but the last ends on a tar block boundary. Most are views, not copies. */
async function* inWholeBlocks(chunks: ChunkStream): ChunkStream {
  let rest: Uint8Array = new Uint8Array(0);
  try {
    for await (const chunk of chunks) {
      const from = rest.length === 0 ? 0 : Math.min(TAR_BLOCK_BYTES - rest.length, chunk.length);
      if (from > 0) rest = concatBytes([rest, chunk.subarray(0, from)]);
      if (rest.length % TAR_BLOCK_BYTES !== 0) continue;
      if (rest.length > 0) yield rest;
      const to = chunk.length - ((chunk.length - from) % TAR_BLOCK_BYTES);
      if (to > from) yield chunk.subarray(from, to);
      rest = chunk.subarray(to);
    }
  } catch (error) {
    if (rest.length > 0) yield rest;
    throw error;
  }
  if (rest.length > 0) yield rest;
}

/** The tar library treats GNU's sparse members as plain files, whose missing zeros would then look like damage. */
function noteSparseNames(blocks: Uint8Array, names: Set<string>): void {
  for (let at = 0; at < blocks.length; at += TAR_BLOCK_BYTES)
    if (blocks[at + TYPE_AT] === GNU_SPARSE && hasAt(blocks, at + 257, GNU_MAGIC))
      names.add(decodeLossily(blocks.subarray(at, at + NAME_BYTES)).split("\0", 1)[0] as string);
}

function describe(header: TarHeader, sparseNames: ReadonlySet<string>): Omit<Member, "body"> {
  const { name, type, linkname, size, pax = {} } = header;
  const member = {
    parts: partsOf(pax["GNU.sparse.name"] ?? name),
    target: partsOf(linkname),
    reason: "",
    sizeBytes: size,
  };
  const shortName = sparseNames.size === 0 ? "" : decodeLossily(new TextEncoder().encode(name).subarray(0, NAME_BYTES));
  if (sparseNames.has(shortName) || Object.keys(pax).some((key) => key.startsWith("GNU.sparse.")))
    return { ...member, kind: "unreadable", reason: SPARSE };
  if (type === "file" || type === "directory") return { ...member, kind: type };
  if (type === "link") return { ...member, kind: "hard-link" };
  return { ...member, kind: "unreadable", reason: type === "symlink" ? LINK : "It is not a regular file." };
}

async function* tarMembers(blocks: ChunkStream): AsyncGenerator<Member, void> {
  const { readable, writable } = createTarDecoder({ strict: true });
  const [entries, writer, sparseNames] = [readable.getReader(), writable.getWriter(), new Set<string>()];
  let pending: Promise<unknown> | null = null;
  let [trailingZeros, lastMemberBytes] = [0, 0];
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
  const feed = async (): Promise<void> => {
    try {
      for await (const chunk of blocks) {
        noteSparseNames(chunk, sparseNames);
        let end = chunk.length;
        while (end > 0 && chunk[end - 1] === 0) end--;
        trailingZeros = chunk.length - end + (end === 0 ? trailingZeros : 0);
        await writer.write(chunk);
      }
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
      yield { ...describe(entry.header, sparseNames), body: bodyOf(reader) };
      for await (const _ of bodyOf(reader));
    }
    // A preallocated copy that was interrupted ends in zeros, which tar itself accepts as the end of the archive.
    if (trailingZeros > lastMemberBytes + MAX_PADDING_BYTES)
      throw new ArchiveCut(`it ends in ${trailingZeros} zero bytes`);
  } finally {
    entries.cancel().catch(() => undefined);
  }
}

/**
 * Throws {@link ArchiveCut}, from a member's body or between members, where the input fails or ends early.
 * @param name The archive's file name, from which the one member of a gzipped file is named.
 */
export async function* membersOf(
  chunks: ChunkStream,
  kind: "tar" | "gzip",
  name: string,
  gunzip: (chunks: ChunkStream) => AsyncIterable<Uint8Array>,
): AsyncGenerator<Member, void> {
  const blocks = inWholeBlocks(cutOnFailure(kind === "gzip" ? gunzip(chunks) : chunks));
  const { value: head = new Uint8Array(0) } = await blocks.next();
  async function* whole(): ChunkStream {
    yield head;
    yield* blocks;
  }
  if (archiveKindOf(head.subarray(0, SNIFF_BYTES)) === "tar") yield* tarMembers(whole());
  else
    yield {
      parts: [name.replace(/\.gz$/i, "") || "segment"],
      kind: "file",
      target: [],
      reason: "",
      sizeBytes: null,
      body: whole(),
    };
}
