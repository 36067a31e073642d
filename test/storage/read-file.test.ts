import { expect, it } from "vitest";
import { readFile } from "../../src/storage/read-file.js";
import { storageOf } from "../support/logs.js";

it("refuses a file that is over the limit, though it was under it when its size was asked", async () => {
  const storage = storageOf({ file: "12345" });
  expect(await readFile(storage, "file", 5)).toHaveLength(5);
  storage.status = async () => ({ kind: "file", sizeBytes: 0 });
  await expect(readFile(storage, "file", 4)).rejects.toMatchObject({ code: "EFBIG" });
});
