// Reads archives in any runtime.

import { LimitReached } from "../../base/errors.js";
import { BoundedSource } from "../byte-source.js";
import { sourceOf } from "../input.js";
import type { KeptMember } from "./contents.js";
import { gunzip, portableInflater } from "./gunzip.js";
import { InflateIndex } from "./inflate-index.js";
import { ArchiveCut, ArchiveLimit, type Member } from "./members.js";
import type { ArchiveHost, Unpacker } from "./mount.js";

const PART_BYTES = 8 * 1024 * 1024;
/** A smaller member is always copied, since finding it again would cost several times its size. */
const SMALL_BYTES = 1024 * 1024;
/** Up to this much is copied in all, which spares a small archive a second inflating. */
const COPIED_BYTES = 64 * 1024 * 1024;

export class BlobMember implements KeptMember {
  readonly isThreadBound = false;
  readonly sizeBytes: number;

  constructor(readonly blob: Blob) {
    this.sizeBytes = blob.size;
  }

  open(): BoundedSource {
    return sourceOf(this.blob);
  }
}

/** A browser that has no room for a blob says so only when it is read. Asking is too slow for each small one. */
async function storedBlob(chunks: BlobPart[]): Promise<Blob> {
  const blob = new Blob(chunks);
  if (blob.size < SMALL_BYTES / 16) return blob;
  await blob
    .slice(-1)
    .arrayBuffer()
    .catch(() => {
      throw new ArchiveLimit("this browser has no room for what it unpacks to");
    });
  return blob;
}

/** Passes on each chunk of a member. Returns the cut, if the archive ends inside it. */
async function drain({ body }: Member, take: (chunk: Uint8Array) => unknown): Promise<ArchiveCut | null> {
  try {
    for await (const chunk of body) await take(chunk);
    return null;
  } catch (error) {
    if (error instanceof ArchiveCut) return error;
    throw error;
  }
}

/** Sets what has arrived of a member. The end of one that is cut short must not pass for damage, so a read there fails. */
function settle(member: Member, kept: KeptMember, cut: ArchiveCut | null, set: (file: KeptMember) => void): void {
  const sizeBytes = member.sizeBytes ?? kept.sizeBytes + 1;
  const open = (): BoundedSource => {
    const part = kept.open();
    const read = (position: number, into: Uint8Array): number | Promise<number> => {
      if (position >= kept.sizeBytes) throw new LimitReached("cut-archive");
      return part.readSome(position, into);
    };
    return new BoundedSource({ sizeBytes, read, close: () => part.borrow()() });
  };
  set(cut === null ? kept : { sizeBytes, isThreadBound: true, isReadAgain: true, open });
  if (cut !== null) throw cut;
}

/** Copies a member into a blob, which a browser may move to its disk. */
async function copy(member: Member, set: (file: KeptMember) => void): Promise<void> {
  const parts: Blob[] = [];
  const chunks: BlobPart[] = [];
  let heldBytes = 0;
  const cut = await drain(member, async (chunk) => {
    chunks.push(chunk as BlobPart);
    heldBytes += chunk.length;
    if (heldBytes < PART_BYTES) return;
    heldBytes = 0;
    parts.push(await storedBlob(chunks.splice(0)));
  });
  settle(member, new BlobMember(new Blob([...parts, await storedBlob(chunks)])), cut, set);
}

const COPYING: Unpacker = { gunzip: (chunks) => gunzip(chunks, () => portableInflater()), keep: copy };

const inflatedMember = (index: InflateIndex, position: number, sizeBytes: number): KeptMember => ({
  sizeBytes,
  isThreadBound: true,
  isReadAgain: true,
  open: () => new BoundedSource(index.readerOf(position, sizeBytes)),
});

/** Keeps only where each large member lies, and reads it from the archive again. */
function rereading(archive: Blob, isGzip: boolean, copiedBytes: number): Unpacker {
  const index = new InflateIndex(() => sourceOf(archive), false);
  let roomBytes = copiedBytes;
  return {
    gunzip: (chunks) => index.inflate(chunks),
    async keep(member, set, release) {
      const stated = member.sizeBytes ?? Number.POSITIVE_INFINITY;
      roomBytes -= stated;
      if (member.place === undefined || roomBytes >= 0 || stated <= Math.min(SMALL_BYTES, copiedBytes))
        return copy(member, set);
      let sizeBytes = 0;
      const cut = await drain(member, (chunk) => {
        sizeBytes += chunk.length;
        release(chunk);
      });
      // A zip's entry that fails at once has no place to be read from.
      const { position, deflatedBytes } =
        sizeBytes === 0 ? { position: 0, deflatedBytes: undefined } : await member.place();
      const part = archive.slice(position, position + (deflatedBytes ?? sizeBytes));
      const own = deflatedBytes === undefined ? null : new InflateIndex(() => sourceOf(part), true);
      const kept = isGzip
        ? inflatedMember(index, position, sizeBytes)
        : own
          ? inflatedMember(own, 0, sizeBytes)
          : new BlobMember(part);
      settle(member, kept, cut, set);
    },
  };
}

/** @param blobAt The archive itself, where it is a blob. Others, and zstd's, whose state is too large to save, are copied. */
export function blobHost(blobAt: (path: string) => Blob | undefined, copiedBytes = COPIED_BYTES): ArchiveHost {
  return {
    unpackerFor(path, kind) {
      const archive = blobAt(path);
      if (archive === undefined || kind === "zstd") return COPYING;
      return rereading(archive, kind === "gzip", kind === "tar" ? 0 : copiedBytes);
    },
  };
}
