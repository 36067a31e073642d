import { closeSync, cpSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { DUMP_LOG_CLASS, kafkaCommand } from "../test/kafka/support/jvm.js";
import {
  batchesOf,
  cached,
  endlessLog,
  GIB,
  LARGE,
  linkedCopies,
  MIB,
  partition,
  seededRandom,
  segmentName,
  segmentsOf,
  TINY,
} from "./data.js";
import {
  CLI,
  flatMemoryRow,
  memoryRow,
  type Program,
  peakMib,
  REPORT_PEAK,
  type Row,
  race,
  seconds,
  segscan,
  speedRow,
  timeRow,
} from "./measure.js";

export const check = (path: string, ...flags: string[]): Program => segscan("check", path, "--jobs", "2", ...flags);
export const cat = (directory: string): Program => ({ argv: ["cat", ...segmentsOf(directory)] });
export const dumpLog = (directory: string, ...flags: string[]): Program => ({
  argv: [...kafkaCommand(DUMP_LOG_CLASS), "--files", segmentsOf(directory).join(","), ...flags],
});

const checkPeakMib = (path: string): number =>
  peakMib({ argv: [process.execPath, ...REPORT_PEAK, CLI, "check", path, "--jobs", "2"] });
const ceilingRow = (work: string, peak: number): Row => memoryRow(`${work}: over 150 MiB`, peak, 150, 1);

export function* checkRows(): Iterable<Row> {
  const large = partition("large", LARGE, 4);
  yield timeRow("`check`, 4 GiB of 16 KiB batches", check(large), "cat", cat(large), 2);
  yield speedRow("`check`, 4 GiB of 16 KiB batches", check(large), "kafka-dump-log", dumpLog(large), 5);
  const tiny = partition("tiny", TINY, 2, GIB / 2);
  yield speedRow("`check`, 1 GiB of one-record batches", check(tiny), "kafka-dump-log", dumpLog(tiny), 25, 1);
}

/** 10,000 copies of a small partition that a real broker wrote, side files included. */
export function* partitionRows(): Iterable<Row> {
  const source = "test/fixtures/kafka-4.4/logs/v2-zstd-0";
  const small = cached("small-0", (directory) => cpSync(source, directory, { recursive: true }));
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
  yield ceilingRow("`check`, peak memory for those", checkPeakMib(many));
}

export function* memoryRows(): Iterable<Row> {
  const one = partition("halves", LARGE, 2, GIB / 2);
  const [small = 0, large = 0] = [one, linkedCopies("ten", one, 10)].map(checkPeakMib);
  yield ceilingRow("`check`, peak memory for 10 GiB", large);
  yield flatMemoryRow("`check`, peak memory for 10 GiB", large, small);
}

const PIECE_BYTES = 8 * MIB;

/** A sealed segment of 1 GiB, written piece by piece. */
function sealedSegment(name: string, nextPiece: () => Buffer): string {
  return cached(`${name}-0`, (directory) => {
    const descriptor = openSync(join(directory, segmentName(0)), "w");
    for (let written = 0; written < GIB - PIECE_BYTES / 2; ) written += writeSync(descriptor, nextPiece());
    closeSync(descriptor);
    closeSync(openSync(join(directory, segmentName(2 ** 30)), "w"));
  });
}

export function* damageRows(): Iterable<Row> {
  const random = seededRandom(2);
  const falseHeader = (batchesOf(TINY, 1)[0] as Buffer).subarray(0, 64);
  falseHeader.writeInt32BE(MIB - 12, 8);
  const log = endlessLog(LARGE);
  const holed = (): Buffer => {
    const piece = Buffer.from(log.next().value.bytes);
    for (let at = MIB / 2; at < piece.length; at += MIB) piece.fill(0, at, at + 32 * 1024);
    return piece;
  };
  const inputs: [string, () => Buffer][] = [
    ["zeros", () => Buffer.alloc(PIECE_BYTES)],
    ["random bytes", () => Buffer.from(new Uint32Array(PIECE_BYTES / 4).map(() => random(2 ** 32)).buffer)],
    ["false headers", () => Buffer.alloc(PIECE_BYTES, falseHeader)],
    ["batches with 1,000 holes", holed],
  ];
  const healthy = partition("healthy", LARGE, 1);
  for (const [name, nextPiece] of inputs) {
    const damaged = { ...check(sealedSegment(name.replace(/\W+/g, "-"), nextPiece)), status: 1 };
    yield timeRow(`\`check\`, 1 GiB of ${name}`, damaged, "a healthy GiB", check(healthy), 5, 3);
  }
}
