import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { DUMP_LOG_CLASS, driverCommand, kafkaCommand } from "../test/kafka/support/jvm.js";
import { cached, GIB, LARGE, linkedCopies, MEDIUM, MIB, partition, segmentsOf, TINY } from "./data.js";
import {
  CLI,
  flatMemoryRow,
  median,
  memoryRow,
  type Program,
  peakMib,
  REPORT_PEAK,
  type Row,
  race,
  run,
  seconds,
  segscan,
  speedRow,
  timeRow,
} from "./measure.js";
import { realLog } from "./real-log.js";

export const check = (path: string, ...flags: string[]): Program => segscan("check", path, "--jobs", "2", ...flags);
const cat = (directory: string): Program => ({ argv: ["cat", ...segmentsOf(directory)] });
export const dumpLog = (directory: string, ...flags: string[]): Program => ({
  argv: [...kafkaCommand(DUMP_LOG_CLASS), "--files", segmentsOf(directory).join(","), ...flags],
});
const javaPeer = (...args: string[]): Program => ({ argv: [...driverCommand("Peers"), ...args] });

export const checkPeakMib = (path: string): number =>
  peakMib({ argv: [process.execPath, ...REPORT_PEAK, CLI, "check", path, "--jobs", "2"] });
const ceilingRow = (work: string, peak: number, mib: number): Row =>
  memoryRow(`${work}: over ${mib} MiB`, peak, mib, 1);
const BROKERS_PARTITION = "test/fixtures/kafka-4.4/logs/v2-zstd-0";

export async function* checkRows(): AsyncIterable<Row> {
  for (const [work, log, timesCat] of [
    ["`check`, 4 GiB of 16 KiB batches", partition("large", LARGE, 4), 1.2],
    ["`check`, 2 GiB of 1 KiB batches", partition("medium", MEDIUM, 4, GIB / 2), 1.7],
    ["`check`, 2 GiB of 165-byte batches", partition("tiny", TINY, 16, 128 * MIB), 2.5],
    ["`check`, 2 GiB that a real broker wrote", await realLog(), 1.7],
  ] as const) {
    yield timeRow(work, check(log), "cat", cat(log), timesCat, 21);
    yield speedRow(work, check(log), "the best Java", javaPeer("crcs", "2", ...segmentsOf(log)), 1.25, 5);
  }
}

export function* toolRows(): Iterable<Row> {
  const [large, tiny] = [partition("large", LARGE, 4), partition("tiny", TINY, 16, 128 * MIB)];
  yield speedRow("`check`, 4 GiB of 16 KiB batches", check(large), "kafka-dump-log", dumpLog(large), 5);
  yield speedRow("`check`, 2 GiB of 165-byte batches", check(tiny), "kafka-dump-log", dumpLog(tiny), 40, 1);
}

export function* splitRows(): Iterable<Row> {
  for (const [name, shape, size] of [
    ["single", LARGE, "16 KiB"],
    ["single-tiny", TINY, "165-byte"],
  ] as const) {
    const one = partition(name, shape, 1, 2 * GIB - 16 * MIB);
    const work = `\`check\`, one 2 GiB segment of ${size} batches, 2 jobs`;
    yield speedRow(work, check(one), "1 job", segscan("check", one, "--jobs", "1"), 1.5, 21);
  }
}

export function* startRows(): Iterable<Row> {
  const [segment = ""] = segmentsOf(BROKERS_PARTITION);
  const { ours, peer } = race(segscan("check", segment), { argv: [process.execPath, "-e", "0"] }, 41);
  const work = "`check`, one small segment: time over `node -e 0` plus 40 ms";
  yield { work, ours: seconds(ours), peer: seconds(peer + 0.04), ratio: ours / (peer + 0.04), atMost: 1 };
}

export function* coldRows(): Iterable<Row> {
  const log = partition("halves", LARGE, 2, GIB / 2);
  const eachSegment = (command: string): Program => ({
    argv: ["sh", "-c", `for file; do ${command} status=none; done`, "sh", ...segmentsOf(log)],
  });
  const prepare = (): void => void run(eachSegment('dd if="$file" iflag=nocache count=0'));
  const dd = (blockSize: string): Program => ({
    ...eachSegment(`dd if="$file" of=/dev/null iflag=direct bs=${blockSize}`),
    prepare,
  });
  const timed = ["256K", "1M", "4M", "16M", "64M"].map((size) => ({
    size,
    time: median([1, 2, 3].map(() => run(dd(size)).seconds)),
  }));
  const { size = "" } = timed.sort((a, b) => a.time - b.time)[0] ?? {};
  for (const flags of [[], ["--direct"]])
    yield speedRow(
      `\`${["check", ...flags].join(" ")}\`, 1 GiB, cold cache`,
      { ...check(log, ...flags), prepare },
      `dd iflag=direct bs=${size}`,
      dd(size),
      0.95,
      7,
    );
}

/** The same 1 GiB of records, as Kafka's own code compresses them. */
export function compressedLog(codec: string): string {
  const plain = partition("halves", LARGE, 2, GIB / 2);
  const compress = (directory: string): void => {
    for (const file of segmentsOf(plain)) run(javaPeer("compress", codec, file, join(directory, basename(file))));
  };
  return codec === "none" ? plain : cached(`${codec}-0`, compress);
}

export function* deepRows(): Iterable<Row> {
  for (const codec of ["none", "gzip", "snappy", "lz4", "zstd"]) {
    const log = compressedLog(codec);
    const peer = javaPeer("records", ...segmentsOf(log));
    yield speedRow(
      `\`check --deep\`, 1 GiB of records, ${codec}`,
      check(log, "--deep"),
      "Kafka's record iteration",
      peer,
      2,
    );
  }
}

/** 10,000 copies of a small partition that a real broker wrote, side files included. */
export function* partitionRows(): Iterable<Row> {
  const small = cached("small-0", (directory) => cpSync(BROKERS_PARTITION, directory, { recursive: true }));
  const many = linkedCopies("many", small, 10_000);
  const catAll = { argv: ["find", many, "-type", "f", "-exec", "cat", "{}", "+"] };
  const { ours, peer } = race(check(many), catAll, 3);
  yield {
    work: "`check`, 10,000 partitions of 13 files: time over 3 times cat plus 1 s",
    ours: seconds(ours),
    peer: seconds(3 * peer + 1),
    ratio: ours / (3 * peer + 1),
    atMost: 1,
  };
  yield ceilingRow("`check`, peak memory for those", checkPeakMib(many), 150);
}

export function* memoryRows(): Iterable<Row> {
  const one = partition("halves", LARGE, 2, GIB / 2);
  const [small = 0, large = 0] = [one, linkedCopies("ten", one, 10)].map(checkPeakMib);
  yield ceilingRow("`check`, peak memory for 10 GiB", large, 80);
  yield flatMemoryRow("`check`, peak memory for 10 GiB", large, small);
}
