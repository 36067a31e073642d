// Walks two replicas of a partition side by side.
import { sameBytes } from "../../base/bytes.js";
import type { Batch } from "../../format/batch/batch.js";
import type { LogRecord } from "../../format/batch/records.js";

export interface Divergence {
  /** The first offset at which the two hold different things. */
  offset: bigint;
  /** -1 where a batch has none. */
  leaderEpochs: [number, number];
}

export interface PairWalk {
  divergence: Divergence | null;
  /** For each side: records that it lacks, among offsets that both reach and that it has not lost. */
  absentRecords: [number, number];
}

export interface ReplicaBatches {
  batches: AsyncIterator<Batch>;
  /** Whether it would hold this offset if nothing had been removed by the cleaner or by hand. */
  reaches(offset: bigint): boolean;
}

function sameRecord(a: LogRecord, b: LogRecord): boolean {
  const sameHeaders =
    a.headers.length === b.headers.length &&
    a.headers.every(({ key, value }, at) => key === b.headers[at]?.key && sameBytes(value, b.headers[at].value));
  return a.timestamp === b.timestamp && sameBytes(a.key, b.key) && sameBytes(a.value, b.value) && sameHeaders;
}

/** Compares the offsets that two different batches share. Compaction only removes, so what both kept must match. */
function compareOverlap(a: Batch, b: Batch, absent: [number, number]): Divergence | null {
  const leaderEpochs: [number, number] = [a.leaderEpoch, b.leaderEpoch];
  const [start, end] = [a.baseOffset > b.baseOffset ? a : b, a.lastOffset < b.lastOffset ? a : b];
  if (a.leaderEpoch >= 0 && b.leaderEpoch >= 0 && a.leaderEpoch !== b.leaderEpoch)
    return { offset: start.baseOffset, leaderEpochs };
  const shared = (batch: Batch): LogRecord[] =>
    batch.records().filter(({ offset }) => offset >= start.baseOffset && offset <= end.lastOffset);
  const others = new Map(shared(b).map((record) => [record.offset, record]));
  for (const record of shared(a)) {
    const other = others.get(record.offset);
    if (other === undefined) absent[1]++;
    else if (!sameRecord(record, other)) return { offset: record.offset, leaderEpochs };
    others.delete(record.offset);
  }
  absent[0] += others.size;
  return null;
}

export async function walkPair(left: ReplicaBatches, right: ReplicaBatches): Promise<PairWalk> {
  const absentRecords: [number, number] = [0, 0];
  const next = async ({ batches }: ReplicaBatches): Promise<Batch | undefined> =>
    (await batches.next()).value as Batch | undefined;
  let [a, b] = [await next(left), await next(right)];
  // A batch that has already overlapped another is not counted again as wholly absent.
  let [metA, metB]: (Batch | undefined)[] = [];
  while (a !== undefined && b !== undefined) {
    if (a.lastOffset < b.baseOffset) absentRecords[1] += a !== metA && right.reaches(a.lastOffset) ? a.count : 0;
    else if (b.lastOffset < a.baseOffset) absentRecords[0] += b !== metB && left.reaches(b.lastOffset) ? b.count : 0;
    else {
      const isSame =
        a.crc === b.crc &&
        a.baseOffset === b.baseOffset &&
        a.sizeBytes === b.sizeBytes &&
        a.leaderEpoch === b.leaderEpoch;
      const divergence = isSame ? null : compareOverlap(a, b, absentRecords);
      if (divergence !== null) return { divergence, absentRecords };
      [metA, metB] = [a, b];
    }
    const order = a.lastOffset - b.lastOffset;
    if (order <= 0n) a = await next(left);
    if (order >= 0n) b = await next(right);
  }
  return { divergence: null, absentRecords };
}
