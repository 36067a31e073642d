export { declaredBytes, describeBatch, hopHeaders, walkBatches } from "./batches";
export { decodeLz4Block, decodeSnappyBlock } from "./blocks";
export { crc32, crc32c, locateFlippedBit } from "./crc";
export { writeRecordLines } from "./json";
export { FRAGMENTS_AT, FREE_AT, RESULTS_AT, SLACK_BYTES } from "./memory";
export { summariseRows } from "./overview";
export { measureHeaders, walkMessages, walkRecords } from "./records";
export { measureZeros, searchBatch } from "./search";
export { xxhash32 } from "./xxhash";
