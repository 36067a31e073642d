import { describe, expect, it, vi } from "vitest";
import { disagreementOf } from "../../../src/features/repair/account/count.js";
import { planSentence } from "../../../src/features/repair/text.js";
import { join, offsetIndex, smallBatch, smallSegment } from "../../support/batches.js";
import { garble, zero } from "../../support/damage.js";
import { logName } from "../../support/files.js";
import { repaired, under } from "../../support/repair.js";

const planner = vi.hoisted(() => ({ fault: null }));
vi.mock("../../../src/features/repair/drop-records.js", async (original) => {
  const real = await original();
  return { ...real, dropRecords: (log) => (planner.fault ? planner.fault(log) : real.dropRecords(log)) };
});

const sound = smallSegment(6);
const partition = (first, more) => ({ [logName(0)]: first, [logName(12)]: smallSegment(2, 12), ...more });
const lostIn = ({ plan }) => plan.directories[0].account.lostOffsets.map(({ first, last }) => `${first}..${last}`);

describe("the count", () => {
  it.each([
    ["a hole", partition(zero(200, 100)(sound)), ["4..5"]],
    ["a ruined end, as far as nothing records it", { [logName(0)]: garble(400, 200)(sound) }, ["8..null"]],
    [
      "an emptied segment whose index has an entry",
      partition("", { [logName(0, ".index")]: offsetIndex([7, 300]) }),
      ["0..11"],
    ],
  ])("finds %s", async (_, files, lost) => {
    const result = await repaired(files);
    expect([lostIn(result), result.plan.losesRecords, result.obstacles]).toEqual([lost, true, []]);
  });

  it("finds nothing once a replica has filled 40 holes", async () => {
    const whole = smallSegment(81);
    const holed = join(Array.from({ length: 81 }, (_, at) => (at % 2 ? Buffer.alloc(100) : smallBatch(2 * at))));
    const result = await repaired(
      { [logName(0)]: holed },
      { replicas: ["b"], others: under("b/t-0", { [logName(0)]: whole }) },
    );
    expect([lostIn(result), result.files[logName(0)]]).toEqual([[], whole]);
    expect(planSentence(result.plan)).toBe("80 offsets would come back. No record would be lost.");
  });

  it.each([
    ["drops intact batches in silence", (log) => void log.ranges.splice(0, 1), ["0..5"]],
    ["forgets to tell of a loss", (log) => void log.steps.splice(0), ["4..5"]],
  ])("blocks a planner that %s", async (_, fault, lost) => {
    planner.fault = fault;
    const result = await repaired(partition(zero(200, 100)(sound))).finally(() =>
      Object.assign(planner, { fault: null }),
    );
    expect([result.plan.status, result.obstacles, lostIn(result)]).toEqual(["blocked", ["miscounted"], lost]);
  });
});

it("disagrees with a plan that calls lost what was written, but not with wider bounds", () => {
  const account = { lostOffsets: [{ first: 4n, last: 5n }] };
  expect(disagreementOf(account, [{ first: 2n, last: null }])).toBeNull();
  expect(disagreementOf(account, [...account.lostOffsets, { first: 8n, last: 9n }])).toEqual({ first: 8n, last: 9n });
});
