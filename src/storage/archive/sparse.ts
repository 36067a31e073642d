// A sparse member stores only the regions of a file that are not holes.

import { endOf, type Span } from "../../base/span.js";
import { decodeLossily } from "../../base/utf8.js";
import { ArchiveCut, type ChunkStream } from "./members.js";

export interface SparseMap {
  /** Of the whole file. */
  sizeBytes: number;
  regions: Span[];
}

const BLOCK_BYTES = 512;
const ZEROS_BYTES = 256 * 1024;
const MAX_MAP_BYTES = 16 * 1024 * 1024;
const BAD_MAP = "a sparse member's map does not fit its data";

function regionsOf(numbers: readonly string[]): Span[] {
  return Array.from({ length: numbers.length >> 1 }, (_, at) => ({
    position: Number(numbers[2 * at]),
    sizeBytes: Number(numbers[2 * at + 1]),
  }));
}

/** Reads a body in counted pieces. */
class Stored {
  private rest: Uint8Array = new Uint8Array(0);

  constructor(private readonly chunks: ChunkStream) {}

  async isAtEnd(): Promise<boolean> {
    if (this.rest.length === 0) this.rest = (await this.chunks.next()).value ?? this.rest;
    return this.rest.length === 0;
  }

  async *take(sizeBytes: number): ChunkStream {
    for (let left = sizeBytes; left > 0; ) {
      if (await this.isAtEnd()) throw new ArchiveCut(BAD_MAP);
      const piece = this.rest.subarray(0, left);
      [this.rest, left] = [this.rest.subarray(piece.length), left - piece.length];
      yield piece;
    }
  }

  /** In pax format 1.0 the map starts the body: a count, then a position and a size for each region, one a line. */
  async takeMap(): Promise<Span[]> {
    const lines: string[] = [];
    for (let [text, readBytes] = ["", 0]; lines.length <= 2 * Number(lines[0] ?? 0); readBytes += BLOCK_BYTES) {
      if (readBytes > MAX_MAP_BYTES) throw new ArchiveCut(BAD_MAP);
      for await (const piece of this.take(BLOCK_BYTES)) text += decodeLossily(piece);
      const whole = text.split("\n");
      text = whole.pop() ?? "";
      lines.push(...whole);
    }
    return regionsOf(lines.slice(1, 1 + 2 * Number(lines[0])));
  }
}

/** Null regions stand for a map that starts the body. */
export type SparseLayout = { sizeBytes: number; regions: Span[] | null };

/** The layout that a member's pax header gives. Undefined if it is not sparse, and null for a format that is not read. */
export function paxLayoutOf(pax: Readonly<Record<string, string>>): SparseLayout | null | undefined {
  const {
    "GNU.sparse.major": major,
    "GNU.sparse.map": map,
    "GNU.sparse.size": size,
    "GNU.sparse.realsize": realSize,
  } = pax;
  if (!Object.keys(pax).some((key) => key.startsWith("GNU.sparse."))) return undefined;
  const sizeBytes = Number(realSize ?? size);
  if (!Number.isSafeInteger(sizeBytes) || (major !== "1" && map === undefined)) return null;
  return { sizeBytes, regions: map === undefined ? null : regionsOf(map.split(",")) };
}

/** The whole file, with zeros for its holes. */
export async function* withHoles(body: ChunkStream, layout: SparseLayout): ChunkStream {
  const [stored, zeros] = [new Stored(body), new Uint8Array(ZEROS_BYTES)];
  let position = 0;
  for (const region of [
    ...(layout.regions ?? (await stored.takeMap())),
    { position: layout.sizeBytes, sizeBytes: 0 },
  ]) {
    if (!(region.position >= position && region.sizeBytes >= 0 && endOf(region) <= layout.sizeBytes))
      throw new ArchiveCut(BAD_MAP);
    for (; position < region.position; position += ZEROS_BYTES) yield zeros.subarray(0, region.position - position);
    yield* stored.take(region.sizeBytes);
    position = endOf(region);
  }
  if (!(await stored.isAtEnd())) throw new ArchiveCut(BAD_MAP);
}
