// Reads archives in any runtime. Each member is kept whole as a blob, which a browser may move to its disk.

import type { BoundedSource } from "../byte-source.js";
import { sourceOf } from "../input.js";
import type { KeptMember } from "./contents.js";
import { portableInflater } from "./gunzip.js";
import type { ArchiveHost } from "./mount.js";

const PART_BYTES = 8 * 1024 * 1024;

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

export const BLOB_HOST: ArchiveHost = { newInflater: portableInflater, keep };
