import { closeSync, cpSync, openSync, rmSync, truncateSync, writeSync } from "node:fs";
import { join } from "node:path";
import { cached, DATA_DIRECTORY, GIB, LARGE, MIB, partition, segmentName } from "./data.js";
import { CLI, memoryRow, type Program, peakMib, REPORT_PEAK, type Row, timeRow } from "./measure.js";

const OUT = join(DATA_DIRECTORY, "repaired");

/** One segment with a hole in its middle, and an index to rebuild. */
function holed(name: string, sizeBytes: number): string {
  return cached(`${name}-0`, (directory) => {
    const segment = join(directory, segmentName(0));
    cpSync(join(partition("healthy", LARGE, 1), segmentName(0)), segment);
    if (sizeBytes < GIB) truncateSync(segment, sizeBytes);
    const descriptor = openSync(segment, "r+");
    writeSync(descriptor, Buffer.alloc(128 * 1024), 0, 128 * 1024, sizeBytes / 2);
    closeSync(descriptor);
    for (const suffix of [".index", ".timeindex"]) closeSync(openSync(segment.replace(".log", suffix), "w"));
  });
}

function clear(): void {
  for (const path of [OUT, `${OUT}.segscan`]) rmSync(path, { recursive: true, force: true });
}

export function* repairRows(): Iterable<Row> {
  const repair = (path: string): Program => ({
    argv: [process.execPath, ...REPORT_PEAK, CLI, "repair", path, "--accept-loss", "--out", OUT],
    status: 1,
    prepare: clear,
  });
  const [small, large] = [holed("holed-quarter", 256 * MIB), holed("holed", GIB)];
  const copy = { argv: ["sh", "-c", 'cp -r "$0" "$1" && sync', large, OUT], prepare: clear };
  yield timeRow("`repair --out`, 1 GiB with one hole", repair(large), "cp and sync", copy, 2, 5);
  yield memoryRow(
    "`repair --out`, peak memory for 1 GiB: over that for 256 MiB",
    peakMib(repair(large)),
    peakMib(repair(small)),
    1.1,
  );
  clear();
}
