// Error lines about the bytes of a segment or an index.

import type { Family } from "./family.js";

const IN_TRANSIT =
  "If check finds nothing on any replica, the bytes changed in transit, or the client decodes them wrongly.";
const RECOVERED =
  "The broker's recovery has already cut the log there. Copy what is left, and compare it with the other replicas.";

export const DAMAGE_FAMILIES: readonly Family[] = [
  [
    /is not a (consumer|share|streams) group|Replaying record|Deserializing record .*failed|Received a tombstone record to delete|still owned at/i,
    ["replay-failure"],
    [
      "A partition of __consumer_offsets holds records that the coordinator cannot replay, as in KAFKA-20845. segscan groups names them, and the groups that they take down.",
    ],
    "deep",
  ],
  [
    /record size 0 (is less|smaller) than/i,
    ["preallocated-tail", "zero-hole"],
    [
      "The log may be intact and preallocated: with preallocate=true, a coordinator can read past the data into the zeros (KAFKA-20841). Then set preallocate=false on the topic, and restart the brokers in turn.",
      "Or the storage lost a write, and there are zeros where a batch should be.",
    ],
  ],
  [
    /minimum (record|allowed) overhead|exceeds the largest allowable message size|may be corrupt, batch size/i,
    ["zero-hole", "bad-length", "foreign-bytes", "torn-write"],
    ["A batch's length is damaged, or the reader was sent to bytes that are not the start of a batch."],
  ],
  [
    /invalid magic (found|used)|unsupported magic|unknown magic byte(?!!)|unsupported message(set)? .*(magic|version)/i,
    ["bad-magic", "foreign-bytes"],
    ["A batch's magic byte is damaged, or the client is too old for this format."],
  ],
  [
    /Failed to load producer snapshot|Snapshot is corrupt|Snapshot failed schema/i,
    ["bad-producer-snapshot"],
    ["A producer snapshot was cut or damaged. No data is lost: the broker uses an older one."],
    "partition",
    "healed",
  ],
  [
    /Corruption found in segment|Found invalid messages in log segment|Deleting the corrupt segment|as part of log recovery/i,
    ["log-too-short", "offset-gap"],
    [RECOVERED],
    "compare",
  ],
  [
    /stored crc|CRC32C? check|invalid crc|crc (mismatch|(does|did) not match)|checksum (mismatch|failed)|ChecksumException|CRC didn't match|bad_msg|bad message format/i,
    ["crc-mismatch", "zero-hole"],
    ["A batch's bytes changed after they were written. The leader checks no CRC when it serves them.", IN_TRANSIT],
  ],
  [
    /failed its CRC checksum|does not match its CRC|corrupt message when fetching|CORRUPT_MESSAGE|Corrupt(Record|Message)(Exception|Error)|\[2\] Invalid Message|Broker: Invalid message\b(?! size)|Found invalid messages during fetch/i,
    ["zero-hole", "bad-length", "bad-index", "crc-mismatch"],
    [
      "In a fetch, the leader met a broken header while looking for the offset. It need not be a CRC fault.",
      "In a produce request, the batch was damaged on its way, or has a null key for a compacted topic.",
    ],
  ],
  [
    /log contains a message larger than maximum allowable size/i,
    ["bad-length"],
    [
      "The cleaner has met a batch above the topic's max.message.bytes. Either that setting was lowered, or the batch's length is damaged.",
    ],
  ],
  [
    /Failed to make progress reading messages/i,
    ["bad-length", "torn-write", "torn-tail"],
    ["A batch's length runs past its data, so every response ends in a partial batch."],
  ],
  [
    /decompress|bad_compression|Unknown compression type|Stream ended prematurely|frame descriptor corrupted/i,
    ["bad-compression"],
    ["The producer wrote a stream that does not decode, or this client lacks the codec."],
    "deep",
  ],
  [
    /Incorrect declared batch size|Invalid record size|Invalid (negative|null) header key|invalid record (structure|count)|Var(int|long) is too long|number of record headers|insufficient data to decode|read underflow/i,
    ["bad-records", "legacy-format"],
    [
      "The records inside a batch do not parse, which is usually the producer's fault.",
      "Or the client is librdkafka 2.5 to 2.14, reading magic 0 or 1 records over Fetch v12 or later.",
    ],
    "deep",
  ],
  [
    /Skipping batch .*leader epoch/is,
    ["leader-epoch-falls", "epoch-mismatch"],
    [
      "Once, this is a normal race at an election (KAFKA-18723). If it repeats at one offset, that batch's epoch is damaged.",
    ],
    "compare",
  ],
  [
    /Out of order offsets|Unexpected offset in append|no larger than the last offset appended|segment overflow|Split operation is only permitted|Attempt to append an offset|Inconsistent batch offset range/i,
    ["bad-base-offset", "offset-regression", "offset-overflow"],
    ["A batch's offset, which no CRC covers, is damaged; or replicas have diverged."],
  ],
  [
    /corrupted index file|Could not find offset index file|Corrupt (time )?index found|aborted transaction version|Last offset of aborted transaction|(from|position from) the transaction index|Attempt to append to a full (time )?index/i,
    ["bad-index", "missing-index", "bad-transaction-index"],
    [
      "An index is missing or damaged. Rebuilding it also cuts its segment at the first bad batch, so check the segment first.",
    ],
    "partition",
    "healed",
  ],
  [
    /Invalid message size: |Failed to read `|Failed to (load|read) record batch|Unexpected EOF while attempting to read|Could not determine next batch size|Invalid batch size|has been truncated during write/i,
    ["torn-write", "torn-tail", "bad-length", "foreign-bytes"],
    ["A segment ends inside a batch, or a batch's length is damaged. A crash or a full disk leaves that."],
  ],
  [
    /Deleting all segments because|segment files were deleted from the file system|Found an orphaned index file|Trying to roll a new log segment .* while it already exists|NoSuchFileException: |FileNotFoundException: .*\(No such file/i,
    ["log-too-short", "missing-segment", "offset-gap"],
    [
      "Files have been deleted or cut behind the broker's back. A cleaner of /tmp does that to Kafka's default log.dirs.",
    ],
  ],
  [
    /Truncating .*below high watermark|log truncation is not allowed|Cannot increment the log start offset|caused truncation of conflicting entries|truncation detected|LogTruncationException/i,
    ["log-too-short", "epoch-mismatch"],
    [
      "Records that had been committed were cut, after an unclean election or because the leader had lost them. Copy every replica that has not started yet.",
    ],
    "compare",
  ],
];
