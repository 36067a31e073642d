import { closeSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { check } from "./check.js";
import { batchesOf, cached, endlessLog, GIB, LARGE, MIB, partition, seededRandom, segmentName, TINY } from "./data.js";
import { type Row, timeRow } from "./measure.js";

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
