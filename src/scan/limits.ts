// Each of these is stated in docs/check.md.
const MIB = 1024 * 1024;

/** The scan of a segment stops after this many damaged spans, or changes of leader epoch or magic. */
export const MAX_FINDINGS = 100_000;
/** The scan of a segment stops after this many unreadable bytes, to spare a failing disk. */
export const MAX_UNREADABLE_BYTES = 16 * MIB;
/** How many bytes of later batches may still overrule a batch whose offset does not follow the one before. */
export const ORDER_HORIZON_BYTES = 4 * MIB;
/** A run of valid batches longer than this is never treated as nested in a record's value. */
export const MAX_NESTED_BYTES = 12 * MIB;
/** Damage larger than this is not read again to test for a flipped bit or a damaged header field. */
export const MAX_EXPLAINED_BYTES = 32 * MIB;
/** Bytes of CRC work that may be wasted on false headers, on top of an allowance that grows with the bytes scanned. */
export const CRC_CREDIT_BYTES = 32 * MIB;

/** How many gaps of a segment are kept where gaps are normal, and serve only as a sign of compaction. */
export const SAMPLE_GAPS = 16;

/** Producers beyond this many in one segment are not followed. */
export const MAX_PRODUCERS = 200_000;
/** Sequence breaks beyond this many in one segment are not listed. */
export const MAX_SEQUENCE_BREAKS = 100;
/** Open transactions beyond this many in one partition are not listed. */
export const MAX_OPEN_TRANSACTIONS = 10_000;
