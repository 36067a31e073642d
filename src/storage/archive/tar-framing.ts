// Prepares a tar for the library, which knows neither archives joined with `cat` nor GNU's sparse members.

import { concatBytes } from "../../base/bytes.js";
import { decodeLossily } from "../../base/utf8.js";
import { ArchiveCut, type ChunkStream } from "./members.js";
import type { SparseMap } from "./sparse.js";

export const TAR_BLOCK_BYTES = 512;
const END_BYTES = 2 * TAR_BLOCK_BYTES;
/** GNU tar and bsdtar pad an archive to a multiple of this, unless asked otherwise. */
const RECORD_BYTES = 10_240;
const MAX_PADDING_BYTES = 4 * 1024 * 1024;
const [SIZE_AT, TYPE_AT, MAP_AT, HAS_MORE_AT, REAL_SIZE_AT, EXTENSION_HAS_MORE_AT] = [124, 156, 386, 482, 483, 504];
const NUMBER_BYTES = 12;
/** The types of header that describe the next member. */
const PREFIX_TYPES = "xgLKN";

/** Splits the stream so that every chunk but the last ends on a tar block boundary. Most are views, not copies. */
export async function* inWholeBlocks(chunks: ChunkStream): ChunkStream {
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

/** Octal, or with the top bit set, binary. */
function numberAt(block: Uint8Array, at: number): number {
  const field = block.subarray(at, at + NUMBER_BYTES);
  if ((field[0] ?? 0) >= 0x80) return field.subarray(1).reduce((value, byte) => value * 256 + byte, 0);
  return Number.parseInt(decodeLossily(field), 8) || 0;
}

const isZeros = (block: Uint8Array): boolean => block.every((byte) => byte === 0);

export class TarFraming {
  /** By the number of the member, from 0. */
  readonly sparseMaps = new Map<number, SparseMap>();
  /** Where each member's body starts, by its number. */
  readonly positions = new Map<number, number>();
  private position = 0;
  private members = 0;
  private bodyBytes = 0;
  /** The text of a pax header, while that is being read. */
  private pax: Uint8Array[] | null = null;
  /** The map that the next block continues. */
  private extended: SparseMap | null = null;
  private archiveBytes = 0;
  private zeroBytes = 0;

  /** Leaves out the blocks between two archives, and those that continue a sparse map. */
  async *frame(blocks: ChunkStream): ChunkStream {
    for await (const chunk of blocks) {
      let from = 0;
      for (let at = 0; at < chunk.length; ) {
        const isBody = this.extended === null && this.bodyBytes > 0;
        const bytes = chunk.subarray(at, at + (isBody ? this.bodyBytes : TAR_BLOCK_BYTES));
        const isKept = isBody ? this.passBody(bytes) : this.passBlock(bytes);
        if (isKept !== true && at > from) yield chunk.subarray(from, at);
        if (isKept instanceof ArchiveCut) throw isKept;
        this.archiveBytes += bytes.length;
        this.position += bytes.length;
        at += bytes.length;
        if (!isKept) from = at;
      }
      if (from < chunk.length) yield chunk.subarray(from);
    }
    if (this.zeroBytes >= END_BYTES) yield new Uint8Array(END_BYTES);
  }

  private passBody(bytes: Uint8Array): true {
    this.bodyBytes -= bytes.length;
    this.pax?.push(bytes.slice());
    return true;
  }

  private passBlock(block: Uint8Array): boolean | ArchiveCut {
    if (this.extended !== null) {
      this.addRegions(this.extended, block, 0, EXTENSION_HAS_MORE_AT);
      return false;
    }
    if (isZeros(block)) {
      this.zeroBytes += block.length;
      return this.zeroBytes > MAX_PADDING_BYTES && new ArchiveCut("it has a long run of zeros in place of a header");
    }
    if (this.zeroBytes > 0) {
      // Any other run of zeros is damage, which may have taken whole members.
      const isRecordEnd =
        this.archiveBytes % RECORD_BYTES === 0 &&
        this.zeroBytes > END_BYTES &&
        this.zeroBytes < END_BYTES + RECORD_BYTES;
      if (this.zeroBytes !== END_BYTES && !isRecordEnd)
        return new ArchiveCut(`it has ${this.zeroBytes} zero bytes in place of a header`);
      [this.archiveBytes, this.zeroBytes] = [0, 0];
    }
    this.readHeader(block);
    return true;
  }

  private readHeader(header: Uint8Array): void {
    const type = String.fromCharCode(header[TYPE_AT] ?? 0);
    const paxSize = this.pax && /(?:^|\n)\d+ size=(\d+)\n/.exec(decodeLossily(concatBytes(this.pax)))?.[1];
    // Links, devices and directories have no body, whatever their size.
    const sizeBytes = "123456".includes(type) ? 0 : Number(paxSize ?? numberAt(header, SIZE_AT));
    this.bodyBytes = Math.ceil(sizeBytes / TAR_BLOCK_BYTES) * TAR_BLOCK_BYTES;
    this.pax = type === "x" && sizeBytes < MAX_PADDING_BYTES ? [] : null;
    if (type === "S") {
      const map = { sizeBytes: numberAt(header, REAL_SIZE_AT), regions: [] };
      this.sparseMaps.set(this.members, map);
      this.addRegions(map, header, MAP_AT, HAS_MORE_AT);
    }
    if (!PREFIX_TYPES.includes(type)) this.positions.set(this.members++, this.position + TAR_BLOCK_BYTES);
  }

  private addRegions(map: SparseMap, block: Uint8Array, from: number, hasMoreAt: number): void {
    for (let at = from; at < hasMoreAt && block[at] !== 0; at += 2 * NUMBER_BYTES)
      map.regions.push({ position: numberAt(block, at), sizeBytes: numberAt(block, at + NUMBER_BYTES) });
    this.extended = block[hasMoreAt] ? map : null;
  }
}
