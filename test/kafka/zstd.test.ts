import { join } from "node:path";
import { expect, it } from "vitest";
import { batch } from "../support/batches.js";
import { logName, scratch } from "../support/files.js";
import { ZSTD_FRAMES } from "../support/zstd-frames.js";
import { readWithKafka } from "./support/read-with-kafka.js";

const partitionOf = (payload) => join(scratch({ [`t-0/${logName(0)}`]: batch({ attributes: 4, payload }) }), "t-0");

it("reads the zstd frames that segscan reads", async () => {
  const frames = ZSTD_FRAMES.filter(([, isRead]) => isRead);
  const readings = await readWithKafka(frames.map(([, , payload]) => partitionOf(payload)));
  expect(readings.map(([{ records }]) => records.length)).toEqual(frames.map(() => 1));
});

it.each(ZSTD_FRAMES.filter(([, isRead]) => !isRead))("refuses zstd with %s", async (_name, _isRead, payload) => {
  await expect(readWithKafka(partitionOf(payload))).rejects.toThrow(/ZstdIOException/);
});
