// Holds index entries against the rows of a batch table. The entries lie at PASS_AT, after the one before them.
// Each function returns how many entries it has passed. Result: what is wrong with the next, as abi.ts names it.

import {
  BATCH_LAST_OFFSET,
  BATCH_MAX_TIMESTAMP,
  BATCH_START,
  BATCH_WORDS,
  ENTRY_OFFSET,
  ENTRY_ORDER,
  ENTRY_POSITION,
  ENTRY_SOUND,
  ENTRY_TIMESTAMP,
} from "./abi";
import { OFFSET_INDEX_ENTRY_BYTES, TIME_INDEX_ENTRY_BYTES } from "./kafka-format";
import { loadInt32, loadInt64, PASS_AT, setResult } from "./memory";

const ROW_BYTES = BATCH_WORDS * 4;

/**
 * An entry must point at a batch, and every earlier batch must end below its offset.
 * `origin` is the position that the rows' starts count from, and `lastBefore` the last offset before the table.
 */
export function auditOffsetIndex(
  table: usize,
  rows: i32,
  entries: i32,
  isFirst: bool,
  baseOffset: i64,
  origin: i64,
  lastBefore: i64,
): i32 {
  const end = table + rows * ROW_BYTES;
  let row = table;
  let passed = 0;
  let problem = ENTRY_SOUND;
  for (let before = PASS_AT; passed < entries; passed++, before += OFFSET_INDEX_ENTRY_BYTES) {
    const offset = loadInt32(before + OFFSET_INDEX_ENTRY_BYTES);
    const position = loadInt32(before + OFFSET_INDEX_ENTRY_BYTES + 4);
    while (row < end && origin + load<i32>(row, BATCH_START * 4) < position) row += ROW_BYTES;
    if (row === end) break;
    const last = row === table ? lastBefore : load<i64>(row - ROW_BYTES, BATCH_LAST_OFFSET * 4);
    if (!(isFirst && passed === 0) && (offset <= loadInt32(before) || position <= loadInt32(before + 4)))
      problem = ENTRY_ORDER;
    else if (origin + load<i32>(row, BATCH_START * 4) !== position) problem = ENTRY_POSITION;
    else if (offset <= last - baseOffset) problem = ENTRY_OFFSET;
    if (problem !== ENTRY_SOUND) break;
  }
  setResult(0, problem);
  return passed;
}

/**
 * No batch before an entry's offset may have a greater timestamp, and some batch up to it must have that one.
 * `greatest` is the greatest timestamp before the table.
 */
export function auditTimeIndex(
  table: usize,
  rows: i32,
  entries: i32,
  isFirst: bool,
  baseOffset: i64,
  greatest: i64,
): i32 {
  const end = table + rows * ROW_BYTES;
  let row = table;
  let passed = 0;
  let problem = ENTRY_SOUND;
  for (let before = PASS_AT; passed < entries; passed++, before += TIME_INDEX_ENTRY_BYTES) {
    const timestamp = loadInt64(before + TIME_INDEX_ENTRY_BYTES);
    const offset = loadInt32(before + TIME_INDEX_ENTRY_BYTES + 8);
    for (; row < end && load<i64>(row, BATCH_LAST_OFFSET * 4) - baseOffset < offset; row += ROW_BYTES)
      greatest = max(greatest, load<i64>(row, BATCH_MAX_TIMESTAMP * 4));
    if (row === end) break;
    if (!(isFirst && passed === 0) && (timestamp < loadInt64(before) || offset < loadInt32(before + 8)))
      problem = ENTRY_ORDER;
    else if (timestamp < greatest || timestamp > max(greatest, load<i64>(row, BATCH_MAX_TIMESTAMP * 4)))
      problem = ENTRY_TIMESTAMP;
    if (problem !== ENTRY_SOUND) break;
  }
  setResult(0, problem);
  return passed;
}
