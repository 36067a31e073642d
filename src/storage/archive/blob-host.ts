// Reads archives in any runtime. A member that is cut short is left out, since its end would pass for damage.

import { BoundedSource } from "../byte-source.js";
import { sourceOf } from "../input.js";
import type { KeptMember } from "./contents.js";
import { gunzip, portableInflater } from "./gunzip.js";
import { InflateIndex } from "./inflate-index.js";
import { ArchiveLimit, type Member } from "./members.js";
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

/** Copies a member into a blob, which a browser may move to its disk. */
async function copied({ body }: Member): Promise<BlobMember> {
  const parts: Blob[] = [];
  let [chunks, heldBytes]: [BlobPart[], number] = [[], 0];
  for await (const chunk of body) {
    chunks.push(chunk as BlobPart);
    heldBytes += chunk.length;
    if (heldBytes < PART_BYTES) continue;
    parts.push(await storedBlob(chunks));
    [chunks, heldBytes] = [[], 0];
  }
  return new BlobMember(new Blob([...parts, await storedBlob(chunks)]));
}

const COPYING: Unpacker = {
  gunzip: (chunks) => gunzip(chunks, () => portableInflater()),
  keep: async (member, set) => set(await copied(member)),
};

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
        return set(await copied(member));
      let sizeBytes = 0;
      for await (const chunk of member.body) {
        sizeBytes += chunk.length;
        release(chunk);
      }
      const { position, deflatedBytes } = await member.place();
      if (isGzip) return set(inflatedMember(index, position, sizeBytes));
      const part = archive.slice(position, position + (deflatedBytes ?? sizeBytes));
      if (deflatedBytes === undefined) set(new BlobMember(part));
      else set(inflatedMember(new InflateIndex(() => sourceOf(part), true), 0, sizeBytes));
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
