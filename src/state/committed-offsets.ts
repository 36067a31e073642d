// The committed offsets of one coordinator shard. Nearly every record of the topic is a commit, so entries are looked
// up by their raw key and store their raw value. Neither is decoded more than once.

import type { Decoded } from "../format/messages/declare.js";
import type { GROUP_RECORDS } from "../format/messages/group-schemas.js";
import { arePackedEqual, hashPacked, type PackedBytes } from "./packed-bytes.js";

export interface Commit {
  /** The last offset of its batch, which orders it against other producers' commits. */
  batchOffset: bigint;
  typeId: number;
  value: PackedBytes;
}

export interface OffsetEntry {
  group: string;
  topic: string;
  partition: number;
  /** Without the record type, since two types name the same entry. */
  key: PackedBytes;
  /** The latest commit that took effect. */
  commit: Commit | null;
  /** Whether a tombstone has followed that commit. */
  isDeleted: boolean;
  /** The producers that have a pending commit for it. */
  producers: bigint[];
  /** The next entry with the same hash. */
  next: OffsetEntry | undefined;
}

function* chainOf(first: OffsetEntry | undefined): Generator<OffsetEntry> {
  for (let entry = first; entry !== undefined; entry = entry.next) yield entry;
}

export class CommittedOffsets {
  /** The first entry of each chain, by hash. */
  private readonly chains = new Map<number, OffsetEntry>();
  /** The commits of open transactions, by producer. */
  private readonly pending = new Map<bigint, Map<OffsetEntry, Commit>>();
  /** Group names are chosen by clients, so a fixed hash could be made to collide. */
  private readonly seed = (Math.random() * 2 ** 32) | 0;

  /** @param keepsDeleted Whether an entry outlives its tombstone. */
  constructor(private readonly keepsDeleted: boolean) {}

  find(key: PackedBytes): OffsetEntry | undefined {
    let entry = this.chains.get(hashPacked(key, this.seed));
    while (entry !== undefined && !arePackedEqual(key, entry.key)) entry = entry.next;
    return entry;
  }

  add(key: PackedBytes, { group, topic, partition }: Decoded<typeof GROUP_RECORDS.OffsetCommit.key>): OffsetEntry {
    const hash = hashPacked(key, this.seed);
    const entry = {
      group,
      topic,
      partition,
      key,
      commit: null,
      isDeleted: false,
      producers: [],
      next: this.chains.get(hash),
    };
    this.chains.set(hash, entry);
    return entry;
  }

  commit(entry: OffsetEntry, commit: Commit, producerId: bigint): void {
    if (producerId === -1n) {
      entry.commit = commit;
      entry.isDeleted = false;
      return;
    }
    const commits = this.pending.get(producerId) ?? new Map<OffsetEntry, Commit>();
    if (!commits.has(entry)) entry.producers.push(producerId);
    this.pending.set(producerId, commits.set(entry, commit));
  }

  /** A tombstone also removes the pending commits for its key. */
  delete(entry: OffsetEntry): void {
    entry.isDeleted = true;
    for (const producerId of entry.producers.splice(0)) this.pending.get(producerId)?.delete(entry);
    if (this.keepsDeleted) return;
    const hash = hashPacked(entry.key, this.seed);
    const before = [...chainOf(this.chains.get(hash))].find(({ next }) => next === entry);
    if (before !== undefined) before.next = entry.next;
    else if (entry.next !== undefined) this.chains.set(hash, entry.next);
    else this.chains.delete(hash);
  }

  /** A transactional commit does not replace one that was written after it. */
  endTransaction(producerId: bigint, isCommitted: boolean): void {
    for (const [entry, commit] of this.pending.get(producerId) ?? []) {
      entry.producers.splice(entry.producers.indexOf(producerId), 1);
      if (isCommitted && commit.batchOffset > (entry.commit?.batchOffset ?? -1n)) this.commit(entry, commit, -1n);
    }
    this.pending.delete(producerId);
  }

  entries(): OffsetEntry[] {
    return [...this.chains.values()].flatMap((first) => [...chainOf(first)]);
  }
}
