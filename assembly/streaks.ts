// Sums up what each producer does in a batch table, so that JavaScript sees only the batches that may surprise it.

import {
  BATCH_BASE_SEQUENCE,
  BATCH_FIRST_OFFSET,
  BATCH_FLAGS,
  BATCH_LAST_OFFSET,
  BATCH_PRODUCER_EPOCH,
  BATCH_PRODUCER_ID,
  BATCH_RECORD_COUNT,
  BATCH_WORDS,
  FLAG_HAS_PRODUCER,
  STREAK_FIRST,
  STREAK_FIRST_COMMIT,
  STREAK_LAST_COMMIT,
  STREAK_LAST_DATA,
  STREAK_OPENED,
  STREAK_WORDS,
} from "./abi";
import { COMMIT, CONTROL, TRANSACTIONAL } from "./kafka-format";
import { PASS_AT, STREAK_SLOTS_AT } from "./memory";

const ROW_BYTES = BATCH_WORDS * 4;
const STREAK_BYTES: usize = STREAK_WORDS * 4;
const SLOT_BITS = 14;

/** Whether the data batch in `row` has the sequence after that in `before`, or starts a new epoch. */
function continues(before: usize, row: usize): bool {
  const offsets = load<i32>(before, BATCH_LAST_OFFSET * 4) - load<i32>(before, BATCH_FIRST_OFFSET * 4) + 1;
  return (
    load<i32>(row, BATCH_BASE_SEQUENCE * 4) === load<i32>(before, BATCH_BASE_SEQUENCE * 4) + offsets ||
    load<i16>(row, BATCH_PRODUCER_EPOCH * 4) !== load<i16>(before, BATCH_PRODUCER_EPOCH * 4)
  );
}

/** Adds row number `index` to its producer's streak, if it is a commit marker or continues the data. */
function extend(streak: usize, table: usize, index: i32): bool {
  const row = table + index * ROW_BYTES;
  const flags = load<i32>(row, BATCH_FLAGS * 4);
  if (flags & CONTROL) {
    if (load<i16>(row, BATCH_PRODUCER_EPOCH * 4 + 2) !== COMMIT) return false;
    if (load<i32>(streak, STREAK_FIRST_COMMIT * 4) < 0) store<i32>(streak, index, STREAK_FIRST_COMMIT * 4);
    store<i32>(streak, index, STREAK_LAST_COMMIT * 4);
    store<i32>(streak, -1, STREAK_OPENED * 4);
    return true;
  }
  const before = load<i32>(streak, STREAK_LAST_DATA * 4);
  if (before < 0 || !inline.always(continues(table + before * ROW_BYTES, row))) return false;
  store<i32>(streak, index, STREAK_LAST_DATA * 4);
  if (flags & TRANSACTIONAL && load<i32>(row, BATCH_RECORD_COUNT * 4) > 0 && load<i32>(streak, STREAK_OPENED * 4) < 0)
    store<i32>(streak, index, STREAK_OPENED * 4);
  return true;
}

/** Writes the table's streaks at PASS_AT, in the order of their first rows, and returns their count. */
export function findStreaks(table: usize, rows: i32): i32 {
  let end = PASS_AT;
  for (let index = 0; index < rows; index++) {
    const row = table + index * ROW_BYTES;
    const flags = load<i32>(row, BATCH_FLAGS * 4);
    if (!(flags & FLAG_HAS_PRODUCER)) continue;
    const producerId = load<i64>(row, BATCH_PRODUCER_ID * 4);
    // Slots are never cleared, and producers may share one. A slot that is not this producer's just ends its streak.
    const slot = STREAK_SLOTS_AT + (((<u32>producerId * 0x9e3779b1) >> (32 - SLOT_BITS)) << 2);
    const streak = PASS_AT + load<u32>(slot);
    const isOwn =
      streak < end &&
      load<i64>(table + load<i32>(streak, STREAK_FIRST * 4) * ROW_BYTES, BATCH_PRODUCER_ID * 4) === producerId;
    if (isOwn && inline.always(extend(streak, table, index))) continue;
    store<u32>(slot, end - PASS_AT);
    store<i32>(end, index, STREAK_FIRST * 4);
    v128.store(end, i32x4(flags & CONTROL ? -1 : index, -1, -1, -1), STREAK_LAST_DATA * 4);
    end += STREAK_BYTES;
  }
  return <i32>((end - PASS_AT) / STREAK_BYTES);
}
