import { describe, expect, it } from "vitest";
import { planSentence } from "../../../src/features/repair/text.js";
import { join, smallBatch, smallSegment } from "../../support/batches.js";
import { all, cutAt, garble, overwrite } from "../../support/damage.js";
import { logName } from "../../support/files.js";
import { repaired, under } from "../../support/repair.js";

const sound = smallSegment(10);
const checkpoint = (line) => `0\n1\n${line}\n`;
const partition = (first) => ({ [logName(0)]: first, [logName(20)]: smallSegment(2, 20) });
const from = (files) => ({ replicas: ["b"], others: under("b/t-0", files) });

describe("batches that fit, among bytes from elsewhere", () => {
  const around = all(garble(300, 100), garble(600, 100, 2));
  const foreign = overwrite(400, join(smallBatch(8, { time: 5 }), smallBatch(10, { time: 6 })));

  it("are kept with a caution, and no promise", async () => {
    const { cautions, files } = await repaired(partition(all(around, foreign)(sound)));
    expect([cautions[0], files[logName(0)].length]).toEqual(["unconfirmed-batches", 800]);
  });

  it("yield to a replica's, and go to quarantine", async () => {
    const { steps, files, plan } = await repaired(partition(all(around, foreign)(sound)), from(partition(sound)));
    expect([steps, files]).toEqual([
      expect.arrayContaining(["drop-foreign", "copy-from-replica back 6..13"]),
      partition(sound),
    ]);
    expect(planSentence(plan)).toMatch(/No record would be lost/);
  });

  it("stay where a replica has the same", async () => {
    const { steps, cautions, files } = await repaired(partition(around(sound)), from(partition(sound)));
    expect([steps, cautions, files]).toEqual([
      ["copy-from-replica back 6..7", "copy-from-replica back 12..13"],
      [],
      partition(sound),
    ]);
  });
});

describe("a longer replica", () => {
  const longer = from({ [logName(0)]: sound });

  it("gives back a cut tail up to the recorded end, and no more", async () => {
    const beside = { ".kafka_cleanshutdown": "", "recovery-point-offset-checkpoint": checkpoint("t 0 14") };
    const { files, plan } = await repaired({ [logName(0)]: cutAt(400)(sound) }, { ...longer, beside });
    expect([files[logName(0)], plan.losesRecords]).toEqual([sound.subarray(0, 700), false]);
  });

  it("gives back a ruined tail only as far as its bytes went", async () => {
    const { files } = await repaired({ [logName(0)]: garble(400, 200)(sound.subarray(0, 600)) }, longer);
    expect(files[logName(0)]).toEqual(sound.subarray(0, 600));
  });

  it("gives nothing to a log that is not known to have gone further", async () => {
    expect((await repaired({ [logName(0)]: cutAt(400)(sound) }, longer)).plan.status).toBe("nothing-to-repair");
  });
});
