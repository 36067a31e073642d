// A topic, as `__cluster_metadata` records it.

import { HEADER_BYTES } from "../../assembly/kafka-format.js";
import { hasAt } from "../base/bytes.js";
import type { Batch } from "../format/batch/batch.js";
import type { Decoded } from "../format/messages/declare.js";
import { decodeRecord, type RecordOf } from "../format/messages/internal-records.js";
import { METADATA_RECORDS } from "../format/messages/metadata-schemas.js";

export interface TopicFacts {
  name: string;
  id: string;
  partitions: number;
  /** Null where the topic sets none, and follows the broker's `log.cleanup.policy`. */
  cleanupPolicy: string | null;
  /**
   * Whether its policy, or a broker's dynamic default, has included `compact` at any time that the log still covers.
   */
  wasCompacted: boolean;
}

export const TOPIC_RESOURCE = 2;

export type MetadataRecord = Extract<RecordOf<typeof METADATA_RECORDS>, { kind: "value" }>;

/** One record with no key and no headers, whose value is a NoOpRecord: frame 1, type 20, version 0, no tags. */
const NO_OP = [0x14, 0, 0, 0, 0x01, 0x08, 1, 20, 0, 0, 0];

/** A controller writes two of these a second, so they are recognised by their bytes instead of being decoded. */
function isNoOp({ bytes, count, codec }: Batch): boolean {
  return (
    count === 1 && codec === "none" && bytes.length === HEADER_BYTES + NO_OP.length && hasAt(bytes, HEADER_BYTES, NO_OP)
  );
}

export class MetadataReplay {
  readonly topics = new Map<string, TopicFacts>();
  /** The offset of the first record that could not be decoded. */
  undecodableOffset: bigint | null = null;
  private readonly byId = new Map<string, TopicFacts>();
  private hasCompactDefault = false;
  /** The records of a metadata transaction that has not ended. */
  private held: MetadataRecord[] | null = null;

  add(batch: Batch): void {
    if (batch.control || isNoOp(batch)) return;
    for (const stored of batch.records()) {
      const record = decodeRecord(METADATA_RECORDS, stored);
      if (record.kind === "malformed" || record.kind === "unknown-version") this.undecodableOffset ??= stored.offset;
      if (record.kind === "value") this.addRecord(record);
    }
  }

  private addRecord(record: MetadataRecord): void {
    const { held } = this;
    if (record.name === "BeginTransaction") this.held = [];
    else if (record.name === "AbortTransaction") this.held = null;
    else if (record.name === "EndTransaction") {
      this.held = null;
      for (const earlier of held ?? []) this.apply(earlier);
    } else if (held !== null) held.push(record);
    else this.apply(record);
  }

  /** Gets each record that takes effect, and none of an aborted transaction. */
  protected apply({ name, value }: MetadataRecord): void {
    const topic = "topicId" in value ? this.byId.get(value.topicId) : undefined;
    if (name === "Topic") {
      const added = {
        name: value.name,
        id: value.topicId,
        partitions: 0,
        cleanupPolicy: null,
        wasCompacted: this.hasCompactDefault,
      };
      this.topics.set(added.name, added);
      this.byId.set(added.id, added);
    } else if (name === "Partition" && topic !== undefined)
      topic.partitions = Math.max(topic.partitions, value.partitionId + 1);
    else if (name === "RemoveTopic" && topic !== undefined) {
      this.topics.delete(topic.name);
      this.byId.delete(topic.id);
    } else if (name === "Config") this.applyConfig(value);
  }

  private applyConfig({
    resourceType,
    resourceName,
    name,
    value,
  }: Decoded<typeof METADATA_RECORDS.Config.value>): void {
    const compacts = value?.includes("compact") ?? false;
    const topic = resourceType === TOPIC_RESOURCE ? this.topics.get(resourceName) : undefined;
    if (topic !== undefined && name === "cleanup.policy") {
      topic.cleanupPolicy = value;
      topic.wasCompacted ||= compacts;
    } else if (name === "log.cleanup.policy" && compacts) {
      this.hasCompactDefault = true;
      for (const known of this.topics.values()) known.wasCompacted = true;
    }
  }
}
