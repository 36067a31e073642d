// Tells the kinds of archive apart, and reads each within the limits.

import { kindBySignature, SNIFF_BYTES } from "../../format/files/sniff.js";
import { grouped } from "../../text/units.js";
import { ArchiveLimit, type ChunkStream, cutOnFailure, type Member } from "./members.js";
import { tarMembers } from "./tar.js";
import { inWholeBlocks } from "./tar-framing.js";

export type ArchiveKind = "tar" | "gzip" | "zstd" | "zip";

const NAME_BYTES = 100;
const MAX_MEMBERS = 1_000_000;
/** An idle broker's files are nearly all padding, which zstd shrinks about 13,000 times. */
const MAX_EXPANSION = 20_000;
const FREE_BYTES = 4 * 1024 ** 3;

/**
 * Also recognises a tar whose first header is old, damaged or behind a banner, which would otherwise be reported as a
 * damaged segment.
 */
export function archiveKindOf(head: Uint8Array): ArchiveKind | null {
  // A segment's first byte is the high byte of an offset, which is zero.
  if (head[0] === 0) return null;
  const signed = kindBySignature(head);
  if (signed === "gzip" || signed === "zstd" || signed === "zip") return signed;
  const text = String.fromCharCode(...head);
  const hasNumbers = /^[0-7 \0]{48}[0-7 ]{6}[0-7 \0]{2}/.test(text.slice(NAME_BYTES));
  return hasNumbers || /ustar(\0| {2}\0)/.test(text) ? "tar" : null;
}

/**
 * Throws `ArchiveCut`, from a member's body or between members, where the input fails or ends early.
 * @param name The archive's file name, from which the one member of a compressed file is named.
 */
export async function* streamedMembers(
  chunks: ChunkStream,
  kind: Exclude<ArchiveKind, "zip">,
  name: string,
  inflate: (chunks: ChunkStream) => ChunkStream,
): AsyncGenerator<Member, void> {
  const plain =
    kind === "gzip"
      ? inflate(chunks)
      : kind === "zstd"
        ? (await import("../../kernel/zstd-stream.js")).unzstd(chunks)
        : chunks;
  const blocks = inWholeBlocks(cutOnFailure(plain));
  const { value: head = new Uint8Array(0) } = await blocks.next();
  async function* whole(): ChunkStream {
    yield head;
    yield* blocks;
  }
  const parts = [name.replace(/\.(gz|zstd?)$/i, "") || "segment"];
  if (archiveKindOf(head.subarray(0, SNIFF_BYTES)) === "tar") yield* tarMembers(whole());
  else
    yield {
      parts,
      kind: "file",
      target: [],
      reason: "",
      sizeBytes: null,
      place: async () => ({ position: 0 }),
      body: whole(),
    };
}

/**
 * A member that states its size is refused before any of it is read.
 * @param packedBytes The archive's size, or for a pipe, what has come so far.
 */
export async function* withinLimits(
  members: AsyncIterable<Member>,
  packedBytes: () => number,
): AsyncGenerator<Member, void> {
  let [count, unpackedBytes] = [0, 0];
  const add = (sizeBytes: number): void => {
    unpackedBytes += sizeBytes;
    if (unpackedBytes > FREE_BYTES + MAX_EXPANSION * packedBytes())
      throw new ArchiveLimit(`it unpacks to more than 4 GiB plus ${grouped(MAX_EXPANSION)} times its size`);
  };
  async function* counted(body: Member["body"]): ChunkStream {
    for await (const chunk of body) {
      add(chunk.length);
      yield chunk;
    }
  }
  for await (const member of members) {
    if (++count > MAX_MEMBERS) throw new ArchiveLimit(`it has more than ${grouped(MAX_MEMBERS)} members`);
    add(member.sizeBytes ?? 0);
    yield member.sizeBytes === null ? { ...member, body: counted(member.body) } : member;
  }
}
