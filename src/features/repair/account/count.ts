// Counts what a repair loses, by reading its result back and holding that against the ledger. It runs on the planned
// files, and again on the written ones. No sentence or exit status about loss has another source.

import { MAGIC_AT, PREFIX_BYTES } from "../../../../assembly/kafka-format.js";
import { int32At, sameBytes } from "../../../base/bytes.js";
import { firstIndex } from "../../../base/collections.js";
import { MAX_INT64 } from "../../../base/longs.js";
import type { OffsetRange, Offsets } from "../../../base/ranges.js";
import { appendOffsets, touches, unionOf, without } from "../../../base/ranges.js";
import type { Batch } from "../../../format/batch/batch.js";
import { HIGHEST_MAX_BATCH_BYTES } from "../../../format/batch/open-batch.js";
import { RawHeader } from "../../../format/batch/raw-header.js";
import { decodeBatches } from "../../../log/decode-batches.js";
import type { Storage } from "../../../storage/storage.js";
import { FilePartReader } from "../file-parts.js";
import type { Claim, Ledger } from "./ledger.js";
import type { SeenBatch, WrittenSegment } from "./written-log.js";
import { batchesIn, WrittenLog } from "./written-log.js";

export interface Account {
  /** Offsets that the log is known to have held, and that the result does not. In a compacted log, an upper bound. */
  lostOffsets: OffsetRange[];
}

/** The offsets of a claim that have no batch, and the offset at which its batches add up to its size, if they do. */
async function missingFrom(
  log: WrittenLog,
  claim: Claim,
  ledger: Ledger,
): Promise<{ missing: Offsets[]; addsUpAt: bigint | null }> {
  const held: Offsets[] = [];
  let sizeBytes = 0;
  let addsUpAt: bigint | null = null;
  for (let next = claim.first; next <= claim.last; ) {
    const batch = log.peek(next) ?? (await log.from(next));
    if (batch === undefined || batch.first > claim.last) break;
    next = batch.last + 1n;
    if (ledger.placeholders.has(batch.last)) continue;
    appendOffsets(held, batch.first, batch.last);
    sizeBytes += batch.bytes.length;
    // Markers at the end may be new ones, for offsets beyond the damaged bytes.
    if (sizeBytes === claim.sizeBytes) addsUpAt = batch.last;
    else if (!new RawHeader(0, batch.bytes).isControl) addsUpAt = null;
  }
  return { missing: without([claim], held), addsUpAt };
}

function isIndexed({ indexed }: Ledger, { first, last }: Offsets): boolean {
  return (indexed[firstIndex(indexed.length, (at) => (indexed[at] as bigint) >= first)] ?? last + 1n) <= last;
}

interface Settlement {
  lost: Offsets[];
  /** Every damaged byte is back, so these offsets were not among them. */
  explained: Offsets[];
  /** Those of them that lie between the batches that came back. They were a gap, so no other claim has them either. */
  gaps: Offsets[];
}

async function settleClaims(log: WrittenLog, claims: readonly Claim[], ledger: Ledger): Promise<Settlement> {
  const settled: Settlement = { lost: [], explained: [], gaps: [] };
  for (const claim of claims) {
    const { missing, addsUpAt } = await missingFrom(log, claim, ledger);
    for (const offsets of missing) {
      const wasHeld = offsets.last < MAX_INT64 && (ledger.isGapless || isIndexed(ledger, offsets));
      const isLost = addsUpAt === null || wasHeld;
      settled[isLost ? "lost" : "explained"].push(offsets);
      if (!isLost && offsets.last < addsUpAt) settled.gaps.push(offsets);
    }
  }
  return settled;
}

/** The offsets of the records that a batch has and the one in its place has not. */
function removedFrom(before: SeenBatch, after: SeenBatch | undefined): Offsets[] {
  const { first, last } = before;
  if (after?.first !== first || after.last !== last) return [{ first, last }];
  const [old, now] = [before, after].map(
    ({ bytes }) => decodeBatches(bytes, { deep: true, maxBatchBytes: HIGHEST_MAX_BATCH_BYTES }).batches[0],
  );
  if (old === undefined || now === undefined) return [{ first, last }];
  // A marker may be written anew. Its key holds the outcome.
  const keyOf = (batch: Batch): Uint8Array | null => batch.records()[0]?.key ?? null;
  if (old.control && now.control && old.producerId === now.producerId && sameBytes(keyOf(old), keyOf(now))) return [];
  if (now.count >= old.count) return [{ first, last }];
  const kept = new Map(now.records().map((record) => [record.offset, record.value]));
  const removed = old
    .records()
    .filter(({ offset, value }) => !kept.has(offset) || !sameBytes(kept.get(offset) ?? null, value));
  return removed.map(({ offset }) => ({ first: offset, last: offset }));
}

/** Both have a valid CRC, so equal CRCs stand for equal contents. */
function isSameBatch(a: SeenBatch, b: SeenBatch | undefined): boolean {
  const at = a.bytes[MAGIC_AT] === 2 ? MAGIC_AT + 1 : PREFIX_BYTES;
  return a.last === b?.last && a.bytes.length === b.bytes.length && int32At(a.bytes, at) === int32At(b.bytes, at);
}

async function removedBatches(log: WrittenLog, reader: FilePartReader, ledger: Ledger): Promise<Offsets[]> {
  const removed: Offsets[] = [];
  for (const parts of ledger.batches) {
    for await (const batches of batchesIn(reader, parts)) {
      for (const batch of batches) {
        const written = log.peek(batch.last) ?? (await log.from(batch.last));
        if (!isSameBatch(batch, written)) for (const offsets of removedFrom(batch, written)) removed.push(offsets);
      }
    }
  }
  return removed;
}

export async function countLoss(
  storage: Storage,
  ledger: Ledger,
  segments: readonly WrittenSegment[],
): Promise<Account> {
  const [input, output] = [new FilePartReader(storage), new FilePartReader(storage)];
  const log = new WrittenLog(output, segments);
  try {
    const removed = without(unionOf(await removedBatches(log, input, ledger)), [
      ...ledger.overruled,
      ...ledger.outvoted,
    ]);
    const own = await settleClaims(log, ledger.claims, ledger);
    const overruled = await settleClaims(log, ledger.overruled, ledger);

    const gaps = await settleClaims(log, ledger.gaps, ledger);
    const end = await settleClaims(log, ledger.end, ledger);

    const lost = without(
      unionOf([
        ...removed,
        ...own.lost,
        ...overruled.lost,
        ...ledger.removed,
        ...gaps.lost,
        ...without(end.lost, own.gaps),
      ]),
      [...overruled.explained, ...ledger.excused],
    );
    return { lostOffsets: lost.map(({ first, last }) => ({ first, last: last === MAX_INT64 ? null : last })) };
  } finally {
    await Promise.all([log.close(), input.close(), output.close()]);
  }
}

/** The first offsets that only one of the two calls lost, if any. A plan may give wider bounds than the count. */
export function disagreementOf({ lostOffsets }: Account, planned: readonly OffsetRange[]): Offsets | null {
  const bounded = ({ first, last }: OffsetRange): Offsets => ({ first: first ?? 0n, last: last ?? MAX_INT64 });
  const [counted, told] = [lostOffsets.map(bounded), planned.map(bounded)];

  return without(counted, told)[0] ?? told.find((offsets) => !touches(counted, offsets)) ?? null;
}
