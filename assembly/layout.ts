// Byte layouts that the kernel and the TypeScript side share. Both compilers read this file, so it
// holds untyped integer constants and nothing else.

// Every batch, big-endian:  0 offset i64 | 8 length i32 | ... | 16 magic i8
// The length counts the bytes after it. Neither it nor the offset is under any CRC.
export const LENGTH_AT = 8;
export const PREFIX_BYTES = 12;
export const MAGIC_AT = 16;
export const MIN_LENGTH = 14;

// Magic 2. The CRC starts at byte 21, so a damaged leader epoch or magic passes it too.
export const LEADER_EPOCH_AT = 12;
export const CRC_AT = 17;
export const ATTRIBUTES_AT = 21;
export const LAST_OFFSET_DELTA_AT = 23;
export const BASE_TIMESTAMP_AT = 27;
export const MAX_TIMESTAMP_AT = 35;
export const PRODUCER_ID_AT = 43;
export const PRODUCER_EPOCH_AT = 51;
export const BASE_SEQUENCE_AT = 53;
export const RECORD_COUNT_AT = 57;
export const HEADER_BYTES = 61;

// Magic 0 and 1. The CRC starts at the magic. Only magic 1 has the timestamp; key and value follow.
export const LEGACY_CRC_AT = 12;
export const LEGACY_ATTRIBUTES_AT = 17;
export const LEGACY_TIMESTAMP_AT = 18;
export const MAGIC_0_KEY_AT = 18;
export const MAGIC_1_KEY_AT = 26;

export const CODEC_MASK = 0x07;
export const LOG_APPEND_TIME = 0x08;
export const TRANSACTIONAL = 0x10;
export const CONTROL = 0x20;
export const DELETE_HORIZON = 0x40;
export const LAST_CODEC = 4;
export const LAST_LEGACY_CODEC = 3;

// A row of the batch table, in 32-bit words. Its flags hold the attributes in their low byte.
export const BATCH_FIRST_OFFSET = 0;
export const BATCH_LAST_OFFSET = 2;
export const BATCH_MAX_TIMESTAMP = 4;
export const BATCH_START = 6;
export const BATCH_SIZE = 7;
export const BATCH_LEADER_EPOCH = 8;
export const BATCH_RECORD_COUNT = 9;
export const BATCH_FLAGS = 10;
/** In the low half. The high half has the type in a control batch's first key, or -1. */
export const BATCH_PRODUCER_EPOCH = 11;
export const BATCH_PRODUCER_ID = 12;
export const BATCH_BASE_SEQUENCE = 14;
export const BATCH_CRC = 15;
export const BATCH_WORDS = 16;
export const FLAG_MAGIC_SHIFT = 8;
/** A legacy wrapper whose first offset and count are unknown until it is decompressed. */
export const FLAG_UNOPENED = 0x400;
/** The header alone shows that the records cannot be read. */
export const FLAG_IMPOSSIBLE = 0x800;
export const FLAG_HAS_PRODUCER = 0x1000;
/** It has fewer records than offsets, as compaction leaves it. */
export const FLAG_THINNED = 0x2000;

// A row of the record table, in 32-bit words, followed by HEADER_WORDS for each of its headers.
// A field is a start and a size; a negative size is null.
export const RECORD_OFFSET = 0;
export const RECORD_TIMESTAMP = 2;
export const RECORD_KEY = 4;
export const RECORD_VALUE = 6;
export const RECORD_HEADER_COUNT = 8;
export const RECORD_START = 9;
export const RECORD_WORDS = 10;
export const HEADER_WORDS = 4;

// How a record walk ends.
export const RECORDS_SOUND = 0;
export const RECORDS_TABLE_FULL = 1;
export const RECORDS_TOO_FEW = 2;
export const RECORDS_LEFT_OVER = 3;
export const RECORD_LENGTH_BAD = 4;
export const RECORD_FIELDS_BAD = 5;
export const RECORD_OFFSET_BAD = 6;
export const RECORD_CRC_BAD = 7;
export const RECORD_COMPRESSED = 8;

// How a search ends.
export const SEARCH_NOTHING = 0;
export const SEARCH_FOUND = 1;
export const SEARCH_NEEDS_BYTES = 2;

// The constant texts of a JSON line. Each has a slot, and starts with its length as a u16.
export const FRAGMENT_OFFSET = 0;
export const FRAGMENT_TIMESTAMP = 1;
export const FRAGMENT_KEY = 2;
export const FRAGMENT_VALUE = 3;
export const FRAGMENT_HEADERS = 4;
export const FRAGMENT_HEADER = 5;
export const FRAGMENT_END = 6;
export const FRAGMENT_NULL = 7;
export const FRAGMENT_BYTES = 512;
