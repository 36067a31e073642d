// Replays one partition of `__consumer_offsets` as a group coordinator loads it: to the log's end, and with no regard
// to the high watermark or the transaction index.

import { int16At } from "../codec/bytes.js";
import type { Batch } from "../format/batch.js";
import { markerOf } from "../format/control-records.js";
import {
  type InternalDecoder,
  type InternalRecord,
  internalDecoderFor,
  recordTypesOf,
} from "../format/internal/decode.js";
import { decodedOf, type PlainRecord } from "../format/internal/plain.js";
import { MalformedMessage, MessageReader } from "../format/message-decoder.js";
import { inVersions, type Struct } from "../format/message-schema.js";
import { OFFSETS_TOPIC } from "../format/names.js";
import type { LogRecord } from "../format/records.js";
import { type GroupKind, GroupLedger } from "./group-ledger.js";
import { OffsetLedger } from "./offset-ledger.js";

export interface ReplayOptions {
  /** Records below it are not loaded. */
  logStartOffset?: bigint | null | undefined;
  /** Gives the offsets as they were at this time. Groups and failures are still those of the whole log. */
  asOf?: bigint | undefined;
  includeExpired?: boolean | undefined;
}

/** The first record at which the coordinator's load ends. */
export interface ReplayFailure {
  offset: bigint;
  /** Of its batch. */
  position: number;
  record: PlainRecord;
  group: string | null;
  /** What the group was at that point. */
  groupKind: GroupKind | null;
  /** Null for a record that does not decode. */
  kafkaMessage: string | null;
  /** It and every later record that would fail once those before it were dropped. */
  failing: { first: bigint; last: bigint }[];
}

const LAST_COMMIT_TYPE = 1;
export const MAX_FAILING_RANGES = 10_000;

export class ShardReplay {
  readonly groups = new GroupLedger();
  readonly offsets: OffsetLedger;
  failure: ReplayFailure | null = null;
  private readonly decode = internalDecoderFor(OFFSETS_TOPIC) as InternalDecoder;
  private readonly types = recordTypesOf(OFFSETS_TOPIC) ?? {};

  constructor(private readonly options: ReplayOptions = {}) {
    this.offsets = new OffsetLedger(options.includeExpired ?? false);
  }

  add(batch: Batch): void {
    const { logStartOffset, asOf } = this.options;
    if (batch.lastOffset < (logStartOffset ?? 0n)) return;
    for (const record of batch.records()) {
      const isLate = asOf !== undefined && record.timestamp > asOf;
      if (!batch.control) {
        if (isLate || !this.addKnownCommit(record, batch)) this.addRecord(record, batch, isLate);
        continue;
      }
      const marker = markerOf(record);
      if (marker !== null && !isLate) this.offsets.endTransaction(batch.producerId, marker === "commit");
    }
  }

  /** The quick way for a sound commit to a key that has been seen. Anything else takes the full one. */
  private addKnownCommit({ key, value, offset }: LogRecord, batch: Batch): boolean {
    if (key === null || value === null || key[0] !== 0 || (key[1] ?? 0xff) > LAST_COMMIT_TYPE || value.length < 2)
      return false;
    const [slot, schema, version] = [this.offsets.find(key), this.types[key[1] as number]?.value, int16At(value, 0)];
    if (slot === undefined || schema === undefined || !inVersions(schema.versions, version)) return false;
    try {
      this.offsets.commit(
        slot,
        { recordOffset: offset, value: new MessageReader(value, 2).read(schema, version) },
        batch.producerId,
      );
    } catch (error) {
      if (error instanceof MalformedMessage) return false;
      throw error;
    }
    this.groups.noteCommit(slot.group);
    return true;
  }

  private addRecord(stored: LogRecord, batch: Batch, isLate: boolean): void {
    const record = this.decode(stored);
    if (record.kind === "unknown-type") return;
    if (record.kind === "malformed" || record.kind === "unknown-version")
      return void this.fail(stored, batch, record, null);
    if (record.typeId > LAST_COMMIT_TYPE) {
      const refusal = this.groups.apply(record);
      if (refusal !== null) this.fail(stored, batch, record, refusal);
      return;
    }
    if (record.kind === "value") this.groups.noteCommit(record.key?.group as string);
    if (isLate) return;
    const key = stored.key as Uint8Array;
    const slot = this.offsets.find(key) ?? this.offsets.add(key, record.key as Struct);
    if (record.kind === "tombstone") this.offsets.delete(slot);
    else this.offsets.commit(slot, { recordOffset: stored.offset, value: record.value }, batch.producerId);
  }

  private fail({ offset }: LogRecord, { position }: Batch, record: InternalRecord, kafkaMessage: string | null): void {
    if (this.failure === null) {
      const key = "key" in record ? record.key : null;
      const group = (key?.groupId ?? key?.group ?? null) as string | null;
      const groupKind = (group !== null && this.groups.groups.get(group)?.kind) || null;
      this.failure = { offset, position, record: decodedOf(record), group, groupKind, kafkaMessage, failing: [] };
    }
    const { failing } = this.failure;
    const range = failing.at(-1);
    if (range?.last === offset - 1n) range.last = offset;
    else if (failing.length < MAX_FAILING_RANGES) failing.push({ first: offset, last: offset });
  }
}
