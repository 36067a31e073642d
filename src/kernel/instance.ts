import { instantiateSync } from "@assemblyscript/loader";
import kernelBase64 from "#embedded/kernel.js";
import { Heap, moduleOf } from "./modules.js";

/** The exports of assembly/index.ts, where each is described. Unsigned results arrive signed. */
type KernelExports = {
  memory: WebAssembly.Memory;
  FRAGMENTS_AT: { value: number };
  FREE_AT: { value: number };
  NEEDLE_AT: { value: number };
  PASS_AT: { value: number };
  RESULTS_AT: { value: number };
  SLACK_BYTES: { value: number };
  crc32c(from: number, sizeBytes: number, previous: number): number;
  crc32(from: number, sizeBytes: number, previous: number): number;
  xxhash32(from: number, sizeBytes: number): number;
  locateFlippedBit(castagnoli: boolean, difference: number, sizeBytes: number): number;
  declaredBytes(at: number): number;
  describeBatch(at: number, start: number, row: number): void;
  walkBatches(
    from: number,
    to: number,
    maxBatchBytes: number,
    start: number,
    stopFlags: number,
    table: number,
    maxRows: number,
  ): number;
  walkChain(
    from: number,
    before: number,
    to: number,
    start: number,
    stopFlags: number,
    table: number,
    maxRows: number,
  ): number;
  shiftRows(table: number, rows: number, shift: number): void;
  summariseRows(table: number, rows: number): number;
  findStreaks(table: number, rows: number): number;
  auditOffsetIndex(
    table: number,
    rows: number,
    entries: number,
    isFirst: boolean,
    baseOffset: bigint,
    origin: bigint,
    lastBefore: bigint,
  ): number;
  auditTimeIndex(
    table: number,
    rows: number,
    entries: number,
    isFirst: boolean,
    baseOffset: bigint,
    greatest: bigint,
  ): number;
  hopHeaders(from: number, before: number, to: number): number;
  searchBatch(
    from: number,
    before: number,
    to: number,
    roomBytes: bigint,
    mustFill: boolean,
    minOffset: bigint,
    maxOffset: bigint,
    budgetBytes: bigint,
  ): number;
  measureZeros(from: number, to: number): number;
  findNeedle(from: number, to: number): number;
  siftRows(table: number, rows: number, from: number, to: number, keptFlags: number): number;
  walkRecords(
    from: number,
    to: number,
    count: number,
    lastOffsetDelta: number,
    baseOffset: bigint,
    baseTimestamp: bigint,
    table: number,
    tableEnd: number,
    keepRows: boolean,
  ): number;
  walkMessages(
    from: number,
    to: number,
    inner: boolean,
    checkOffsets: boolean,
    table: number,
    tableEnd: number,
    keepRows: boolean,
  ): number;
  writeRecordLines(payload: number, row: number, count: number, outStart: number, outEnd: number): number;
  measureHeaders(from: number, to: number, scratch: number): number;
  decodeLz4Block(from: number, to: number, outStart: number, outEnd: number): number;
  decodeSnappyBlock(from: number, to: number, outStart: number, outEnd: number): number;
};

/** One instance of the kernel, with memory of its own. */
export class Kernel {
  readonly exports: KernelExports;
  readonly heap: Heap;
  /** The first byte that JavaScript may use; page-aligned. */
  readonly freeAt: number;
  readonly passAt: number;
  readonly slackBytes: number;
  private readonly firstResult: number;
  private needle: Uint8Array | null = null;

  constructor() {
    this.exports = instantiateSync<KernelExports>(moduleOf("kernel", kernelBase64)).exports;
    this.heap = new Heap(this.exports.memory);
    this.freeAt = this.exports.FREE_AT.value;
    this.passAt = this.exports.PASS_AT.value;
    this.slackBytes = this.exports.SLACK_BYTES.value;
    this.firstResult = this.exports.RESULTS_AT.value / 8;
  }

  /** @param needle Laid out as abi.ts says. */
  withNeedle(needle: Uint8Array): KernelExports {
    if (this.needle !== needle) this.heap.bytes.set(needle, this.exports.NEEDLE_AT.value);
    this.needle = needle;
    return this.exports;
  }

  longResult(slot: number): bigint {
    return this.heap.longs[this.firstResult + slot] as bigint;
  }

  result(slot: number): number {
    return Number(this.longResult(slot));
  }
}

let shared: Kernel | undefined;

/**
 * This thread's shared kernel, with `input` copied to its `freeAt`. Only for work that keeps no state between calls.
 */
export function kernelWith(input: Uint8Array): Kernel {
  shared ??= new Kernel();
  shared.heap.reserve(shared.freeAt + input.length + shared.slackBytes);
  shared.heap.bytes.set(input, shared.freeAt);
  return shared;
}

const owners = new WeakMap<ArrayBufferLike, Kernel>();

/** Lets `kernelHolding` work on this kernel's memory in place. It must never grow again. */
export function registerKernel(kernel: Kernel): void {
  owners.set(kernel.heap.bytes.buffer, kernel);
}

/** A kernel that has these words in its memory, and where. They are copied only if they lie in no kernel already. */
export function kernelHolding(words: Int32Array): { kernel: Kernel; at: number } {
  const owner = owners.get(words.buffer);
  if (owner !== undefined) return { kernel: owner, at: words.byteOffset };
  const kernel = kernelWith(new Uint8Array(words.buffer, words.byteOffset, words.byteLength));
  return { kernel, at: kernel.freeAt };
}
