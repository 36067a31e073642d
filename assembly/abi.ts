// The tables and status codes that the kernel shares with the TypeScript side. They are segscan's own, not Kafka's.
// Both compilers read this file, so it holds untyped integer constants and nothing else.

// A row of the batch table, in 32-bit words. Its flags hold the attributes in their low byte.
export const BATCH_FIRST_OFFSET = 0;
export const BATCH_LAST_OFFSET = 2;
export const BATCH_MAX_TIMESTAMP = 4;
export const BATCH_START = 6;
export const BATCH_SIZE = 7;
export const BATCH_LEADER_EPOCH = 8;
export const BATCH_RECORD_COUNT = 9;
export const BATCH_FLAGS = 10;
/** The producer epoch is in the low 16 bits. The high 16 hold the type from a control batch's first key, or -1. */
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
/** The batch has fewer records than offsets, as after compaction. */
export const FLAG_THINNED = 0x2000;
/** A search has ruled the batch out. */
export const FLAG_SIFTED = 0x4000;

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

// Statuses of a record walk.
export const RECORDS_VALID = 0;
export const RECORDS_TABLE_FULL = 1;
export const RECORDS_TOO_FEW = 2;
export const RECORDS_LEFT_OVER = 3;
export const RECORD_LENGTH_BAD = 4;
export const RECORD_FIELDS_BAD = 5;
export const RECORD_OFFSET_BAD = 6;
export const RECORD_CRC_BAD = 7;
export const RECORD_COMPRESSED = 8;

// Statuses of a search.
export const SEARCH_NOTHING = 0;
export const SEARCH_FOUND = 1;
export const SEARCH_NEEDS_BYTES = 2;

// The constant fragments of a JSON line. Each has its own slot, which starts with its length as a u16.
export const FRAGMENT_OFFSET = 0;
export const FRAGMENT_TIMESTAMP = 1;
export const FRAGMENT_KEY = 2;
export const FRAGMENT_VALUE = 3;
export const FRAGMENT_HEADERS = 4;
export const FRAGMENT_HEADER = 5;
export const FRAGMENT_END = 6;
export const FRAGMENT_NULL = 7;
export const FRAGMENT_BYTES = 512;

/** The most rows of a batch table. JavaScript runs once for each table, and with fewer V8 would spend time optimising it. */
export const MAX_ROWS = 32768;

// A streak: one batch, and the later ones of its producer that hold no surprise. Each word is a row, or -1 for none.
export const STREAK_FIRST = 0;
export const STREAK_LAST_DATA = 1;
export const STREAK_FIRST_COMMIT = 2;
export const STREAK_LAST_COMMIT = 3;
/** The first transactional data since the last of these commits. */
export const STREAK_OPENED = 4;
export const STREAK_WORDS = 5;

// What is wrong with an index entry.
export const ENTRY_SOUND = 0;
export const ENTRY_ORDER = 1;
export const ENTRY_POSITION = 2;
export const ENTRY_OFFSET = 3;
export const ENTRY_TIMESTAMP = 4;

// The bytes that a search looks for, after five 32-bit words that describe them.
export const NEEDLE_LENGTH = 0;
/** The places of three of its rarer bytes, which are compared first. */
export const NEEDLE_FIRST_PROBE = 1;
export const NEEDLE_SECOND_PROBE = 2;
export const NEEDLE_THIRD_PROBE = 3;
/** Bits that are set in every byte before it is compared. The needle's own have them set already. */
export const NEEDLE_FOLD = 4;
export const NEEDLE_WORDS = 5;
export const MAX_NEEDLE_BYTES = 256;
