// Random access to deflated data, from states of the inflater that are saved on the way.

import { ioError } from "../../base/errors.js";
import { limiter } from "../../base/tasks.js";
import { type BoundedSource, type ByteReader, bytesAt } from "../byte-source.js";
import { chunksOf, LOOK_BACK_BYTES, StreamReader } from "../stream-reader.js";
import { type CopyableInflater, gunzip, portableInflater } from "./gunzip.js";
import type { ChunkStream } from "./members.js";

interface Checkpoint {
  packedPosition: number;
  position: number;
  /** Null between gzip members. */
  inflater: CopyableInflater | null;
}

/** Each takes about 40 KiB. Past this many, every other one is dropped. */
const MAX_CHECKPOINTS = 256;
const FIRST_SPACING_BYTES = 4 * 1024 * 1024;
const PACKED_CHUNK_BYTES = 256 * 1024;

export class InflateIndex {
  private checkpoints: Checkpoint[];

  constructor(
    private readonly openPacked: () => BoundedSource,
    isRaw: boolean,
    private spacingBytes = FIRST_SPACING_BYTES,
  ) {
    this.checkpoints = [{ packedPosition: 0, position: 0, inflater: isRaw ? portableInflater(true) : null }];
  }

  /** Inflates the packed bytes that follow a checkpoint, and saves new checkpoints past the last. */
  async *inflate(packed: ChunkStream, from = this.checkpoints[0] as Checkpoint): ChunkStream {
    let { packedPosition, position } = from;
    const onChunk = (sizeBytes: number, inflater: CopyableInflater | null): void => {
      packedPosition += sizeBytes;
      if (position < (this.checkpoints.at(-1) as Checkpoint).position + this.spacingBytes) return;
      if (this.checkpoints.push({ packedPosition, position, inflater: inflater?.copy() ?? null }) <= MAX_CHECKPOINTS)
        return;
      this.checkpoints = this.checkpoints.filter((_, at) => at % 2 === 0);
      this.spacingBytes *= 2;
    };
    for await (const chunk of gunzip(packed, () => portableInflater(), from.inflater?.copy() ?? null, onChunk)) {
      position += chunk.length;
      yield chunk;
    }
  }

  private checkpointBefore(position: number): Checkpoint {
    return this.checkpoints.findLast((checkpoint) => checkpoint.position <= position) as Checkpoint;
  }

  private async *packedFrom(start: number): ChunkStream {
    const source = this.openPacked();
    try {
      for (let at = start; at < (source.sizeBytes ?? 0); at += PACKED_CHUNK_BYTES)
        yield await bytesAt(source, at, PACKED_CHUNK_BYTES);
    } finally {
      await source.close();
    }
  }

  /** It stops at `to`, so that it never meets a cut that follows. */
  private async *range(from: number, to: number): ChunkStream {
    const start = this.checkpointBefore(from);
    let { position } = start;
    for await (const chunk of this.inflate(this.packedFrom(start.packedPosition), start)) {
      if (position + chunk.length > from) yield chunk.subarray(Math.max(from - position, 0), to - position);
      position += chunk.length;
      if (position >= to) return;
    }
    throw ioError("ESTALE", "The archive is shorter than when it was first read.");
  }

  /** Some of the inflated bytes. Reads that lie close together share one inflater. */
  readerOf(start: number, sizeBytes: number): ByteReader {
    let open = null as { reader: StreamReader; from: number; reached: number } | null;
    const inTurn = limiter(1);
    const close = async (): Promise<void> => {
      const reader = open?.reader;
      open = null;
      await reader?.close();
    };
    const isNear = ({ from, reached }: { from: number; reached: number }, position: number): boolean =>
      position >= Math.max(from, reached - LOOK_BACK_BYTES / 2) &&
      this.checkpointBefore(start + position).position <= start + reached + this.spacingBytes;
    const read = async (position: number, into: Uint8Array): Promise<number> => {
      if (open === null || !isNear(open, position)) {
        await close();
        const reader = new StreamReader(chunksOf(this.range(start + position, start + sizeBytes)));
        open = { reader, from: position, reached: position };
      }
      const readBytes = await open.reader.read(position - open.from, into);
      open.reached = Math.max(open.reached, position + readBytes);
      return readBytes;
    };
    return { sizeBytes, read: (position, into) => inTurn(() => read(position, into)), close: () => inTurn(close) };
  }
}
