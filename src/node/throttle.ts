import { setTimeout as sleep } from "node:timers/promises";
import type { ByteReader } from "../storage/byte-source.js";

/** A read rate that all threads share. Plain data, so that it can be sent to a worker. */
export interface RateLimit {
  bytesPerSecond: number;
  /** When the bytes read so far will have been paid for, in nanoseconds of the monotonic clock. */
  paidAt: BigInt64Array;
}

/** Time not spent reading earns at most this much credit, so that no long burst follows a pause. */
const MAX_CREDIT_NS = 50_000_000n;

export function rateLimitOf(bytesPerSecond: number): RateLimit {
  return { bytesPerSecond, paidAt: new BigInt64Array(new SharedArrayBuffer(8)) };
}

async function pay({ bytesPerSecond, paidAt }: RateLimit, sizeBytes: number): Promise<void> {
  const now = process.hrtime.bigint();
  const cost = BigInt(Math.round((sizeBytes / bytesPerSecond) * 1e9));
  const before = Atomics.load(paidAt, 0);
  if (before < now - MAX_CREDIT_NS) Atomics.compareExchange(paidAt, 0, before, now - MAX_CREDIT_NS);
  const waitMs = Number(Atomics.add(paidAt, 0, cost) + cost - now) / 1e6;
  if (waitMs >= 1) await sleep(waitMs);
}

export function throttled(reader: ByteReader, limit: RateLimit): ByteReader {
  const read = async (position: number, into: Uint8Array): Promise<number> => {
    const readBytes = await reader.read(position, into);
    await pay(limit, readBytes);
    return readBytes;
  };
  return { sizeBytes: reader.sizeBytes, lookBackBytes: reader.lookBackBytes, read, close: () => reader.close?.() };
}
