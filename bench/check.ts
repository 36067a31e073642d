import { closeSync, openSync, writeSync } from "node:fs";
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
import { CLI, type Program, peakMib, REPORT_PEAK, type Row, segscan, speedRow, timeRow } from "./measure.js";

export const check = (path: string, ...flags: string[]): Program => segscan("check", path, "--jobs", "2", ...flags);
export const cat = (directory: string): Program => ({ argv: ["cat", ...segmentsOf(directory)] });
export const dumpLog = (directory: string, ...flags: string[]): Program => ({
  argv: [...kafkaCommand(DUMP_LOG_CLASS), "--files", segmentsOf(directory).join(","), ...flags],
});

export function* checkRows(): Iterable<Row> {
  const large = partition("large", LARGE, 4);
  yield timeRow("`check`, 4 GiB of 16 KiB batches", check(large), "cat", cat(large), 2);
  yield speedRow("`check`, 4 GiB of 16 KiB batches", check(large), "kafka-dump-log", dumpLog(large), 5);
  const tiny = partition("tiny", TINY, 2, GIB / 2);
  yield speedRow("`check`, 1 GiB of one-record batches", check(tiny), "kafka-dump-log", dumpLog(tiny), 25, 1);
}

export function* memoryRows(): Iterable<Row> {
  const one = partition("halves", LARGE, 2, GIB / 2);
  const [small = 0, large = 0] = [one, linkedCopies("ten", one, 10)].map((path) =>
    peakMib({ argv: [process.execPath, ...REPORT_PEAK, CLI, "check", path, "--jobs", "2"] }),
  );
  yield {
    work: "`check`, peak memory for 10 GiB: over 150 MiB",
    ours: `${large.toFixed(0)} MiB`,
    peer: "150 MiB",
    ratio: large / 150,
    atMost: 1,
  };
  yield {
    work: "`check`, peak memory for 10 GiB: over that for 1 GiB",
    ours: `${large.toFixed(0)} MiB`,
    peer: `${small.toFixed(0)} MiB`,
    ratio: large / small,
    atMost: 1.1,
  };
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
