import {
  ATTRIBUTES_AT,
  CODEC_MASK,
  CONTROL,
  CRC_AT,
  LAST_OFFSET_DELTA_AT,
  LEADER_EPOCH_AT,
  LEGACY_ATTRIBUTES_AT,
  LEGACY_CRC_AT,
  LENGTH_AT,
  MAGIC_0_KEY_AT,
  MAGIC_1_KEY_AT,
  MAGIC_AT,
  PREFIX_BYTES,
  RECORD_COUNT_AT,
} from "../../../assembly/kafka-format.js";
import { int32At, int64At } from "../../base/bytes.js";
import { crc32, crc32c } from "../../kernel/checksums.js";

const CURRENT_CRC = { castagnoli: true, storedAt: CRC_AT, coversFrom: ATTRIBUTES_AT };
const LEGACY_CRC = { castagnoli: false, storedAt: LEGACY_CRC_AT, coversFrom: MAGIC_AT };

/** Where a format keeps its CRC, and what that covers. */
export function crcLayout(magic: number): Readonly<{ castagnoli: boolean; storedAt: number; coversFrom: number }> {
  return magic >= 2 ? CURRENT_CRC : LEGACY_CRC;
}

export function computedCrc(batch: Uint8Array): number {
  const { castagnoli, coversFrom } = crcLayout(batch[MAGIC_AT] ?? 0);
  return (castagnoli ? crc32c : crc32)(batch.subarray(coversFrom));
}

export function crcHolds(batch: Uint8Array): boolean {
  return computedCrc(batch) === new RawHeader(0, batch).storedCrc();
}

/** The start of what may be a batch. Nothing in it is trusted, and bytes that are missing read as zeros. */
export class RawHeader {
  constructor(
    readonly position: number,
    readonly bytes: Uint8Array,
  ) {}

  get offset(): bigint {
    return int64At(this.bytes, 0);
  }

  get length(): number {
    return int32At(this.bytes, LENGTH_AT);
  }

  /** The end position according to its length field. */
  get end(): number {
    return this.position + PREFIX_BYTES + this.length;
  }

  get magic(): number {
    return this.bytes[MAGIC_AT] ?? 0;
  }

  /** -1 in magic 0 and 1, which have none. */
  get leaderEpoch(): number {
    return this.magic < 2 ? -1 : int32At(this.bytes, LEADER_EPOCH_AT);
  }

  get codecId(): number {
    return (this.bytes[this.magic < 2 ? LEGACY_ATTRIBUTES_AT : ATTRIBUTES_AT + 1] ?? 0) & CODEC_MASK;
  }

  get isControl(): boolean {
    return this.magic >= 2 && ((this.bytes[ATTRIBUTES_AT + 1] ?? 0) & CONTROL) !== 0;
  }

  storedCrc(magic = this.magic): number {
    return int32At(this.bytes, crcLayout(magic).storedAt) >>> 0;
  }

  /** Null for a legacy wrapper, whose offset is its last. */
  firstOffset(magic = this.magic): bigint | null {
    return magic < 2 && (this.bytes[LEGACY_ATTRIBUTES_AT] ?? 0) & CODEC_MASK ? null : this.offset;
  }

  lastOffset(magic = this.magic): bigint {
    return magic < 2 ? this.offset : this.offset + BigInt(int32At(this.bytes, LAST_OFFSET_DELTA_AT));
  }

  /** If the record count and the last offset delta agree, neither is likely to be damaged. */
  get countAgreesWithOffsets(): boolean {
    return int32At(this.bytes, RECORD_COUNT_AT) === int32At(this.bytes, LAST_OFFSET_DELTA_AT) + 1;
  }
}

/** Where a legacy message's value starts, according to its key length. The value's own length comes just before. */
export function legacyValueAt({ position, bytes }: RawHeader, magic: number): number {
  const keyAt = magic === 0 ? MAGIC_0_KEY_AT : MAGIC_1_KEY_AT;
  return position + keyAt + 8 + Math.max(int32At(bytes, keyAt), 0);
}

/**
 * Whether two different batches could be the same one, before and after the cleaner removed records or set the delete
 * horizon.
 */
export function isCompactedFormOf(header: RawHeader, batch: Uint8Array): boolean {
  const other = new RawHeader(0, batch);
  // The cleaner rewraps legacy messages, and from 4.0 on it converts them.
  if (header.magic < 2 || other.magic < 2) return header.magic !== other.magic || header.codecId !== 0;
  const differ = (at: number): boolean => int32At(header.bytes, at) !== int32At(batch, at);
  const isSamePlace = header.offset === other.offset && header.leaderEpoch === other.leaderEpoch;
  return isSamePlace && !differ(LAST_OFFSET_DELTA_AT) && (differ(RECORD_COUNT_AT) || differ(ATTRIBUTES_AT));
}
