import { expect, it } from "vitest";
import { replayGroups } from "../../../src/features/groups/groups.js";
import { resetFileOf } from "../../../src/features/groups/reset-file-text.js";
import { batch, join, smallSegment, TIME } from "../../support/batches.js";
import { zero } from "../../support/damage.js";
import { logName, scratch, segscan } from "../../support/files.js";
import { commit, groupRecord, logOf } from "../../support/internal.js";
import { logsOf } from "../../support/logs.js";
import { clusterNode, without } from "../../support/nodes.js";

const SHARD = `logs/__consumer_offsets-0/${logName(0)}`;
const LOG = { [`logs/t-0/${logName(10)}`]: join([10, 11, 12].map((offset) => batch({ offset, time: TIME + offset }))) };
const committed = (offset, time = 99) =>
  groupRecord("OffsetCommit", { group: "g", topic: "t", partition: 0 }, { offset, commitTimestamp: TIME + time }, 3);
const startingAt = (offset) => ({ ...LOG, "logs/log-start-offset-checkpoint": `0\n1\nt 0 ${offset}\n` });

it.each([
  ["at the start", committed(10), LOG, []],
  ["at the end", committed(13), LOG, []],
  ["below the start", committed(9), LOG, ["g,t,0,10"]],
  ["below a start inside the first segment", committed(10), startingAt(11), ["g,t,0,11"]],
  ["in the remote part of a tiered log", committed(5), startingAt(0), []],
  [
    "below the first segment, with a stale checkpoint",
    committed(5),
    { ...without(clusterNode(1, [{ replicas: [1], isr: [1] }]), /t-0.0|replication/), ...startingAt(2) },
    ["g,t,0,10"],
  ],
  [
    "past the end of a log that was cut",
    committed(14),
    { ...LOG, "logs/.kafka_cleanshutdown": "", "logs/recovery-point-offset-checkpoint": "0\n1\nt 0 20\n" },
    ["g,t,0,13"],
  ],
  ["past the end", committed(14), LOG, ["g,t,0,13"]],
  ["past the end, with records that are newer than the commit", committed(14, 11), LOG, ["g,t,0,11"]],
  [
    "past the end of a replica that is out of sync",
    committed(14),
    clusterNode(1, [{ replicas: [1, 2], isr: [2] }]),
    [],
  ],
  [
    "past the end of one that is in sync",
    committed(14, 9999),
    clusterNode(1, [{ replicas: [1, 2], isr: [2, 1] }]),
    ["g,t,0,6"],
  ],
])("judges an offset %s", async (_, record, files, rows) => {
  const report = await replayGroups(await logsOf({ ...files, [SHARD]: logOf([[record]]) }), { resetOutOfRange: true });
  expect([report.outOfRange.length, resetFileOf(report, false).lines]).toEqual([rows.length, rows]);
});

it("does not exit with 0 when a stuck group gets no row", () => {
  const holed = { [`logs/t-0/${logName(0)}`]: zero(100, 100)(smallSegment(3)) };
  const run = (group, more) =>
    segscan(["groups", scratch({ ...holed, ...more, [SHARD]: logOf([[commit(group, 2)]]) }), "--skip-damage"]);
  const wayPast = { [`logs/t-0/${logName(6)}`]: smallSegment(1, 6), [`logs/t-0/${logName(0, ".index")}`]: "" };
  expect(run("g", wayPast)).toMatchObject({ status: 0, stdout: "g,t,0,6\n" });
  expect(run("g")).toMatchObject({ status: 1, stdout: "" });
  expect(run("g\nh", wayPast)).toMatchObject({ status: 1, stdout: "" });
});
