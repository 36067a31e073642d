import { crc32c as nativeCrc32c } from "@node-rs/crc32";
import { createCRC32 } from "hash-wasm";
import { Walker } from "../src/kernel/walker.js";
import { batchesOf, LARGE, MIB } from "./data.js";
import { builtLibrary, type Row, raceCalls } from "./measure.js";

const CASTAGNOLI = 0x82f63b78;
const BYTES_PER_CALL = 4 * MIB;

export async function* crcRows(): AsyncIterable<Row> {
  const { crc32c } = await builtLibrary();
  const hasher = await createCRC32(CASTAGNOLI);
  const walker = Walker.acquire();
  for (const [name, sizeBytes] of [
    ["16 KiB", 16 * 1024],
    ["1 MiB", MIB],
  ] as const) {
    const bytes = Buffer.concat(batchesOf(LARGE, MIB)).subarray(0, sizeBytes);
    walker.window.set(bytes);
    const checksums = [
      () => walker.checksum(true, 0, sizeBytes, 0),
      () => crc32c(bytes),
      () => Buffer.from(hasher.init().update(bytes).digest("binary")).readUInt32BE(),
      () => nativeCrc32c(bytes),
    ];
    if (new Set(checksums.map((checksum) => checksum())).size !== 1) throw new Error("the checksums differ");
    const times = await raceCalls(
      checksums.map((checksum) => () => {
        for (let done = 0; done < BYTES_PER_CALL; done += sizeBytes) checksum();
      }),
    );
    const [kernel = 0, copying = 0, hashWasm = 0, native = 0] = times.map((ms) => BYTES_PER_CALL / ms / 1e6);
    for (const [what, ours] of [
      ["CRC-32C kernel", kernel],
      ["`crc32c()`, which copies", copying],
    ] as const) {
      for (const [peerName, peer, atLeast] of [
        ["hash-wasm", hashWasm, 5],
        ["@node-rs/crc32", native, 2],
      ] as const) {
        yield {
          work: `${what}, ${name}: speed over ${peerName}`,
          ours: `${ours.toFixed(1)} GB/s`,
          peer: `${peer.toFixed(1)} GB/s`,
          ratio: ours / peer,
          atLeast,
        };
      }
    }
  }
}
