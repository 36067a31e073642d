// Replays one partition of `__remote_log_metadata`: the last state of every copy of a segment.

import { decodeLossily } from "../../base/utf8.js";
import { readUnsignedVarint } from "../../base/varint.js";
import type { Batch } from "../../format/batch/batch.js";
import { decodeRecord, type RecordOf } from "../../format/messages/internal-records.js";
import { REMOTE_LOG_RECORDS } from "../../format/messages/state-schemas.js";
import type { RecordedSegment } from "../../log/remote/place.js";

type Event = Extract<RecordOf<typeof REMOTE_LOG_RECORDS>, { kind: "value" }>;

export interface ReplayedPartition {
  topic: string;
  topicId: string;
  partition: number;
  segments: Map<string, RecordedSegment>;
}

const STATES = ["copying", "finished", "deleting", "deleted"] as const;
const PREFIX_TAG = 1;

export const remoteKey = (topicId: string, partition: number): string => `${topicId} ${partition}`;

/** Aiven's plugin stores tagged fields: their count, then the tag, size and bytes of each. A string starts with its length. */
function prefixIn(custom: Uint8Array | null): string | null {
  if (custom === null) return null;
  for (let at = readUnsignedVarint(custom, 0)?.end ?? custom.length; at < custom.length; ) {
    const tag = readUnsignedVarint(custom, at);
    const size = tag && readUnsignedVarint(custom, tag.end);
    if (!size) break;
    at = size.end + size.value;
    if (tag.value === PREFIX_TAG) return decodeLossily(custom.subarray(readUnsignedVarint(custom, size.end)?.end, at));
  }
  return null;
}

export class RemoteLogReplay {
  readonly partitions = new Map<string, ReplayedPartition>();
  newestMs = 0;
  /** Why the replay may lack events, as a clause. */
  flaw: string | null = null;
  private nextOffset = 0n;
  /** Before Kafka 4.0, every record says that there is a transaction index. These brokers have said otherwise. */
  private readonly tellingBrokers = new Set<number>();

  add(batch: Batch): void {
    if (batch.baseOffset > this.nextOffset) this.flaw ??= `it lacks offset ${this.nextOffset}`;
    this.nextOffset = batch.lastOffset + 1n;
    for (const stored of batch.control ? [] : batch.records()) {
      const record = decodeRecord(REMOTE_LOG_RECORDS, stored);
      if (record.kind !== "value" || !this.apply(record))
        this.flaw ??= `its record at offset ${stored.offset} cannot be replayed`;
      else this.newestMs = Number(record.value.eventTimestampMs);
    }
  }

  private segmentsOf({
    name: topic,
    id: topicId,
    partition,
  }: {
    name: string;
    id: string;
    partition: number;
  }): Map<string, RecordedSegment> {
    const key = remoteKey(topicId, partition);
    const replayed = this.partitions.get(key) ?? { topic, topicId, partition, segments: new Map() };
    this.partitions.set(key, replayed);
    return replayed.segments;
  }

  /** Returns false for an event that it does not understand. */
  private apply(event: Event): boolean {
    if (event.name === "RemoteLogSegmentMetadataSnapshot") return false;
    if (event.name === "RemotePartitionDeleteMetadata") {
      for (const segment of this.segmentsOf(event.value.topicIdPartition).values())
        if (segment.state !== "deleted") segment.state = "deleting";
      return true;
    }
    const {
      remoteLogSegmentId: { topicIdPartition, id },
      remoteLogSegmentState,
      customMetadata,
      brokerId,
    } = event.value;
    const [segments, state] = [this.segmentsOf(topicIdPartition), STATES[remoteLogSegmentState]];
    if (state === undefined) return false;
    if (event.name === "RemoteLogSegmentMetadata" && !segments.has(id)) {
      const { startOffset, endOffset, segmentSizeInBytes, maxTimestampMs, segmentLeaderEpochs, txnIndexEmpty } =
        event.value;
      if (txnIndexEmpty) this.tellingBrokers.add(brokerId);
      segments.set(id, {
        id,
        baseOffset: startOffset,
        lastOffset: endOffset,
        sizeBytes: segmentSizeInBytes,
        maxTimestamp: maxTimestampMs,
        epochs: segmentLeaderEpochs
          .map(({ leaderEpoch: epoch, offset }) => ({ epoch, startOffset: offset }))
          .sort((a, b) => a.epoch - b.epoch),
        state: "copying",
        wasFinished: false,
        hasTransactionIndex: this.tellingBrokers.has(brokerId) ? !txnIndexEmpty : null,
        prefix: null,
      });
    }
    const segment = segments.get(id);
    if (segment === undefined) return false;
    // A broker drops an event that would take a segment back to an earlier state.
    if (STATES.indexOf(state) > STATES.indexOf(segment.state)) segment.state = state;
    segment.wasFinished ||= segment.state === "finished";
    segment.prefix = prefixIn(customMetadata) ?? segment.prefix;
    return true;
  }
}
