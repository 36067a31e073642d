import { expect, it, vi } from "vitest";
import { inspectDirectory } from "../../src/node/host-rules.js";
import { logName, scratch } from "../support/files.js";

// Only root could make real files of other owners, or a full file system.
const machine = vi.hoisted(() => ({ files: {}, disk: {} }));
vi.mock("node:fs", async (original) => {
  const fs = await original();
  const own = (path) => Object.entries(machine.files).find(([end]) => path.endsWith(end))?.[1];
  return {
    ...fs,
    statSync: (path) => Object.assign(fs.statSync(path), { uid: 500, gid: 500 }, own(path)),
    statfsSync: () => ({ blocks: 9, bsize: 4096, bavail: 256, files: 9, ffree: 9, ...machine.disk }),
  };
});

const ROOTS = { uid: 0, gid: 0 };

it.each([
  ["nothing", {}, {}, []],
  ["root's segment", { ".log": { ...ROOTS, mode: 0o100644 } }, {}, [`unwritable-file /t-0/${logName(0)}`]],
  ["root's partition", { "t-0": { ...ROOTS, mode: 0o40755 } }, {}, ["unwritable-file /t-0"]],
  ["a read-only segment", { ".log": { mode: 0o100444 } }, {}, [`unwritable-file /t-0/${logName(0)}`]],
  ["a segment that the group may write", { ".log": { uid: 0, mode: 0o100664 } }, {}, []],
  ["root's meta.properties, which is only read", { ".properties": { ...ROOTS, mode: 0o100644 } }, {}, []],
  [
    "one that cannot be read",
    { ".properties": { ...ROOTS, mode: 0o100600 } },
    {},
    ["unwritable-file /meta.properties"],
  ],
  ["no space", {}, { bavail: 255 }, ["disk-full "]],
  ["no inode", {}, { ffree: 0 }, ["disk-full "]],
  ["a file system that counts no inodes", {}, { files: 0, ffree: 0 }, []],
])("inspects a log directory with %s", (_, files, disk, expected) => {
  const path = scratch({ "meta.properties": "", [`t-0/${logName(0)}`]: "", "t-0/notes.txt": "" });
  Object.assign(machine, { files, disk });
  expect(
    inspectDirectory({ path, isInLogDirs: true }).map(({ fact, file }) => `${fact.code} ${file.slice(path.length)}`),
  ).toEqual(expected);
});
