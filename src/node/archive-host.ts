import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { readFromBytes } from "../base/bytes.js";
import { codeOf, messageOf } from "../base/errors.js";
import type { ContentOptions } from "../scan/contents.js";
import { type Spool, SpooledMember } from "../scan/spooled-member.js";
import type { ChunkStream } from "../storage/archive/members.js";
import type { ArchiveHost } from "../storage/archive/mount.js";

const MEMORY_BYTES = 8 * 1024 * 1024;
const GUNZIP_CHUNK_BYTES = 256 * 1024;

async function* gunzip(chunks: ChunkStream): ChunkStream {
  const stream = pipeline(chunks, createGunzip({ chunkSize: GUNZIP_CHUNK_BYTES }), () => undefined);
  try {
    yield* stream;
  } catch (error) {
    // What was inflated before the failure is still in its buffer.
    for (let chunk: Uint8Array | null = stream.read(); chunk !== null; chunk = stream.read()) yield chunk;
    throw error;
  }
}

/** Keeps the first bytes in memory, and the rest in a temporary file that has no name, so that a kill leaves nothing. */
class TemporarySpool implements Spool {
  private memoryBytes = 0;
  private fileBytes = 0;
  private descriptor: number | null = null;

  keep(bytes: Uint8Array): ReturnType<Spool["keep"]> {
    const sizeBytes = bytes.length;
    if (this.memoryBytes + sizeBytes <= MEMORY_BYTES) {
      this.memoryBytes += sizeBytes;
      return readerOf(new Uint8Array(bytes));
    }
    const start = this.fileBytes;
    const descriptor = this.append(bytes);
    return (position, into) =>
      readSync(descriptor, into, 0, Math.min(into.length, sizeBytes - position), start + position);
  }

  private append(bytes: Uint8Array): number {
    try {
      this.descriptor ??= openNameless();
      for (let at = 0; at < bytes.length; )
        at += writeSync(this.descriptor, bytes, at, bytes.length - at, this.fileBytes + at);
      this.fileBytes += bytes.length;
      return this.descriptor;
    } catch (error) {
      const message = `Reading this archive needs room in ${tmpdir()}. Set TMPDIR to another directory. (${messageOf(error)})`;
      throw Object.assign(new Error(message), { code: codeOf(error) });
    }
  }

  close(): void {
    if (this.descriptor !== null) closeSync(this.descriptor);
  }
}

/** A separate function, so that the closure holds only the copy and not the chunk that it came from. */
function readerOf(bytes: Uint8Array): ReturnType<Spool["keep"]> {
  return (position, into) => readFromBytes(bytes, position, into);
}

function openNameless(): number {
  const directory = mkdtempSync(join(tmpdir(), "segscan-"));
  try {
    return openSync(join(directory, "spool"), "w+", 0o600);
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

/** Reads archives into a temporary spool, which `close` frees. `contents` is as for {@link SpooledMember.take}. */
export function spoolingHost(contents: ContentOptions | null): ArchiveHost & { close(): void } {
  const spool = new TemporarySpool();
  return {
    gunzip,
    keep(member, set, release): Promise<void> {
      const file = new SpooledMember(spool);
      set(file);
      return file.take(member, contents, release);
    },
    close: () => spool.close(),
  };
}
