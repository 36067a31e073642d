// What the error lines of brokers and clients usually mean. The patterns are fragments of their messages.
import type { FindingCode } from "../../findings/facts.js";

export interface Diagnosis {
  causes: string[];
  /** The findings that would confirm it. */
  codes: FindingCode[];
  command: string;
}

type Rule = readonly [
  pattern: RegExp,
  codes: FindingCode[],
  causes: string[],
  scope?: "deep" | "directory" | "compare",
];

const IN_TRANSIT =
  "If check finds nothing on any replica, the bytes changed in transit, or the client decodes them wrongly.";
const RECOVERED =
  "The broker's recovery has already cut the log there. Copy what is left, and compare it with the other replicas.";

const RULES: readonly Rule[] = [
  [
    /is not a (consumer|share|streams) group|Replaying record|Deserializing record|Received a tombstone record to delete|still owned at/i,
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
    /invalid magic (found|used)|unsupported magic|unknown magic byte|unsupported message(set)? .*(magic|version)/i,
    ["bad-magic", "foreign-bytes"],
    ["A batch's magic byte is damaged, or the client is too old for this format."],
  ],
  [
    /Failed to load producer snapshot|Snapshot is corrupt|Snapshot failed schema/i,
    ["bad-producer-snapshot"],
    ["A producer snapshot was cut or damaged. No data is lost: the broker uses an older one."],
  ],
  [
    /Corruption found in segment|Found invalid messages in log segment|Deleting the corrupt segment|as part of log recovery/i,
    ["log-too-short", "offset-gap"],
    [RECOVERED],
    "compare",
  ],
  [
    /stored crc|CRC32C? check|CRC didn't match|bad_msg|bad message format/i,
    ["crc-mismatch", "zero-hole"],
    ["A batch's bytes changed after they were written. The leader checks no CRC when it serves them.", IN_TRANSIT],
  ],
  [
    /failed its CRC checksum|does not match its CRC|corrupt message when fetching|CORRUPT_MESSAGE|Broker: Invalid message\b(?! size)|Found invalid messages during fetch/i,
    ["zero-hole", "bad-length", "bad-index", "crc-mismatch"],
    [
      "In a fetch, the leader met a broken header while looking for the offset. It need not be a CRC fault.",
      "In a produce request, the batch was damaged on its way, or has a null key for a compacted topic.",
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
    /Incorrect declared batch size|Invalid record size|invalid record (structure|count)|Var(int|long) is too long|number of record headers|insufficient data to decode|read underflow/i,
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
    /Out of order offsets|Unexpected offset in append|no larger than the last offset appended|segment overflow|Split operation is only permitted/i,
    ["bad-base-offset", "offset-regression", "offset-overflow"],
    ["A batch's offset, which no CRC covers, is damaged; or replicas have diverged."],
  ],
  [
    /partition metadata file/i,
    ["bad-partition-metadata"],
    ["partition.metadata is empty or cut. Take it from another replica."],
    "directory",
  ],
  [
    /checkpoint file/i,
    ["bad-checkpoint", "bad-epoch-checkpoint"],
    ["A checkpoint was zeroed or cut by a crash, or edited by hand."],
    "directory",
  ],
  [
    /not in the form of topic-partition/i,
    ["stray-directory"],
    ["A directory that is not a partition, such as a backup or lost+found, is in the log directory."],
    "directory",
  ],
  [
    /Duplicate log directories/i,
    ["duplicate-partition"],
    ["A partition was copied to a second log directory of the same broker."],
    "directory",
  ],
  [
    /Inconsistent snapshot state/i,
    ["missing-kraft-snapshot"],
    ["The metadata log's start was deleted, and so was the snapshot that covered it."],
    "directory",
  ],
  [
    /corrupted index file|Could not find offset index file|Corrupt (time )?index found|aborted transaction version/i,
    ["bad-index", "missing-index", "bad-transaction-index"],
    [
      "An index is missing or damaged. Rebuilding it also cuts its segment at the first bad batch, so check the segment first.",
    ],
  ],
  [
    /as uncleanable|Received exception when fetching the next record|Failed to load metadata from|Error loading (offsets|transactions) from/i,
    ["crc-mismatch", "zero-hole", "bad-records", "preallocated-tail"],
    ["Something in the partition cannot be read. The lines that follow this one name the cause."],
    "deep",
  ],
];

export function diagnoseLine(line: string): Diagnosis | null {
  const rule = RULES.find(([pattern]) => pattern.test(line));
  if (rule === undefined) return null;
  const [, codes, causes, scope] = rule;
  const [, partition = "TOPIC-PARTITION"] =
    /(?:partition[ =(]+|from |for |offset \d+ for partition |\/)(\w[\w.-]*-\d+)(?![\w-])/.exec(line.slice(0, 4096)) ??
    [];
  const path = scope === "directory" ? "LOG_DIR" : `LOG_DIR/${partition}`;
  return {
    causes,
    codes,
    command:
      scope === "compare"
        ? `segscan compare ${path} OTHER_REPLICA/${partition}`
        : `segscan check ${path}${scope === "deep" ? " --deep" : ""}`,
  };
}
