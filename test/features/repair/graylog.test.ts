import { expect, it } from "vitest";
import { join, message } from "../../support/batches.js";
import { checkFiles, linesOf } from "../../support/checked.js";
import { logName } from "../../support/files.js";
import { applied } from "../../support/planned.js";

const FILE = "journal/graylog2-committed-read-offset";
const journal = (text) => ({
  [FILE]: text,
  [`journal/messagejournal-0/${logName(7)}`]: join([7, 8].map((offset) => message({ offset, magic: 0 }))),
});

it.each(["", "8", " 8\r\n", "2", "-9223372036854775808"])("takes %j for a sound read offset", async (text) => {
  expect(linesOf(await checkFiles(journal(text)))).toEqual(["healthy"]);
});

it.each(["9", "\0\0\0", "\n", "\ufeff8"])(
  "finds %j bad, and repairs it so that the whole journal is processed",
  async (text) => {
    expect(linesOf(await checkFiles(journal(text)))).toEqual(["damaged", `error bad-read-offset ${FILE}`]);
    const { after } = await applied(journal(text), "journal", {});
    expect(Object.fromEntries(Object.entries(after).map(([path, data]) => [path, Buffer.from(data)]))).toEqual({
      ...journal(""),
      [FILE]: Buffer.from("6"),
    });
  },
);
