// Drivers: they answer a scan's requests for bytes.

import { requireInteger } from "../base/arguments.js";
import { readFromBytes } from "../base/bytes.js";
import { nextTask, unlessAborted } from "../base/tasks.js";
import type { BoundedSource } from "../storage/byte-source.js";
import { type ScanEvent, type Scanning, type ScanOptions, scanSegment } from "./scan-segment.js";
import type { SegmentScan } from "./summary.js";
import { type RangeToVerify, type VerifiedRange, verifyRange } from "./threads/verify-range.js";
import type { ReadRequest } from "./window.js";

export interface DriveOptions {
  signal?: AbortSignal | undefined;
  /** Set on a thread that has nothing else to do. */
  ownsThread?: boolean;
  /** Gives the rows that other threads have verified from a position on. */
  rowsAt?: ((position: number) => Promise<Int32Array | null>) | undefined;
  /** Told how far the scan has read, after each read that takes it further. */
  onPosition?: ((position: number) => void) | undefined;
}

/** A scan over synchronous reads yields to the event loop this often, so that timers, messages and aborts can run. */
const TIME_SLICE_MS = 5;
let sliceStart = 0;

/** Resolves in a later task if this one has run long. */
function shareThread(): Promise<void> | undefined {
  // Not `performance`, which Node takes over a millisecond to load. The clock may also step back.
  if (Math.abs(Date.now() - sliceStart) < TIME_SLICE_MS) return undefined;
  return nextTask().then(() => {
    sliceStart = Date.now();
  });
}

/** Stays synchronous for as long as the source does, since a promise costs about as much as a cached read. */
function answer(
  source: BoundedSource,
  request: ReadRequest,
  signal: AbortSignal | undefined,
  doneBytes = 0,
): number | Promise<number> {
  const { position, into, minBytes } = request;
  for (let filledBytes = doneBytes; ; ) {
    signal?.throwIfAborted();
    const rest = filledBytes === 0 ? into : into.subarray(filledBytes);
    const read = source.readSome(position + filledBytes, rest);
    if (typeof read !== "number") {
      return unlessAborted(Promise.resolve(read), signal).then((readBytes) => {
        const total = filledBytes + requireInteger("the result of input.read", readBytes, 0, rest.length);
        return readBytes === 0 || total >= minBytes ? total : answer(source, request, signal, total);
      });
    }
    filledBytes += requireInteger("the result of input.read", read, 0, rest.length);
    if (read === 0 || filledBytes >= minBytes) return filledBytes;
  }
}

/** Scans a source, passing on its events. The source stays open. */
export function scanEvents(
  source: BoundedSource,
  options: ScanOptions & DriveOptions,
): AsyncGenerator<ScanEvent, SegmentScan> {
  const { sizeBytes, lookBackBytes, intactPrefix } = source;
  const helped = { ...options, ...intactPrefix };
  return drive(
    source,
    scanSegment({ ...helped, sizeBytes, lookBackBytes, isHelped: helped.rowsAt !== undefined }),
    helped,
  );
}

export async function* drive<T>(
  source: BoundedSource,
  scanning: Scanning<T>,
  options: DriveOptions & Pick<ScanOptions, "position">,
): AsyncGenerator<ScanEvent, T> {
  options.signal?.throwIfAborted();
  let furthest = 0;
  try {
    for (let step = scanning.next(); ; ) {
      if (step.done) return step.value;
      const request = step.value;
      if (request.kind !== "read") {
        if (request.kind !== "rows") yield request;
        else {
          request.rows = (await options.rowsAt?.(request.position)) ?? null;
          furthest = Math.max(furthest, request.position);
          options.onPosition?.(furthest);
        }
        step = scanning.next();
        continue;
      }
      let readBytes: number;
      try {
        const pause = options.ownsThread ? undefined : shareThread();
        if (pause !== undefined) await pause;
        const read = answer(source, request, options.signal);
        readBytes = typeof read === "number" ? read : await read;
      } catch (error) {
        step = scanning.throw(error);
        continue;
      }
      // A small read far ahead is a peek, not progress.
      if (request.position + readBytes > furthest && request.position <= Math.max(furthest, options.position ?? 0)) {
        furthest = request.position + readBytes;
        options.onPosition?.(furthest);
      }
      step = scanning.next(readBytes);
    }
  } finally {
    scanning.return(undefined as never);
  }
}

export async function scanSource(
  source: BoundedSource,
  options: Omit<ScanOptions, "emit"> & DriveOptions,
): Promise<SegmentScan> {
  const { value } = await scanEvents(source, { ...options, emit: false }).next();
  return value as SegmentScan;
}

export async function verifySourceRange(
  source: BoundedSource,
  range: RangeToVerify,
  options: DriveOptions & Pick<ScanOptions, "chainsCrcs" | "sieve">,
): Promise<VerifiedRange> {
  return (
    await drive(source, verifyRange(range, source.sizeBytes ?? 0, options.chainsCrcs, options.sieve), options).next()
  ).value as VerifiedRange;
}

/** Scans bytes that are in memory, with no promises. */
export function* scanBytes(bytes: Uint8Array, options: ScanOptions): Generator<ScanEvent, SegmentScan> {
  const scanning = scanSegment({ ...options, sizeBytes: bytes.length });
  try {
    for (let step = scanning.next(); ; ) {
      if (step.done) return step.value;
      const request = step.value;
      if (request.kind !== "read" && request.kind !== "rows") yield request;
      step = scanning.next(request.kind === "read" ? readFromBytes(bytes, request.position, request.into) : 0);
    }
  } finally {
    scanning.return(undefined as never);
  }
}
