import { ATTRIBUTES_AT, HEADER_BYTES, MAGIC_AT, MIN_LENGTH, PREFIX_BYTES } from "../../../assembly/kafka-format.js";
import { crcLayout, type RawHeader } from "../../format/batch/raw-header.js";
import { crc32, locateFlippedBit } from "../../kernel/checksums.js";
import { MAX_EXPLAINED_BYTES } from "../limits.js";
import type { FlippedBit } from "../summary.js";
import type { Reading, Window } from "../window.js";

/**
 * Tests whether a batch's stored CRC matches for a given end position, ignoring its length and magic fields.
 * Tests at rising positions continue one checksum, so many of them cost no more than the last.
 */
export class BodyCheck {
  private checkedTo = Number.POSITIVE_INFINITY;
  /** The running checksums, indexed by magic. */
  private crcs: (number | null)[] = [];

  constructor(
    private readonly window: Window,
    private readonly header: RawHeader,
  ) {}

  /** The magic for which the CRC matches, or null. */
  *magicIfEndingAt(end: number): Reading<number | null> {
    const { window, header } = this;
    const sizeBytes = end - header.position;
    if (sizeBytes < PREFIX_BYTES + MIN_LENGTH || sizeBytes > MAX_EXPLAINED_BYTES) return null;
    if (end < this.checkedTo) this.restart();
    if (!window.canReadAgain(this.checkedTo)) return null;
    for (const [magic, crc] of this.crcs.entries()) {
      if (crc !== null) this.crcs[magic] = yield* window.checksum(magic === 2, this.checkedTo, end, crc);
    }
    this.checkedTo = end;
    const magic = this.crcs.findIndex((crc, candidate) => crc === header.storedCrc(candidate));
    return magic < 0 || (magic === 2 && sizeBytes < HEADER_BYTES) ? null : magic;
  }

  private restart(): void {
    // A legacy CRC covers the magic byte, which may be the one that is damaged.
    const afterMagic = this.header.bytes.subarray(MAGIC_AT + 1, ATTRIBUTES_AT);
    this.crcs = [crc32(Uint8Array.of(0, ...afterMagic)), crc32(Uint8Array.of(1, ...afterMagic)), 0];
    this.checkedTo = this.header.position + ATTRIBUTES_AT;
  }
}

export interface CrcMismatch {
  storedCrc: number;
  computedCrc: number;
  flippedBit: FlippedBit | null;
}

/** Describes the CRC mismatch of the batch that `header` declares. Null if its bytes cannot be read again. */
export function* explainMismatch(window: Window, header: RawHeader): Reading<CrcMismatch | null> {
  const { position, end } = header;
  if (end - position > MAX_EXPLAINED_BYTES || !window.canReadAgain(position)) return null;
  const { castagnoli, coversFrom } = crcLayout(header.magic);
  const computedCrc = yield* window.checksum(castagnoli, position + coversFrom, end);
  if (computedCrc === null) return null;
  return { storedCrc: header.storedCrc(), computedCrc, flippedBit: flippedBitOf(header, computedCrc) };
}

/** Other damage to a batch of this size looks like a flipped bit in about one case out of this many. */
export function flippedBitOdds(sizeBytes: number): number {
  return Math.round(2 ** 31 / (8 * sizeBytes));
}

/** The one bit of the batch that `header` declares whose flip would explain its CRC, if there is one. */
export function flippedBitOf(header: RawHeader, computedCrc: number): FlippedBit | null {
  const { position, end } = header;
  const { castagnoli, storedAt, coversFrom } = crcLayout(header.magic);
  const difference = header.storedCrc() ^ computedCrc;
  if (difference === 0) return null;
  if ((difference & (difference - 1)) === 0) {
    const fromTop = Math.clz32(difference);
    return { position: position + storedAt + (fromTop >> 3), bit: 7 - (fromTop & 7) };
  }
  const index = locateFlippedBit(castagnoli, difference, end - position - coversFrom);
  return index < 0 ? null : { position: position + coversFrom + (index >> 3), bit: index & 7 };
}
