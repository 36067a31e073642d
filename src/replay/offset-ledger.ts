// The committed offsets of one coordinator shard. Nearly every record of the topic is one, so an entry is found by the
// bytes of its key, which are decoded only once.
import { hasAt } from "../codec/bytes.js";
import type { Struct } from "../format/message-schema.js";

export interface Commit {
  /** Where the record is in the shard's log. */
  recordOffset: bigint;
  value: Struct;
}

export interface OffsetEntry {
  group: string;
  topic: string;
  partition: number;
  /** The latest that took effect. */
  commit: Commit | null;
  /** Whether a tombstone has followed that commit. */
  isDeleted: boolean;
}

interface Slot extends OffsetEntry {
  /** Without the record type, since two types name the same entry. */
  keyBytes: Uint8Array;
  hash: number;
}

const TYPE_BYTES = 2;

export class OffsetLedger {
  private readonly slots = new Map<number, Slot[]>();
  /** The commits of open transactions, by producer. */
  private readonly pending = new Map<bigint, Map<Slot, Commit>>();
  /** Group names are chosen by clients, so a fixed hash could be made to collide. */
  private readonly seed = (Math.random() * 2 ** 32) | 0;

  /** @param keepsDeleted Whether an entry outlives its tombstone. */
  constructor(private readonly keepsDeleted: boolean) {}

  private hashOf(key: Uint8Array): number {
    let hash = this.seed;
    for (let at = TYPE_BYTES; at < key.length; at++) hash = Math.imul(hash ^ (key[at] as number), 0x0100_0193);
    return hash >> 2;
  }

  find(key: Uint8Array): Slot | undefined {
    for (const slot of this.slots.get(this.hashOf(key)) ?? [])
      if (slot.keyBytes.length === key.length - TYPE_BYTES && hasAt(key, TYPE_BYTES, slot.keyBytes)) return slot;
    return undefined;
  }

  add(key: Uint8Array, { group, topic, partition }: Struct): Slot {
    const [keyBytes, hash] = [key.slice(TYPE_BYTES), this.hashOf(key)];
    const slot = { group, topic, partition, commit: null, isDeleted: false, keyBytes, hash } as Slot;
    this.slots.set(hash, [...(this.slots.get(hash) ?? []), slot]);
    return slot;
  }

  commit(slot: Slot, commit: Commit, producerId: bigint): void {
    if (producerId === -1n) {
      slot.commit = commit;
      slot.isDeleted = false;
    } else this.pending.set(producerId, (this.pending.get(producerId) ?? new Map<Slot, Commit>()).set(slot, commit));
  }

  /** A tombstone takes the pending commits of its key with it. */
  delete(slot: Slot): void {
    slot.isDeleted = true;
    for (const commits of this.pending.values()) commits.delete(slot);
    if (this.keepsDeleted) return;
    const others = this.slots.get(slot.hash)?.filter((other) => other !== slot) ?? [];
    if (others.length > 0) this.slots.set(slot.hash, others);
    else this.slots.delete(slot.hash);
  }

  /** A transaction's commit yields to any that was written after it. */
  endTransaction(producerId: bigint, isCommitted: boolean): void {
    for (const [slot, commit] of (isCommitted && this.pending.get(producerId)) || [])
      if (commit.recordOffset > (slot.commit?.recordOffset ?? -1n)) this.commit(slot, commit, -1n);
    this.pending.delete(producerId);
  }

  entries(): OffsetEntry[] {
    return [...this.slots.values()].flat().filter(({ commit }) => commit !== null);
  }
}
