import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { createGunzip } from "node:zlib";
import { readFromBytes } from "../base/bytes.js";
import { codeOf, messageOf } from "../base/errors.js";
import type { ContentOptions } from "../scan/contents.js";
import { type Spool, SpooledMember } from "../scan/spooled-member.js";
import { gunzip, INFLATED_CHUNK_BYTES, type Inflater } from "../storage/archive/gunzip.js";
import type { ArchiveHost, Unpacker } from "../storage/archive/mount.js";

const MEMORY_BYTES = 4 * 1024 * 1024;

/** zlib goes on from one member to the next by itself, and stops at zeros. */
function newInflater(): Inflater {
  const stream = createGunzip({ chunkSize: INFLATED_CHUNK_BYTES });
  let [failure, givenBytes] = [null as Error | null, 0];
  let wake = (): void => undefined;
  for (const event of ["readable", "end"]) stream.on(event, () => wake());
  stream.on("error", (error) => {
    failure = error;
    wake();
  });
  return {
    async *write(bytes) {
      let isWritten = false;
      givenBytes += bytes.length;
      stream.write(bytes, () => {
        isWritten = true;
        wake();
      });
      for (;;) {
        // What was inflated before a failure is still in its buffer.
        const chunk: Uint8Array | null = stream.read();
        if (chunk !== null) yield chunk;
        else if (failure !== null) throw failure;
        else if (isWritten || stream.readableEnded) break;
        else await new Promise<void>((resolve) => (wake = resolve));
      }
      const leftBytes = givenBytes - stream.bytesWritten;
      if (leftBytes === 0) return null;
      stream.destroy();
      return bytes.subarray(bytes.length - leftBytes);
    },
    end: async () => void (await buffer(stream.end())),
  };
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
  const unpacker: Unpacker = {
    gunzip: (chunks) => gunzip(chunks, newInflater),
    keep(member, set, release): Promise<void> {
      const file = new SpooledMember(spool);
      set(file);
      return file.take(member, contents, release);
    },
  };
  return { unpackerFor: () => unpacker, close: () => spool.close() };
}
