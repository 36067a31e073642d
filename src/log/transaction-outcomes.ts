import { type Observation, observe } from "../findings/observation.js";
import { isUnread } from "../findings/verdict.js";
import type { Batch } from "../format/batch/batch.js";
import { type Marker, markerOf } from "../format/batch/control-records.js";
import { type Log, type LogItem, type LogSegment, type ScanLogOptions, scanLog } from "./scan-log.js";

/** `open`: no marker follows. `unknown`: its marker may be among offsets that are lost. */
export type Outcome = Marker | "open" | "unknown";

interface Ending {
  offset: bigint;
  marker: Marker;
  producerEpoch: number;
  /** The offset after the last gap before it, or -1. */
  gapEnd: bigint;
}

/** Learns how transactions end from a second scan that runs ahead of the reader, so that no record is held back. */
export class TransactionOutcomes {
  private ahead: AsyncGenerator<LogItem> | null = null;
  private isAtEnd = false;
  /** Markers that the reader has yet to pass, by producer. */
  private readonly endings = new Map<bigint, Ending[]>();
  /** The first offset of each loss ahead. */
  private readonly losses: bigint[] = [];
  private lastOffset = -1n;
  private gapEnd = -1n;
  /** Whether offsets are absent between the batch that was last asked about and its marker. Compaction does that too. */
  crossedGap = false;

  constructor(
    private readonly log: Log,
    private readonly options: Pick<ScanLogOptions, "signal" | "maxBatchBytes">,
  ) {}

  /** Must be called with batches in log order. */
  async of(batch: Batch, segment: LogSegment): Promise<Outcome> {
    this.ahead ??= this.startAt(batch, segment);
    let ending = this.nextEnding(batch);
    for (; ending === undefined && !this.isAtEnd; ending = this.nextEnding(batch)) await this.advance(this.ahead);
    while (this.losses[0] !== undefined && this.losses[0] <= batch.lastOffset) this.losses.shift();
    const [loss] = this.losses;
    this.crossedGap = (ending?.gapEnd ?? this.gapEnd) > batch.lastOffset;
    // Where the gap is reported damage, the transaction indexes are still whole, and decide.
    const hasLoss = loss !== undefined && (ending === undefined || ending.offset >= loss);
    // A marker has its transaction's epoch or the next. So a later one shows that the gap has taken its own.
    const isAnothers =
      !hasLoss && this.crossedGap && ending !== undefined && ending.producerEpoch > batch.producerEpoch + 1;
    if (!hasLoss && !isAnothers) return ending?.marker ?? "open";

    // The marker that was found may belong to the producer's next transaction.
    const aborted = await this.log.aborted?.();
    if (aborted === undefined || aborted === null) return "unknown";
    const { producerId, lastOffset } = batch;
    if (
      aborted.some(
        (range) => range.producerId === producerId && range.firstOffset <= lastOffset && lastOffset <= range.lastOffset,
      )
    )
      return "abort";
    return ending === undefined || isAnothers ? "unknown" : "commit";
  }

  /** Whether the scan has yet to come this far. A caller that skips batches then does better with a new one. */
  isBefore({ baseOffset }: Batch): boolean {
    return !this.isAtEnd && this.lastOffset < baseOffset;
  }

  async close(): Promise<void> {
    await this.ahead?.return(undefined);
  }

  private startAt({ position }: Batch, segment: LogSegment): AsyncGenerator<LogItem> {
    const segments = [{ ...segment, position }, ...this.log.segments.slice(this.log.segments.indexOf(segment) + 1)];
    const onBadRecords = (): void => void this.losses.push(this.lastOffset + 1n);
    return scanLog({ ...this.log, segments }, { ...this.options, onBadRecords });
  }

  private nextEnding({ producerId, lastOffset }: Batch): Ending | undefined {
    const endings = this.endings.get(producerId) ?? [];
    while (endings[0] !== undefined && endings[0].offset <= lastOffset) endings.shift();
    if (endings.length === 0) this.endings.delete(producerId);
    return endings[0];
  }

  /** Forgets the markers that the reader has passed, which keeps memory flat however many producers there are. */
  pass(marker: Batch): void {
    this.nextEnding(marker);
  }

  private async advance(ahead: AsyncGenerator<LogItem>): Promise<void> {
    const { done, value: item } = await ahead.next();
    if (done) this.isAtEnd = true;
    else if ("observation" in item) {
      if (item.observation.lostOffsets !== null || isUnread(item.observation)) this.losses.push(this.lastOffset + 1n);
    } else {
      for (const batch of item.batches) {
        const [record] = batch.control && batch.transactional ? batch.records() : [];
        const marker = record === undefined ? null : markerOf(record);
        if (this.lastOffset >= 0n && batch.baseOffset > this.lastOffset + 1n) this.gapEnd = batch.baseOffset;
        this.lastOffset = batch.lastOffset;
        if (marker === null) continue;
        const endings = this.endings.get(batch.producerId) ?? [];
        endings.push({ offset: batch.lastOffset, marker, producerEpoch: batch.producerEpoch, gapEnd: this.gapEnd });
        this.endings.set(batch.producerId, endings);
      }
    }
  }
}

export function observeOutcome(outcome: "open" | "unknown", batch: Batch, file: string | null): Observation {
  const { producerId, producerEpoch, baseOffset: firstOffset, position, sizeBytes } = batch;
  if (outcome === "open")
    return observe({ code: "open-transaction", producerId, producerEpoch, firstOffset, ageMs: null }, "info", {
      file,
      position,
      sizeBytes,
    });
  return observe({ code: "transaction-outcome-unknown", producerId, firstOffset }, "warning", {
    file,
    position,
    sizeBytes,
  });
}
