// A small batch is too short to fold, but a run of them is not. The CRC is linear, so adjacent magic 2 batches can be
// made one message: the bytes that no CRC covers become zeros, except for four that cancel the register which a good
// batch before them leaves. The run is good if it ends with the register that its last batch's CRC states.

import { BATCH_CRC, BATCH_FIRST_OFFSET, BATCH_LEADER_EPOCH, BATCH_SIZE, BATCH_WORDS } from "./abi";
import { describeMagic2 } from "./batches";
import { crc32c } from "./crc";
import {
  ATTRIBUTES_AT,
  CRC_AT,
  HEADER_BYTES,
  LEADER_EPOCH_AT,
  LENGTH_AT,
  MAGIC_AT,
  PREFIX_BYTES,
} from "./kafka-format";
import { loadInt32, setResult } from "./memory";

/** Inverting a message's first four bytes stands for the CRC's initial value. */
function invertStart(at: usize): void {
  store<u32>(at, ~load<u32>(at, ATTRIBUTES_AT), ATTRIBUTES_AT);
}

function restoreHeaders(at: usize, row: usize, rows: i32): void {
  for (; rows > 0; rows--, row += BATCH_WORDS * 4) {
    const sizeBytes = load<u32>(row, BATCH_SIZE * 4);
    store<u64>(at, bswap(load<u64>(row, BATCH_FIRST_OFFSET * 4)));
    store<u32>(at, bswap<u32>(sizeBytes - PREFIX_BYTES), LENGTH_AT);
    store<u32>(at, bswap(load<u32>(row, BATCH_LEADER_EPOCH * 4)), LEADER_EPOCH_AT);
    store<u8>(at, 2, MAGIC_AT);
    store<u32>(at, load<u32>(row, BATCH_CRC * 4), CRC_AT);
    invertStart(at);
    at += sizeBytes;
  }
}

/**
 * Like `walkBatches`, for magic 2 batches that start before `before`, and with one CRC for all the rows. It overwrites the headers of the batches
 * that it counts. If one of them is bad, it counts none and leaves the bytes as they were.
 * Result: the size of the run, good or bad.
 */
export function walkChain(
  from: usize,
  before: usize,
  to: usize,
  start: usize,
  stopFlags: i32,
  table: usize,
  maxRows: i32,
): i32 {
  let at = from;
  let rows = 0;
  let register: u32 = 0;
  for (let row = table; rows < maxRows && at < before && to - at > <usize>MAGIC_AT; row += BATCH_WORDS * 4, rows++) {
    // A negative length is too large as well.
    const length = <usize>loadInt32(at + LENGTH_AT);
    if (load<u8>(at, MAGIC_AT) !== 2 || length < <usize>HEADER_BYTES - PREFIX_BYTES || length > to - at - PREFIX_BYTES)
      break;
    const sizeBytes = length + PREFIX_BYTES;
    if (inline.always(describeMagic2(at, start + at - from, sizeBytes, row)) & stopFlags) break;
    const stored = <u32>loadInt32(at + CRC_AT);
    store<u64>(at, register);
    store<u64>(at, 0, 8);
    store<u64>(at, 0, ATTRIBUTES_AT - 8);
    inline.always(invertStart(at));
    register = ~stored;
    at += sizeBytes;
  }
  setResult(0, at - from);
  if (rows === 0 || crc32c(from, at - from, ~0) === ~register) return rows;
  restoreHeaders(from, table, rows);
  return 0;
}
