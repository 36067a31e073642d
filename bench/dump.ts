import { dumpLog } from "./check.js";
import { LARGE, linkedCopies, MIB, partition, segmentsOf } from "./data.js";
import {
  CLI,
  flatMemoryRow,
  type Program,
  peakMib,
  REPORT_PEAK,
  type Row,
  segscan,
  speedRow,
  timeRow,
} from "./measure.js";

export function* dumpRows(): Iterable<Row> {
  const log = partition("dumped", LARGE, 1, 256 * MIB);
  const real = dumpLog(log, "--print-data-log");
  yield speedRow(
    "`dump-log --print-data-log`, 256 MiB",
    segscan("dump-log", "--files", segmentsOf(log).join(","), "--print-data-log"),
    "kafka-dump-log",
    real,
    3,
    1,
  );
  yield speedRow(
    "`dump --json`, 256 MiB",
    segscan("dump", log, "--json"),
    "kafka-dump-log --print-data-log",
    real,
    5,
    1,
  );
}

export function* textRows(): Iterable<Row> {
  const dump = (name: string, isInternational: boolean): Program =>
    segscan("dump", partition(name, { ...LARGE, isInternational }, 1, 256 * MIB), "--json");
  const work = "`dump --json`, 256 MiB of values that are not all ASCII";
  yield timeRow(work, dump("international", true), "ASCII", dump("dumped", false), 1.3);
}

export function* pipeRows(): Iterable<Row> {
  const one = partition("halves", LARGE, 2, 512 * MIB);
  // The reader takes nothing for five seconds, and then small pieces.
  const slowly = '"$@" | (sleep 5; dd of=/dev/null bs=4096 status=none)';
  const [small = 0, large = 0] = [one, linkedCopies("ten", one, 10)].map((path) =>
    peakMib({ argv: ["sh", "-c", slowly, "sh", process.execPath, ...REPORT_PEAK, CLI, "dump", path, "--json"] }),
  );
  yield flatMemoryRow("`dump --json` into a slow pipe, peak memory for 10 GiB", large, small);
}
