// zstd frames at the limits of Kafka's reader. test/kafka confirms which of them it reads.
import { zstdCompress } from "../../src/kernel/zstd.js";
import { int, join, record } from "./batches.js";

const little = (sizeBytes, value) => int(sizeBytes, value).reverse();
const block = (type, sizeBytes, bytes, isLast = false) =>
  join(little(3, (sizeBytes << 3) | (type << 1) | Number(isLast)), bytes);
const raw = (bytes) => block(0, bytes.length, bytes, true);
const repeated = (bytes) => [
  block(0, 20, bytes.subarray(0, 20)),
  block(1, bytes.length - 21, "v"),
  raw(bytes.subarray(-1)),
];
/** The blocks of a real frame, whose header has a content size of two bytes and no window. */
const compressed = (bytes) => Buffer.from(zstdCompress(bytes, 3)).subarray(7);

/** One record of `valueBytes`, in one frame. */
function frame(windowLog, valueBytes, { blocks = raw, eighths = 0, isSized = false } = {}) {
  const content = record({ value: "v".repeat(valueBytes) });
  const header = [int(1, isSized ? 0x80 : 0), int(1, ((windowLog - 10) << 3) | eighths)];
  return join(int(4, 0x28b52ffd), header, isSized ? little(4, content.length) : [], blocks(content));
}

export const ZSTD_FRAMES: [name: string, isRead: boolean, payload: Buffer][] = [
  ["a window of 2^27 bytes", true, frame(27, 10)],
  ["a window an eighth larger", false, frame(27, 10, { eighths: 1 })],
  ["a window of 2^30 bytes", false, frame(30, 10)],
  ["such a window, and a stated size of 16 KiB", true, frame(30, 16_373, { isSized: true })],
  ["such a window, and a stated size of one byte more", false, frame(30, 16_374, { isSized: true })],
  ["a raw block as large as its window", true, frame(10, 1015)],
  ["a raw block larger than its window", false, frame(10, 1016)],
  ["such a block, and a small stated size", true, frame(10, 1016, { isSized: true })],
  ["a raw block above 128 KiB", false, frame(20, 140_000)],
  ["a repeated block within its window", true, frame(11, 2000, { blocks: repeated })],
  ["a repeated block larger than its window", false, frame(10, 2000, { blocks: repeated })],
  ["a compressed block within its window", true, frame(11, 2000, { blocks: compressed })],
  ["a compressed block that outgrows its window", false, frame(10, 2000, { blocks: compressed })],
];
