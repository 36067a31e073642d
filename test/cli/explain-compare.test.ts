import { join as joinPath } from "node:path";
import { describe, expect, it } from "vitest";
import { diagnoseLine } from "../../src/features/explain/error-lines.js";
import { batch, join, smallBatch, smallSegment, TIME } from "../support/batches.js";
import { flipBit, zero } from "../support/damage.js";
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

describe("compare", () => {
  const whole = smallSegment(10);
  /** Each replica is its segments, by base offset. */
  function compare(...replicas) {
    const files = replicas.flatMap((segments, at) =>
      Object.entries(segments).map(([offset, bytes]) => [`${"abc"[at]}/t-0/${logName(offset)}`, bytes]),
    );
    const args = ["compare", ..."abc".slice(0, replicas.length)];
    const cwd = scratch(Object.fromEntries(files));
    const { status, stdout } = segscan([...args, "--json"], { cwd });
    return { status, text: () => segscan(args, { cwd }).stdout, ...JSON.parse(stdout).partitions[0] };
  }
  const thinned = batch({ offset: 2, time: TIME + 2, records: [{ delta: 1, value: "y".repeat(13) }] });

  it.each([
    ["nothing", { 0: whole }, []],
    ["lag", { 0: whole.subarray(0, 700) }, [{ kind: "lag", replica: "b/t-0", offsets: { first: "14", last: "19" } }]],
    [
      "retention",
      { 6: whole.subarray(300) },
      [{ kind: "retention", replica: "b/t-0", offsets: { first: "0", last: "5" } }],
    ],
    [
      "compaction",
      { 0: join(smallBatch(0), thinned, whole.subarray(300)) },
      [{ kind: "compaction", replica: "b/t-0", records: 3 }],
    ],
    ["other segment boundaries", { 0: whole.subarray(0, 400), 8: whole.subarray(400) }, [{ kind: "segments" }]],
    [
      "a missing segment",
      { 0: whole.subarray(0, 400), 12: whole.subarray(600) },
      [{ kind: "missing", offsets: { first: "8", last: "11" } }, { kind: "segments" }],
    ],
  ])("tells %s from divergence", (_, other, differences) => {
    expect(compare({ 0: whole }, other)).toMatchObject({
      status: 0,
      verdict: "agree",
      pairs: [{ divergence: null, differences }],
    });
  });

  it("finds the first divergence, by epoch or by content", () => {
    const result = compare({ 0: whole }, { 0: join(whole.subarray(0, 400), batch({ offset: 8, epoch: 3 })) });
    expect(result).toMatchObject({
      status: 1,
      verdict: "diverged",
      pairs: [{ divergence: { offset: "8", leaderEpochs: [0, 3] }, differences: [] }],
    });
    const text = result.text();
    expect(text).toContain("DIVERGED: The replicas hold different histories in 1 of 1 partition.\n");
    expect(text).toContain("first diverge at offset 8: leader epoch 0 in a/t-0, and 3 in b/t-0");
    const changed = smallBatch(2, { records: [{ value: "x".repeat(12) }, { value: "other" }] });
    expect(compare({ 0: whole }, { 0: join(smallBatch(0), changed) }).pairs[0].divergence.offset).toBe("3");
  });

  it("offers no copy from a replica that has diverged by the end of the damage", () => {
    const other = join(
      whole.subarray(0, 400),
      [8, 10, 12, 14].map((offset) => smallBatch(offset, { epoch: 3 })),
    );
    const { damage } = compare({ 0: zero(500, 100)(zero(100, 100)(whole)) }, { 0: other });
    expect(damage.map(({ intactOn }) => intactOn)).toEqual([["b/t-0"], []]);
  });

  it("says which replica has each damaged range intact, or that none does", () => {
    const { status, damage, pairs } = compare(
      { 0: flipBit(190)(zero(500, 100)(whole)) },
      { 0: zero(500, 200)(whole) },
      { 0: whole.subarray(0, 400) },
    );
    expect([
      status,
      ...damage.map(({ replica, lostOffsets, intactOn }) => `${replica} ${lostOffsets.first}: ${intactOn}`),
    ]).toEqual([1, "a/t-0 2: b/t-0,c/t-0", "a/t-0 10: ", "b/t-0 10: "]);
    expect(pairs[0].differences).toEqual([]);
  });
});
