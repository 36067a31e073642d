// The records that one replica lacks and another has, and whether the cleaner could have removed them. It removes only a
// record whose key comes again later, a tombstone, a record with no key, an aborted record, and a marker whose
// transaction has no record left.

import { encodeBase64 } from "../../base/bytes.js";
import { appendOffsets, type Offsets, unionOf } from "../../base/ranges.js";
import type { Batch } from "../../format/batch/batch.js";
import { controlTypeOf } from "../../format/batch/control-records.js";
import type { LogRecord } from "../../format/batch/records.js";

const MAX_WAITING_BYTES = 256 * 1024 * 1024;
/** What a key costs in memory, besides its text. */
const ENTRY_BYTES = 100;

export class AbsentRecords {
  count = 0;
  /** Set if there were too many keys to follow. */
  isOverLimit = false;
  /** Every absent offset, unless the topic is compacted. */
  private readonly all: Offsets[] = [];
  /** Offsets that the cleaner cannot have removed. */
  private readonly kept: Offsets[] = [];
  /** The offsets of absent records that no later record has yet replaced, by key. */
  private readonly waiting = new Map<string, bigint>();
  private waitingBytes = 0;
  /** The absent records of each producer's open transaction. */
  private readonly uncommitted = new Map<bigint, { key: string; offset: bigint }[]>();
  /** The producers whose open transaction has a record in the replica. */
  private readonly open = new Set<bigint>();

  constructor(private readonly isOfCompactedTopic: boolean) {}

  /** Whether later records can still change the answer. */
  get isWaiting(): boolean {
    return (this.waiting.size > 0 || this.uncommitted.size > 0) && (this.isOfCompactedTopic || this.kept.length === 0);
  }

  add(record: LogRecord, { control, transactional, producerId }: Batch): void {
    const { offset, key, value } = record;
    this.count++;
    if (!this.isOfCompactedTopic) appendOffsets(this.all, offset);
    if (control ? this.open.has(producerId) : key === null && !this.isOfCompactedTopic)
      appendOffsets(this.kept, offset);
    if (control || key === null || value === null) return;
    if (!this.isOfCompactedTopic && this.kept.length > 0) return;
    const text = encodeBase64(key);
    this.isOverLimit ||= this.waitingBytes > MAX_WAITING_BYTES;
    if (this.isOverLimit) return;
    if (!this.waiting.has(text)) this.waitingBytes += text.length + ENTRY_BYTES;
    this.waiting.set(text, offset);
    if (!transactional) return;
    const records = this.uncommitted.get(producerId) ?? [];
    records.push({ key: text, offset });
    this.uncommitted.set(producerId, records);
  }

  /** Notes a batch that the replica does have. */
  passOwn({ transactional, control, producerId, count }: Batch): void {
    if (control) this.open.delete(producerId);
    else if (transactional && count > 0) this.open.add(producerId);
  }

  /** Notes the records of a batch of either replica, after those of them that are absent have been added. */
  pass({ control, producerId }: Batch, records: readonly LogRecord[]): void {
    for (const record of records) {
      if (!control) {
        if (record.key !== null) this.explain(encodeBase64(record.key), record.offset - 1n);
        continue;
      }
      const ended = controlTypeOf(record) === "abort" ? this.uncommitted.get(producerId) : undefined;
      for (const { key, offset } of ended ?? []) this.explain(key, offset);
      this.uncommitted.delete(producerId);
    }
  }

  private explain(key: string, upTo: bigint): void {
    const offset = this.waiting.get(key);
    if (offset === undefined || offset > upTo) return;
    this.waiting.delete(key);
    this.waitingBytes -= key.length + ENTRY_BYTES;
  }

  /** The offsets that compaction does not explain. In a topic with no sign of it, one such offset means all. */
  missing(): Offsets[] {
    const unreplaced = Array.from(this.waiting.values(), (offset) => ({ first: offset, last: offset }));
    const missing = unionOf([...this.kept, ...unreplaced]);
    return this.isOfCompactedTopic || missing.length === 0 ? missing : this.all;
  }
}
