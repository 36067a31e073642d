// `find` and `usage`.

import { compressedLog, dumpLog } from "./check.js";
import { batchesOf, LARGE, linkedCopies, MIB, partition, segmentsOf, TINY } from "./data.js";
import { CLI, flatMemoryRow, peakMib, REPORT_PEAK, type Row, segscan, speedRow, timeRow } from "./measure.js";

export function* findRows(): Iterable<Row> {
  // One order, which the logs have once in each repeat of their pattern.
  const [text = ""] = /order-\d{8}/.exec((batchesOf(LARGE, 1)[0] as Buffer).toString("latin1")) ?? [];
  const plain = compressedLog("none");
  const four = linkedCopies("four", plain, 4);
  // ripgrep reads a directory's files, and maps a few that it is given by name.
  for (const [name, paths] of [
    ["rg -c on the directory", [four]],
    ["rg -c with mmap", segmentsOf(four)],
  ] as const) {
    const ripgrep = { argv: ["rg", "-c", "--text", "--fixed-strings", text, ...paths] };
    yield timeRow("`find`, 4 GiB", segscan("find", text, four), name, ripgrep, 2.5);
  }
  for (const codec of ["lz4", "zstd"]) {
    const log = compressedLog(codec);
    const grep = { argv: ["sh", "-c", `"$@" | grep -a ${text}`, "sh", ...dumpLog(log, "--print-data-log").argv] };
    const work = `\`find\`, 1 GiB of records, ${codec}`;
    yield speedRow(work, segscan("find", text, log), "kafka-dump-log and grep", grep, 20, 1);
  }
  const [small = 0, large = 0] = [plain, linkedCopies("ten", plain, 10)].map((path) =>
    peakMib({ argv: [process.execPath, ...REPORT_PEAK, CLI, "find", text, path] }),
  );
  yield flatMemoryRow("`find`, peak memory for 10 GiB", large, small);
}

export function* usageRows(): Iterable<Row> {
  for (const [name, log] of [
    ["4 GiB of 16 KiB batches", linkedCopies("four", compressedLog("none"), 4)],
    ["2 GiB of 165-byte batches", partition("tiny", TINY, 16, 128 * MIB)],
  ] as const)
    yield timeRow(`\`usage\`, ${name}`, segscan("usage", log), "check", segscan("check", log), 1.2);
}
