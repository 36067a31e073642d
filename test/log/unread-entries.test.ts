// Whatever may hold records under a path is read or reported.
import { expect, it } from "vitest";
import { ioError } from "../../src/base/errors.js";
import { offsetIndex, smallSegment } from "../support/batches.js";
import { checkFiles, linesOf, notableIn } from "../support/checked.js";
import { logName } from "../support/files.js";
import { reportOn, storageOf } from "../support/logs.js";

const SOUND = { [`t-0/${logName(0)}`]: smallSegment(3) };

it.each([
  [`t-0/${logName(6)}.gz`, "segment"],
  [`t-0/${logName(6)}.bak`, "segment"],
  ["t-0/server.log.1", "segment"],
  ["t-0/more.gz", "archive"],
  [`saved/${logName(6)}.zst`, "segment"],
  ["broker-2.tar.gz", "archive"],
  ["saved/broker-2.zip", "archive"],
])("reports %s as unread", async (path, kind) => {
  const report = await checkFiles({ ...SOUND, [path]: "bytes" });
  expect(linesOf(report)).toEqual(["incomplete", `warning skipped-file ${path.replace("t-0/", "")}`]);
  expect(notableIn(report)[0].details).toEqual({ kind });
});

it("passes over a broker's text logs, its work in progress, and a repair's quarantine", async () => {
  const names = ["logs/server.log", "logs/server.log.1.gz", "logs/server.log.2.zip", `t-0/${logName(0)}.deleted`];
  const others = Object.fromEntries([...names, `quarantine/${logName(0)}.100.bin`].map((path) => [path, "text"]));
  expect(linesOf(await checkFiles({ ...SOUND, ...others }))).toEqual(["healthy"]);
});

it("does not report a file as skipped if it is a path of its own too", async () => {
  const copy = `saved/${logName(0)}.bak`;
  expect(linesOf(await checkFiles({ ...SOUND, [copy]: smallSegment(1) }, ["", copy]))).toEqual(["healthy"]);
});

it("reports a partition with no segment, unless it is being deleted", async () => {
  const emptied = (name) => checkFiles({ ...SOUND, [`${name}/leader-epoch-checkpoint`]: "" });
  expect(linesOf(await emptied("u-0"))).toEqual(["incomplete", "warning nothing-to-check null"]);
  expect(linesOf(await emptied("u-0.abc-delete"))).toEqual(["healthy"]);
});

it("calls an emptied segment damaged if its index has entries", async () => {
  const emptied = (index) =>
    checkFiles({
      [`t-0/${logName(0)}`]: "",
      [`t-0/${logName(0, ".index")}`]: index,
      [`t-0/${logName(6)}`]: smallSegment(1, 6),
      "cleaner-offset-checkpoint": "0\n1\nt 0 6\n",
    });
  expect(notableIn(await emptied(offsetIndex([3, 100])))).toMatchObject([
    { code: "offset-gap", severity: "error", lostOffsets: { first: 0n, last: 5n } },
  ]);
  expect(linesOf(await emptied(""))).toEqual(["healthy"]);
});

it.each([".index", ".timeindex", ".txnindex", ".snapshot"])("reports a %s that cannot be opened", async (suffix) => {
  const file = logName(0, suffix);
  const storage = storageOf({ ...SOUND, [`t-0/${logName(0, ".index")}`]: "", [`t-0/${file}`]: "" });
  const open = storage.open.bind(storage);
  storage.open = (path) => (path.endsWith(file) ? Promise.reject(ioError("EACCES", "denied")) : open(path));
  expect(linesOf(await reportOn(storage))).toEqual(["incomplete", `error unreadable-file ${file}`]);
});

it("reports an index that is over the limit on side files", async () => {
  const file = logName(0, ".index");
  const report = await checkFiles({ ...SOUND, [`t-0/${file}`]: Buffer.alloc(65 * 2 ** 20, 1) });
  expect(linesOf(report)).toEqual(["incomplete", `error unreadable-file ${file}`]);
});
