import { readFileSync } from "node:fs";
import { crc32c as nativeCrc32c } from "@node-rs/crc32";
import { createCRC32 } from "hash-wasm";
import { Walker } from "../src/kernel/walker.js";
import { launch } from "../test/support/browser.js";
import { batchesOf, LARGE, MIB } from "./data.js";
import { builtLibrary, median, type Row, raceCalls } from "./measure.js";

const CASTAGNOLI = 0x82f63b78;
const BYTES_PER_CALL = 4 * MIB;

const SIZES = [
  ["16 KiB", 16 * 1024],
  ["1 MiB", MIB],
] as const;
const kernelBarFor = (sizeBytes: number): number => (sizeBytes < MIB ? 7 : 9);

// This runs in the page. It is text, so that no compiler's helpers end up in it.
const RACE_IN_PAGE = `async (base64, sizeBytes, callBytes, polynomial) => {
  const wasm = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const kernel = (await WebAssembly.instantiate(wasm, { env: { abort() {} } })).instance.exports;
  kernel.memory.grow(32);
  const bytes = new Uint8Array(kernel.memory.buffer, kernel.FREE_AT.value, sizeBytes).map((_, at) => at * at);
  new Uint8Array(kernel.memory.buffer).set(bytes, kernel.FREE_AT.value);
  const hasher = await hashwasm.createCRC32(polynomial);
  const calls = [() => kernel.crc32c(kernel.FREE_AT.value, sizeBytes, 0) >>> 0, () => hasher.init().update(bytes).digest("binary")];
  if (calls[0]() !== new DataView(calls[1]().buffer).getUint32(0)) throw new Error("the checksums differ");
  const rate = (call) => {
    const startedAt = performance.now();
    for (let done = 0; done < callBytes; done += sizeBytes) call();
    return callBytes / (performance.now() - startedAt) / 1e6;
  };
  return Array.from({ length: 15 }, () => calls.map(rate));
}`;

export async function* chromiumCrcRows(): AsyncIterable<Row> {
  const browser = await launch();
  try {
    const page = await browser.newPage();
    await page.addScriptTag({ path: "node_modules/hash-wasm/dist/crc32.umd.min.js" });
    for (const [name, sizeBytes] of SIZES) {
      const args = JSON.stringify([readFileSync("dist/kernel.wasm", "base64"), sizeBytes, 128 * MIB, CASTAGNOLI]);
      const pairs = await page.evaluate<[number, number][]>(`(${RACE_IN_PAGE})(...${args})`);
      const [ours = "", peer = ""] = [0, 1].map(
        (side) => `${median(pairs.map((pair) => pair[side] ?? 0)).toFixed(1)} GB/s`,
      );
      const ratio = median(pairs.map(([kernel, hashWasm]) => kernel / hashWasm));
      yield {
        work: `CRC-32C kernel in Chromium, ${name}: speed over hash-wasm`,
        ours,
        peer,
        ratio,
        atLeast: kernelBarFor(sizeBytes),
      };
    }
  } finally {
    await browser.close();
  }
}

export async function* crcRows(): AsyncIterable<Row> {
  const { crc32c } = await builtLibrary();
  const hasher = await createCRC32(CASTAGNOLI);
  const walker = Walker.acquire();
  for (const [name, sizeBytes] of SIZES) {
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
        ["hash-wasm", hashWasm, ours === kernel ? kernelBarFor(sizeBytes) : 5],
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
