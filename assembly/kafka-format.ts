// Kafka's batch headers, as positions and masks. AssemblyScript and TypeScript both compile this file, so it holds
// untyped integer constants and nothing else.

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
/** The type in a commit marker's key. */
export const COMMIT = 1;

// Index entries. Offsets are relative to the segment's base.
// .index:  0 offset i32 | 4 position i32       .timeindex:  0 timestamp i64 | 8 offset i32
export const OFFSET_INDEX_ENTRY_BYTES = 8;
export const TIME_INDEX_ENTRY_BYTES = 12;
