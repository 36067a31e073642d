// The usual ways in which damage changes a batch's offset.

import { IMPLAUSIBLE_OFFSET } from "./evidence.js";

function differByOneBit(a: bigint, b: bigint): boolean {
  const difference = BigInt.asUintN(64, a ^ b);
  return difference !== 0n && (difference & (difference - 1n)) === 0n;
}

/** If zeros have replaced the first bytes of an offset, the real one is a multiple of this above it. */
export function zeroedStep(stored: bigint): bigint {
  let step = 1n;
  while (step <= stored) step <<= 8n;
  return step;
}

/** Whether one flipped bit, or zeros over its first bytes, would turn `real` into `stored`. */
export function isDamagedFormOf(stored: bigint, real: bigint): boolean {
  return differByOneBit(stored, real) || (stored >= 0n && real > stored && real % zeroedStep(stored) === stored);
}

/** Whether a valid batch with offset `stored` can only be the log's own batch at `real`, and not one from elsewhere. */
export function isExplainedOffset(stored: bigint, real: bigint): boolean {
  return stored < 0n || stored >= IMPLAUSIBLE_OFFSET || isDamagedFormOf(stored, real);
}
