// The offset map on this machine's disk.

import { closeSync, createReadStream, existsSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { createInterface } from "node:readline";
import { UsageError } from "../../base/errors.js";
import { isMapHeader, type MapHeader, type MapStore } from "../../features/restore/offset-map.js";
import { sync } from "../repair/durable.js";
import { requireOutsideLogs } from "../repair/guards.js";

const CHARACTERS_PER_WRITE = 64 * 1024;
const MAX_HEADER_BYTES = 64 * 1024 * 1024;

async function readHeader(path: string): Promise<MapHeader | null> {
  if (!existsSync(path)) return null;
  const input = createReadStream(path, { end: MAX_HEADER_BYTES });
  const { value: line = "" } = await createInterface({ input })[Symbol.asyncIterator]().next();
  input.destroy();
  let header: { offsetMapVersion?: unknown } | null = null;
  try {
    header = JSON.parse(line) as { offsetMapVersion?: unknown } | null;
  } catch {
    // It is refused below.
  }
  if (Number(header?.offsetMapVersion) > 1)
    throw new UsageError(`${path} was written by a later segscan. Use that one.`);
  if (!isMapHeader(header))
    throw new UsageError(`${path} exists, and is not an offset map. Give --offset-map another file.`);
  return header as MapHeader;
}

/** @param writes False for a plan, which only reads the map of an earlier run. */
export async function withMapFile<T>(path: string, writes: boolean, use: (map: MapStore) => Promise<T>): Promise<T> {
  const earlier = await readHeader(path);
  if (!writes) return use({ path, earlier, draft: null });
  requireOutsideLogs(dirname(resolve(path)), []);
  const draftPath = `${path}.tmp`;
  rmSync(draftPath, { force: true });
  const descriptor = openSync(draftPath, "wx");
  let unwritten = "";
  const flush = (): void => {
    writeFileSync(descriptor, unwritten);
    unwritten = "";
  };
  const write = (text: string): void => {
    unwritten += text;
    if (unwritten.length >= CHARACTERS_PER_WRITE) flush();
  };
  const keep = async (): Promise<void> => {
    flush();
    sync(draftPath);
    renameSync(draftPath, path);
    sync(dirname(path));
  };
  try {
    return await use({ path, earlier, draft: { write, keep } });
  } finally {
    closeSync(descriptor);
    rmSync(draftPath, { force: true });
  }
}
