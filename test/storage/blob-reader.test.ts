import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, it } from "vitest";
import { BlobReader } from "../../src/storage/blob-reader.js";

it("keeps a stream from the garbage collector until it is closed, even if nothing holds the reader", async () => {
  setFlagsFromString("--expose-gc");
  const slices = [];
  const slice = () => {
    const made = { stream: () => new Blob([new Uint8Array(1 << 20)]).stream() };
    slices.push(new WeakRef(made));
    return made;
  };
  for (const isClosed of [false, true])
    await (async (reader) => {
      await reader.read(0, new Uint8Array(16));
      if (isClosed) await reader.close();
    })(new BlobReader({ size: 1 << 20, slice }));
  await sleep(10);
  runInNewContext("gc")();
  expect(slices.map((held) => held.deref() !== undefined)).toEqual([true, false]);
});
