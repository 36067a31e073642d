// Replays one partition of `__consumer_offsets` as a group coordinator loads it: to the log's end, and with no regard
// to the high watermark or the transaction index.

import { concatBytes, viewOf } from "../base/bytes.js";
import { appendOffsets, type Offsets } from "../base/ranges.js";
import type { FailedRecord } from "../findings/facts.js";
import type { Batch } from "../format/batch/batch.js";
import { markerOf } from "../format/batch/control-records.js";
import { DEFAULT_MAX_BATCH_BYTES, openBatch } from "../format/batch/open-batch.js";
import { type LogRecord, visitRecords } from "../format/batch/records.js";
import type { Decoded } from "../format/messages/declare.js";
import { flatMessageTest } from "../format/messages/flat-message.js";
import { GROUP_RECORDS } from "../format/messages/group-schemas.js";
import { decodeRecord, type RecordOf, type RecordType, recordTypesOf } from "../format/messages/internal-records.js";
import { decodedOf } from "../format/messages/plain.js";
import { versionBounds } from "../format/messages/schema.js";
import { type Commit, CommittedOffsets, type OffsetEntry } from "./committed-offsets.js";
import { type GroupKind, Groups } from "./groups.js";
import { type PackedBytes, packInto, unpack } from "./packed-bytes.js";

export interface ReplayOptions {
  /** Records below it are not loaded. */
  logStartOffset?: bigint | null | undefined;
  /** Gives the offsets as they were at this time. Groups and failures are still those of the whole log. */
  asOf?: bigint | undefined;
  includeExpired?: boolean | undefined;
}

/** The first record at which the coordinator's load fails. */
export interface ReplayFailure extends FailedRecord {
  /** The position of its batch. */
  position: number;
  /** The group's kind at that point. */
  groupKind: GroupKind | null;
  /** It and every later record that would fail once those before it were dropped. */
  failing: Offsets[];
}

type CommittedOffset = Omit<Decoded<typeof GROUP_RECORDS.OffsetCommit.value>, "expireTimestamp" | "topicId">;

const TYPE_BYTES = 2;
const VERSION_BYTES = 2;
const OPEN_OPTIONS = { maxBatchBytes: DEFAULT_MAX_BATCH_BYTES, checkOffsets: true };
const MAX_FAILING_RANGES = 10_000;

export class ShardReplay {
  readonly groups = new Groups();
  private readonly offsets: CommittedOffsets;
  failure: ReplayFailure | null = null;

  private readonly scratchKey: PackedBytes = [];
  /** By type and version. */
  private readonly commitTests = [GROUP_RECORDS.LegacyOffsetCommit, GROUP_RECORDS.OffsetCommit].map(({ id }) => {
    const schema = (recordTypesOf(GROUP_RECORDS)[id] as RecordType).value;
    return Array.from({ length: versionBounds(schema.versions).highest + 1 }, (_, version) =>
      flatMessageTest(schema, version),
    );
  });

  constructor(private readonly options: ReplayOptions = {}) {
    this.offsets = new CommittedOffsets(options.includeExpired ?? false);
  }

  add(batch: Batch): void {
    const { logStartOffset, asOf } = this.options;
    if (batch.lastOffset < (logStartOffset ?? 0n)) return;
    const done = batch.control || batch.maxTimestamp > (asOf ?? batch.maxTimestamp) ? 0 : this.addKnownCommits(batch);
    if (done === batch.count) return;
    for (const record of batch.records().slice(done)) {
      const isLate = asOf !== undefined && record.timestamp > asOf;
      const marker = batch.control ? markerOf(record) : null;
      if (!batch.control) this.addRecord(record, batch, isLate);
      else if (marker !== null && !isLate) this.offsets.endTransaction(batch.producerId, marker === "commit");
    }
  }

  /** For a caller that knows a transaction's outcome without its marker. */
  commitTransaction(producerId: bigint): void {
    this.offsets.endTransaction(producerId, true);
  }

  /** The fast path, for a batch's leading records that are valid commits to known keys. Returns their count. */
  private addKnownCommits({ bytes: batch, producerId, lastOffset: batchOffset }: Batch): number {
    const opened = openBatch(batch, OPEN_OPTIONS, true);
    if ("code" in opened) return 0;
    let group: string | undefined;
    let view: DataView | undefined;
    return visitRecords(opened, batch, (bytes, keyAt, keyBytes, valueAt, valueBytes) => {
      if (keyBytes < TYPE_BYTES || valueBytes < VERSION_BYTES) return false;
      view ??= viewOf(bytes);
      const [typeId, valueEnd] = [view.getInt16(keyAt), valueAt + valueBytes];
      if (!this.commitTests[typeId]?.[view.getInt16(valueAt)]?.(bytes, valueAt + VERSION_BYTES, valueEnd)) return false;
      const entry = this.offsets.find(packInto(this.scratchKey, view, keyAt + TYPE_BYTES, keyAt + keyBytes));
      if (entry === undefined) return false;
      if (entry.group !== group) this.groups.noteCommit(entry.group);
      group = entry.group;
      const commit: Commit = (producerId === -1n && entry.commit) || { batchOffset, typeId, value: [] };
      commit.batchOffset = batchOffset;
      commit.typeId = typeId;
      packInto(commit.value, view, valueAt, valueEnd);
      this.offsets.commit(entry, commit, producerId);
      return true;
    });
  }

  /** The offsets that have taken effect. */
  committed(): (OffsetEntry & { value: CommittedOffset })[] {
    return this.offsets.entries().flatMap((entry) => {
      if (entry.commit === null) return [];
      const key = concatBytes([Uint8Array.of(0, entry.commit.typeId), unpack(entry.key)]);
      const record = decodeRecord(GROUP_RECORDS, { key, value: unpack(entry.commit.value) });
      const isCommit =
        record.kind === "value" && (record.name === "OffsetCommit" || record.name === "LegacyOffsetCommit");
      return isCommit ? { ...entry, value: { leaderEpoch: -1, ...record.value } } : [];
    });
  }

  private addRecord(stored: LogRecord, batch: Batch, isLate: boolean): void {
    const record = decodeRecord(GROUP_RECORDS, stored);
    if (record.kind === "unknown-type") return;
    if (record.kind === "malformed" || record.kind === "unknown-version")
      return void this.fail(stored, batch, record, null);
    if (record.name !== "OffsetCommit" && record.name !== "LegacyOffsetCommit") {
      const refusal = this.groups.apply(record);
      if (refusal !== null) this.fail(stored, batch, record, refusal);
      return;
    }
    if (record.kind === "value") this.groups.noteCommit(record.key.group);
    if (isLate) return;
    const pack = (bytes: Uint8Array, from: number): PackedBytes => packInto([], viewOf(bytes), from, bytes.length);
    const key = pack(stored.key as Uint8Array, TYPE_BYTES);
    const entry = this.offsets.find(key) ?? this.offsets.add(key, record.key);
    if (stored.value === null) return void this.offsets.delete(entry);
    const commit = { batchOffset: batch.lastOffset, typeId: record.typeId, value: pack(stored.value, 0) };
    this.offsets.commit(entry, commit, batch.producerId);
  }

  private fail(
    { offset }: LogRecord,
    { position }: Batch,
    record: RecordOf<typeof GROUP_RECORDS>,
    kafkaMessage: string | null,
  ): void {
    if (this.failure === null) {
      const key = "key" in record ? record.key : null;
      const group = key && ("groupId" in key ? key.groupId : key.group);
      const groupKind = (group !== null && this.groups.groups.get(group)?.kind) || null;
      this.failure = { offset, position, record: decodedOf(record), group, groupKind, kafkaMessage, failing: [] };
    }
    const { failing } = this.failure;
    if (failing.length < MAX_FAILING_RANGES || failing.at(-1)?.last === offset - 1n) appendOffsets(failing, offset);
  }
}
