// Misplaced blocks that the model's logs do not have.

import { expect, it } from "vitest";
import { batch, join, message, smallBatch, smallSegment } from "../support/batches.js";
import { overwrite } from "../support/damage.js";
import { logName } from "../support/files.js";
import { brief } from "../support/findings.js";
import { reportOn, storageOf } from "../support/logs.js";

async function errorsIn(first, nextBase) {
  const files = { [`t-0/${logName(0)}`]: first, [`t-0/${logName(nextBase)}`]: smallSegment(1, nextBase) };
  const [{ findings }] = (await reportOn(storageOf(files), ["t-0"], {})).partitions;
  return findings.filter(({ severity }) => severity === "error").map(brief);
}

it("prefers a compacted log's own batches to another segment's first block", async () => {
  const own = join([1, 4, 7, 10, 13, 16, 19, 22, 25, 28].map((offset) => smallBatch(offset)));
  const foreign = join([14, 16, 18, 20, 22].map((offset) => smallBatch(offset, { time: 5 }))).subarray(0, 450);
  expect(await errorsIn(overwrite(0, foreign)(own), 30)).toEqual(["offset-regression 0+500 lost 0..15"]);
});

it("keeps the batch that ends a sealed segment, though a stale header's length covers it", async () => {
  const messages = join([0, 1, 2, 3].map((offset) => message({ offset, value: "v".repeat(66) })));
  const stale = message({ offset: 2, value: "w".repeat(220) }).subarray(0, 60);
  const errors = await errorsIn(overwrite(200, stale)(join(messages.subarray(0, 300), batch({ offset: 5 }))), 6);
  expect(errors).toEqual(["torn-write 200+100 lost 2..4"]);
});
