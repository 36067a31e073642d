// Which of some keys a compacted log has again, further on.

import { latin1toString } from "@exodus/bytes/single-byte.js";
import { NO_BOUNDS } from "../../log/bounds.js";
import type { Partition } from "../../log/partition.js";
import { readPartition } from "../../log/record-stream.js";
import { sieveFor } from "../../scan/sieve.js";
import type { ReadControls } from "../../storage/options.js";

export const keyName = (key: Uint8Array): string => latin1toString(key);

/**
 * The offset of each key's last committed record, from `fromOffset` on. Like the cleaner, it stops at an open transaction.
 * @param keys By `keyName`.
 */
export async function lastOffsetsOf(
  partition: Partition,
  keys: ReadonlyMap<string, Uint8Array>,
  fromOffset: bigint,
  controls: ReadControls,
): Promise<Map<string, bigint>> {
  const [only, other] = keys.values();
  const sieve = (only && other === undefined && sieveFor(only, { ...controls, keepsTransactions: true })) || undefined;
  const last = new Map<string, bigint>();
  // The search itself reports what cannot be read.
  const selection = {
    ...controls,
    sieve,
    committed: true,
    bounds: { ...NO_BOUNDS, fromOffset },
    onBadRecords: () => undefined,
  };
  for await (const item of readPartition(partition, selection))
    for (const batch of "batches" in item ? item.batches : [])
      for (const { key, offset } of batch.control ? [] : batch.records()) {
        const name = key && keyName(key);
        if (name !== null && keys.has(name)) last.set(name, offset);
      }
  return last;
}
