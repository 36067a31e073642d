import { expect, it } from "vitest";
import { diagnoseLine } from "../../../src/features/explain/error-lines.js";
import { problemsIn } from "../../../src/features/explain/server-log.js";
import { scratch, segscan } from "../../support/files.js";

it.each([
  ["Error while writing to checkpoint file /d/t-0/leader-epoch-checkpoint: No space left on device", "disk-full"],
  ["Error while reading checkpoint file /d/t-0/leader-epoch-checkpoint", "bad-epoch-checkpoint"],
  ["Error while reading checkpoint file /d/cleaner-offset-checkpoint (Permission denied)", "unwritable-file"],
  ["Error while reading the Quorum status from the file /d/quorum-state", "bad-quorum-state"],
  ["Invalid cluster.id in: /d/meta.properties. Expected a, but read b", "identity-mismatch"],
  ["No `meta.properties` found in /d", "missing-meta-properties"],
  ["Found duplicate TopicRecord for t with topic ID x", "metadata-replay-failure"],
  [
    "kafka server: The requested offset is outside the range of offsets maintained by the server",
    "offset-out-of-range",
  ],
  ["Fetch position FetchPosition{offset=5} is out of range for partition t-0", "offset-out-of-range"],
])("explains %s", (line, code) => {
  expect(diagnoseLine(line).codes).toContain(code);
});

const LOG = [
  "[2026-01-05 03:00:00,001] INFO KafkaConfig values:",
  "\tmetadata.log.dir = /d/meta.properties",
  "[2026-01-05 03:00:01,001] WARN Failed to load producer snapshot from '/d/t-0/0.snapshot'",
  "[2026-01-05 03:00:02,001] ERROR Error while appending records to t-0 in dir /d (kafka.server.LogDirFailureChannel)",
  "org.apache.kafka.common.errors.KafkaStorageException: wrapped",
  "\tat kafka.log.CorruptRecordException.method(Log.scala:1)",
  "Caused by: java.io.IOException: No space left on device",
  "\t... 12 more",
  "[2026-01-05 03:00:03,001] WARN Stopping serving logs in dir /d",
  "[2026-01-05 03:00:04,001] ERROR Shutdown broker because all log dirs in /d have failed",
  "[2026-01-05 03:09:00,001] WARN Corruption found in segment 0, truncating to offset 9",
];

it.each([
  ["as it is", LOG.join("\n")],
  ["with CRLF", LOG.join("\r\n")],
  ["from a container", LOG.map((line) => `kafka-1  | ${line}`).join("\n")],
])("finds the first cause in a log %s, and not its echoes", (_, text) => {
  const { problems, echoes } = problemsIn(text);
  expect(problems.map(({ lineNumber, diagnosis }) => `${lineNumber} ${diagnosis.codes[0]}`)).toEqual([
    "4 disk-full",
    "11 log-too-short",
    "3 bad-producer-snapshot",
  ]);
  expect([problems[0].lines.at(-1), echoes]).toEqual([expect.stringContaining("No space left"), 2]);
});

it("takes a log from a file in UTF-16, or from standard input, and says when it knows nothing in it", () => {
  const [input, found] = [
    LOG.join("\n"),
    { status: 0, stdout: expect.stringMatching(/^The first cause is at line 4/) },
  ];
  const cwd = scratch({ log: Buffer.from(`\ufeff${input}`, "utf16le") });
  expect(segscan(["explain", "--log", "log"], { cwd })).toMatchObject(found);
  expect(segscan(["explain"], { input })).toMatchObject(found);
  expect(segscan(["explain"], { input: LOG[0] })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no error that segscan knows"),
  });
});

it.each([
  "org.apache.kafka.common.errors.SerializationException: Unknown magic byte!",
  "Error deserializing record for partition orders-0",
  "WARN [LocalKafkaJournal] Journal utilization (96.0%) has gone over 95%",
  "java.net.BindException: Permission denied",
])("blames no file for %s", (line) => {
  expect(diagnoseLine(line)?.codes ?? []).toEqual([]);
});

it.each([
  ["in an earlier run", ["INFO [KafkaRaftServer nodeId=1] Kafka Server started", ...LOG.slice(3, 7)]],
  ["in the same run", LOG.slice(3)],
])("passes over an error that the node outlived %s", (_, later) => {
  const { problems } = problemsIn(["ERROR Record is corrupt (stored crc = 1, computed crc = 2)", ...later].join("\n"));
  expect(problems[0].diagnosis.codes[0]).toBe("disk-full");
});
