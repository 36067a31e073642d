// What every kind of archive is read as: one member after another.

import { messageOf } from "../../base/errors.js";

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
  /** Unknown for a file that is compressed by itself. */
  sizeBytes: number | null;
  /** Where its bytes lie in one piece: in the archive, or for a compressed tar or file, in what that unpacks to. */
  place?(): Promise<{ position: number; deflatedBytes?: number }>;
  /** Valid until the next member is asked for. */
  body: AsyncIterable<Uint8Array>;
}

/** The archive ends early, or its own framing is damaged. */
export class ArchiveCut extends Error {}

/** The archive is past a limit. */
export class ArchiveLimit extends ArchiveCut {}

export const partsOf = (path = ""): string[] => path.split("/").filter((part) => !["", ".", ".."].includes(part));

export async function* cutOnFailure(chunks: AsyncIterable<Uint8Array>): ChunkStream {
  try {
    yield* chunks;
  } catch (error) {
    throw new ArchiveCut(messageOf(error));
  }
}
