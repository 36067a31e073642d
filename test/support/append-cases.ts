import { int, join, message, smallBatch, smallSegment } from "./batches.js";
import { cutAt, flipBit } from "./damage.js";

/** A header at offset 1234 and epoch 4321, cut or padded to `sizeBytes`. */
const header = (sizeBytes, length, magic) =>
  Buffer.concat([int(8, 1234), int(4, length), int(4, 4321), int(1, magic)], sizeBytes);
const epochs = (...leaderEpochs) => join(leaderEpochs.map((epoch, at) => smallBatch(10 + 2 * at, { epoch })));
const CORRUPT = "CorruptRecordException";

/** For a follower at offset 10 and epoch 5: name, bytes, accepted bytes, reason, exception. */
export const APPEND_CASES = [
  ["11 bytes", Buffer.alloc(11), 0, "partial-batch", null],
  ["16 bytes with length 244", header(16, 244, 0), 0, "partial-batch", null],
  ["243 bytes with length 244", header(243, 244, 2), 0, "partial-batch", null],
  ["length 13", header(256, 13, 2), 0, "bad-length", CORRUPT],
  ["magic -1", header(256, 244, -1), 0, "bad-magic", CORRUPT],
  ["magic 3", header(256, 244, 3), 0, "bad-magic", CORRUPT],
  ["sound batches", epochs(4, 5), 200, undefined, undefined],
  ["nothing", Buffer.alloc(0), 0, undefined, undefined],
  ["a gap, which is legal", smallSegment(1, 50), 100, undefined, undefined],
  ["legacy messages", join(message({ offset: 10 }), message({ offset: 11 })), 70, undefined, undefined],
  ["a partial last batch", cutAt(150)(epochs(5, 5)), 100, "partial-batch", null],
  ["a higher epoch, with all after it", epochs(5, 6, 5), 100, "higher-leader-epoch", null],
  ["a bad CRC among skipped batches", flipBit(290)(epochs(5, 6, 5)), 100, "higher-leader-epoch", null],
  ["a bad magic among skipped batches", flipBit(216)(epochs(5, 6, 5)), 0, "bad-magic", CORRUPT],
  ["a bad CRC", flipBit(190)(epochs(5, 5)), 0, "crc-mismatch", CORRUPT],
  [
    "offsets that repeat",
    join(smallBatch(10), smallBatch(10)),
    0,
    "offsets-out-of-order",
    "OffsetsOutOfOrderException",
  ],
  ["a start below the log's end", smallSegment(1, 9), 0, "below-log-end-offset", "UnexpectedAppendOffsetException"],
  ["an unknown codec", smallBatch(10, { attributes: 5 }), 0, "bad-compression", "IllegalArgumentException"],
  ["epoch -1", epochs(5, -1), 0, "bad-leader-epoch", "IllegalArgumentException"],
];
