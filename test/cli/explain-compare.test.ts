import { join as joinPath } from "node:path";
import { describe, expect, it } from "vitest";
import { diagnoseLine } from "../../src/features/explain/error-lines.js";
import { smallSegment } from "../support/batches.js";
import { flipBit } from "../support/damage.js";
import { logName, scratch, segscan } from "../support/files.js";

describe("explain", () => {
  const partition = () =>
    joinPath(
      scratch({ [`t-0/${logName(0)}`]: smallSegment(2), [`t-0/${logName(4)}`]: flipBit(190)(smallSegment(3, 4)) }),
      "t-0",
    );

  it("shows the batch that holds an offset, field by field", () => {
    const { status, stdout } = segscan(["explain", partition(), "--offset", "3"]);
    expect(status).toBe(0);
    expect(stdout).toMatch(/100 +00 00 00 00 00 00 00 02 +base offset +2\n.*they match.*\n> +180 .*record 3/s);
  });

  it("shows the damage at a lost offset, and at a position", () => {
    const path = partition();
    expect(segscan(["explain", path, "--offset", "7"])).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/Offset 7 is lost.*crc-mismatch.*MISMATCH/s),
    });
    expect(segscan(["explain", joinPath(path, logName(4)), "--position", "118"]).stdout).toMatch(
      /> +117 .*CRC +stored 0x\w+, computed 0x\w+: MISMATCH/,
    );
    for (const flags of [["--offset", "99"], ["--position", "5"], []])
      expect(segscan(["explain", path, ...flags])).toMatchObject({ status: 2, stdout: "" });
  });

  it("describes a code and an error line", () => {
    expect(segscan(["explain", "zero-hole"]).stdout).toContain("There are zeros where batches should be");
    expect(
      segscan(["explain", "--error", "Record size 0 is less than the minimum record overhead (14)"]).stdout,
    ).toMatch(/intact and preallocated.*KAFKA-20841.*segscan check/s);
    expect(segscan(["explain", "--error", "all is well"]).status).toBe(2);
  });

  it.each([
    [
      "Record batch for partition my-orders-3 at offset 5 is invalid, cause: Record is corrupt (stored crc = 1, computed crc = 2)",
      "crc-mismatch",
      "segscan check LOG_DIR/my-orders-3",
    ],
    [
      "MessageSet at offset 5 (90 bytes) failed CRC32C check (original 0x1 != calculated 0x2)",
      "crc-mismatch",
      "segscan check LOG_DIR/TOPIC-PARTITION",
    ],
    ["kafka server: Message contents does not match its CRC", "zero-hole", "segscan check LOG_DIR/TOPIC-PARTITION"],
    [
      "Error while reading checkpoint file /data/t-0/leader-epoch-checkpoint",
      "bad-checkpoint",
      "segscan check LOG_DIR",
    ],
  ])("knows %s", (line, code, command) =>
    expect(diagnoseLine(line)).toMatchObject({ codes: expect.arrayContaining([code]), command }),
  );
});

it.each([
  [0, "lagging", { 0: smallSegment(2) }],
  [1, "damaged", { 0: smallSegment(1), 4: smallSegment(1, 4) }],
  [2, "incomplete", { 0: "" }],
])("compare exits with %i when it says %s", (status, verdict, segments) => {
  const files = Object.entries(segments).map(([offset, bytes]) => [`b/t-0/${logName(offset)}`, bytes]);
  const cwd = scratch({ [`a/t-0/${logName(0)}`]: smallSegment(3), ...Object.fromEntries(files) });
  const run = segscan(["compare", "a", "b", "--json"], { cwd });
  expect([run.status, JSON.parse(run.stdout).verdict]).toEqual([status, verdict]);
});
