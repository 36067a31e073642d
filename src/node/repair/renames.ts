// Renames that can be undone after a kill. A name may be used twice, so the names alone do not show how far a run got.
// The size of a file in the backup does: that many renames have been made, and perhaps the next.

import { existsSync, renameSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ioError } from "../../base/errors.js";
import { sync } from "./durable.js";
import type { Rename } from "./work.js";

const COUNTER = "renames-made";

function setCount(backup: string, count: number): void {
  truncateSync(join(backup, COUNTER), count);
  sync(join(backup, COUNTER));
}

/** Never replaces anything. */
function renameDurably(from: string, to: string): void {
  if (existsSync(to)) throw ioError("EEXIST", `${to} exists, so ${from} cannot take that name`);
  renameSync(from, to);
  sync(dirname(to));
}

/** Call it before the manifest says that the input may have changed. */
export function startRenames(backup: string): void {
  writeFileSync(join(backup, COUNTER), "");
  sync(join(backup, COUNTER));
}

export function makeRenames(renames: readonly Rename[], backup: string): void {
  for (const [at, { from, to }] of renames.entries()) {
    renameDurably(from, to);
    setCount(backup, at + 1);
  }
}

/** Returns the paths that are back. */
export function undoRenames(renames: readonly Rename[], backup: string): string[] {
  const restored: string[] = [];
  const count = renames.length === 0 ? 0 : statSync(join(backup, COUNTER)).size;
  for (const [at, { from, to }] of [...renames.slice(0, count + 1).entries()].reverse()) {
    setCount(backup, at);
    if (existsSync(from)) continue;
    renameDurably(to, from);
    restored.push(from);
  }
  return restored;
}
