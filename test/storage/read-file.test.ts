import { expect, it } from "vitest";
import { sourceOf } from "../../src/storage/input.js";
import { readFile } from "../../src/storage/read-file.js";
import { inChunks } from "../support/files.js";

it.each([
  ["file", (bytes) => bytes],
  ["stream", (bytes) => inChunks(bytes, [2])],
])("refuses a %s that is over the limit", async (_, wrap) => {
  const storage = { open: async () => sourceOf(wrap(Buffer.from("12345"))) };
  expect(await readFile(storage, "file", 5)).toHaveLength(5);
  await expect(readFile(storage, "file", 4)).rejects.toMatchObject({ code: "EFBIG" });
});
