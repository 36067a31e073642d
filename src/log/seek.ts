// Turns a partition on disk into a log to read, starting as late as its indexes safely allow.

import { HEADER_BYTES, MIN_LENGTH } from "../../assembly/kafka-format.js";
import { firstIndex } from "../base/collections.js";
import { leastOf } from "../base/longs.js";
import { observeFailure } from "../features/check/rules/segments.js";
import { observe } from "../findings/observation.js";
import { RawHeader } from "../format/batch/raw-header.js";
import { siblingName } from "../format/files/names.js";
import {
  type AbortedTransaction,
  parseProducerSnapshot,
  parseTransactionIndex,
  TimeIndex,
  TRANSACTION_INDEX_ENTRY_BYTES,
} from "../format/files/side-indexes.js";
import { kindByName } from "../format/files/sniff.js";
import { readOffsetIndex, readSibling } from "../scan/scan-file.js";
import { attempt, failureOf, type Storage } from "../storage/storage.js";
import type { Range } from "./bounds.js";
import type { Target } from "./discover.js";
import type { LogDirectories } from "./log-directory.js";
import { listTarget, type SegmentFile } from "./partition.js";
import type { PartitionPlace } from "./partition-facts.js";
import { type Log, type LogSegment, readLog } from "./record-stream.js";

/** How many entries are tried, from the best one back, before an index is given up. */
const MAX_TRIES = 4;

export class PartitionLog {
  private readonly segments: SegmentFile[];
  private readonly names: ReadonlySet<string>;
  private abortedTransactions: Promise<AbortedTransaction[] | null> | undefined;

  private constructor(
    private readonly tree: Storage,
    target: Target,
    private readonly partition: PartitionPlace,
  ) {
    ({ segments: this.segments, names: this.names } = listTarget(tree, target));
  }

  static async open(tree: Storage, target: Target, logDirectories: LogDirectories): Promise<PartitionLog> {
    return new PartitionLog(tree, target, {
      name: target.name,
      isLoneFile: target.file !== null,
      ...(await logDirectories.evidenceFor(target)),
    });
  }

  /** The part of the log that can hold records in the range. */
  async logFor({ fromOffset, toOffset, since }: Range, committed: boolean): Promise<Log> {
    // A transaction that opened before the range can still hide it.
    const from = committed && fromOffset !== null ? await this.stableStart(fromOffset) : fromOffset;
    const segments: LogSegment[] = [];
    for (const segment of this.segments) {
      const { baseOffset, endOffset } = segment;
      if (
        (from !== null && endOffset !== null && endOffset <= from) ||
        (toOffset !== null && (baseOffset ?? 0n) > toOffset)
      )
        continue;
      const byOffset = await this.startingAt(segment, from);
      const byTime = since === null || committed ? byOffset : await this.startingAtTime(segment, since);
      segments.push(byTime.position > byOffset.position ? byTime : byOffset);
    }
    return { partition: this.partition, segments };
  }

  /** Every aborted transaction, or null unless this is a whole partition whose transaction indexes are sound. */
  aborted(): Promise<AbortedTransaction[] | null> {
    this.abortedTransactions ??= this.readAborted();
    return this.abortedTransactions;
  }

  private async readAborted(): Promise<AbortedTransaction[] | null> {
    const indexed = this.segments.filter(({ file }) => this.names.has(siblingName(file ?? "", ".txnindex")));
    // With no such file at all, a copy that left them out looks the same as a log with no aborts.
    if (this.partition.isLoneFile || indexed.length === 0) return null;
    const entries: AbortedTransaction[][] = [];
    for (const { path } of indexed) {
      const bytes = await readSibling(this.tree, path, ".txnindex");
      if (bytes === null || bytes.length % TRANSACTION_INDEX_ENTRY_BYTES !== 0) return null;
      entries.push(parseTransactionIndex(bytes));
    }
    return entries.flat();
  }

  private whole(segment: SegmentFile): LogSegment {
    const { file, path, status } = segment;
    const open: LogSegment["open"] = () => {
      const kind = kindByName(file ?? "");
      if (kind !== null) return observe({ code: "not-a-segment", kind }, "warning", { file });
      if (status?.kind === "stream" && !this.partition.isLoneFile)
        return observeFailure(file, { errorCode: null, reason: "It is not a regular file." });
      try {
        if (status?.kind !== "stream") return this.tree.open(path);
        // A pipe can be opened only once, so a second reader shares it.
        stream ??= this.tree.open(path);
        return stream;
      } catch (error) {
        return observeFailure(file, failureOf(error));
      }
    };
    let stream: ReturnType<Storage["open"]> | undefined;
    return { ...segment, position: 0, open };
  }

  /** Starts at an index entry at or below `offset` that the batch it points to confirms. */
  private async startingAt(segment: SegmentFile, offset: bigint | null): Promise<LogSegment> {
    const whole = this.whole(segment);
    if (offset === null || !segment.hasIndex || offset <= (segment.baseOffset ?? 0n)) return whole;
    const index = await readOffsetIndex(this.tree, segment.path, segment.baseOffset);
    const source = index && attempt(() => this.tree.open(segment.path));
    if (index === null || source === null) return whole;
    try {
      const best = firstIndex(index.count, (entry) => index.offsetOf(entry) > offset) - 1;
      for (let entry = best; entry >= 0 && entry > best - MAX_TRIES; entry--) {
        const position = Math.max(index.positionOf(entry), 0);
        const header = new RawHeader(position, new Uint8Array(HEADER_BYTES));
        await source.read(position, header.bytes);
        // An older broker's entry names the last offset of several batches, and points at the first.
        const floor = entry === 0 ? (segment.baseOffset ?? 0n) : index.offsetOf(entry - 1);
        const fits = header.offset > floor && header.offset <= index.offsetOf(entry) && index.offsetOf(entry) <= offset;
        if (fits && header.length >= MIN_LENGTH && header.magic <= 2)
          return { ...whole, position, baseOffset: header.firstOffset() ?? floor + 1n };
      }
    } catch (error) {
      failureOf(error);
    } finally {
      await source.close();
    }
    return whole;
  }

  /** Starts at the last time entry below `since`, if the batch that it names has its timestamp. */
  private async startingAtTime(segment: SegmentFile, since: bigint): Promise<LogSegment> {
    const bytes = segment.hasIndex ? await readSibling(this.tree, segment.path, ".timeindex") : null;
    const index = new TimeIndex(bytes ?? new Uint8Array(0), segment.baseOffset ?? 0n);
    let entry = -1;
    while (entry + 1 < index.count && index.timestampOf(entry + 1) < since) entry++;
    if (entry < 0) return this.whole(segment);
    const offset = index.offsetOf(entry);
    const start = await this.startingAt(segment, offset);
    for await (const item of readLog(
      { partition: this.partition, segments: [start] },
      { copy: false, onBadRecords: () => undefined },
    )) {
      const batch = "batches" in item ? item.batches.find(({ lastOffset }) => lastOffset >= offset) : null;
      if (batch !== undefined) return batch?.maxTimestamp === index.timestampOf(entry) ? start : this.whole(segment);
    }
    return this.whole(segment);
  }

  /** An offset at or below `offset` at which no transaction is open, by a producer snapshot; else null. */
  private async stableStart(offset: bigint): Promise<bigint | null> {
    const segment = this.segments.findLast(({ baseOffset }) => baseOffset !== null && baseOffset <= offset);
    const bytes = segment?.hasIndex ? await readSibling(this.tree, segment.path, ".snapshot") : null;
    const producers = bytes === null ? null : parseProducerSnapshot(bytes);
    if (!Array.isArray(producers)) return null;
    const starts = producers.map((producer) => producer.transactionFirstOffset).filter((start) => start >= 0n);
    return leastOf(starts, segment?.baseOffset ?? 0n);
  }
}
