import {
  BATCH_CRC,
  BATCH_FIRST_OFFSET,
  BATCH_FLAGS,
  BATCH_LAST_OFFSET,
  BATCH_LEADER_EPOCH,
  BATCH_MAX_TIMESTAMP,
  BATCH_RECORD_COUNT,
  BATCH_WORDS,
  FLAG_MAGIC_SHIFT,
} from "./abi";
import { CONTROL } from "./kafka-format";
import { setResult } from "./memory";

/** Stored reports hold sums of this, so it must never change. It is not linear, or swapped batches would cancel. */
function hashOf(row: usize): u32 {
  const place = load<u32>(row, BATCH_LAST_OFFSET * 4) * 0x9e3779b1 + load<u32>(row, BATCH_LEADER_EPOCH * 4);
  const mixed = (load<u32>(row, BATCH_CRC * 4) ^ place) * 0x85ebca6b;
  return mixed ^ (mixed >> 15);
}

/**
 * Summarises rows of the batch table, so that JavaScript need not visit healthy ones. Returns the OR of their flags.
 * Results: the least and greatest count of offsets skipped between rows (negative where they go backwards), the count
 * of data records, whether the magic or leader epoch changes, the sum of the rows' hashes, and the greatest timestamp.
 */
export function summariseRows(table: usize, rows: i32): i32 {
  const firstFlags = load<i32>(table, BATCH_FLAGS * 4);
  const firstEpoch = load<i32>(table, BATCH_LEADER_EPOCH * 4);
  let expected = load<i64>(table, BATCH_FIRST_OFFSET * 4);
  let leastGap: i64 = 0;
  let greatestGap: i64 = 0;
  let records: i64 = 0;
  let allFlags = 0;
  let changes = 0;
  let hashes: u32 = 0;
  let maxTimestamp: i64 = -1;
  for (let row = table; row < table + rows * BATCH_WORDS * 4; row += BATCH_WORDS * 4) {
    const first = load<i64>(row, BATCH_FIRST_OFFSET * 4);
    const flags = load<i32>(row, BATCH_FLAGS * 4);
    if (first !== expected || first < 0) {
      // A negative offset could wrap the difference.
      const gap = (first | expected) < 0 ? -1 : first - expected;
      leastGap = min(leastGap, gap);
      greatestGap = max(greatestGap, gap);
    }
    expected = load<i64>(row, BATCH_LAST_OFFSET * 4) + 1;
    if (!(flags & CONTROL)) records += load<i32>(row, BATCH_RECORD_COUNT * 4);
    allFlags |= flags;
    maxTimestamp = max(maxTimestamp, load<i64>(row, BATCH_MAX_TIMESTAMP * 4));
    hashes += inline.always(hashOf(row));
    changes |= (load<i32>(row, BATCH_LEADER_EPOCH * 4) ^ firstEpoch) | (((flags ^ firstFlags) >> FLAG_MAGIC_SHIFT) & 3);
  }
  setResult(0, leastGap);
  setResult(1, greatestGap);
  setResult(2, records);
  setResult(3, changes);
  setResult(4, hashes);
  setResult(5, maxTimestamp);
  return allFlags;
}
