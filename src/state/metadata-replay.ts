// What `__cluster_metadata` says of topics.
import type { Batch } from "../format/batch/batch.js";
import { METADATA_TOPIC } from "../format/files/names.js";
import { type InternalDecoder, internalDecoderFor } from "../format/messages/internal-records.js";
import type { Struct } from "../format/messages/schema.js";

export interface TopicFacts {
  name: string;
  id: string;
  partitions: number;
  /** Null where the topic sets none, and follows the broker's `log.cleanup.policy`. */
  cleanupPolicy: string | null;
  /** Whether it, or a broker's dynamic default, has named `compact` at any time that the log still shows. */
  wasCompacted: boolean;
}

const TOPIC_RESOURCE = 2;
/** A batch of one NoOpRecord, which a controller writes twice a second, has just this size. */
const NO_OP_BATCH_BYTES = 72;

export class MetadataReplay {
  readonly topics = new Map<string, TopicFacts>();
  /** The offset of the first record that could not be decoded. */
  undecodableOffset: bigint | null = null;
  private readonly byId = new Map<string, TopicFacts>();
  private hasCompactDefault = false;
  /** The records of a metadata transaction that has not ended. */
  private held: [type: string, value: Struct][] | null = null;
  private readonly decode = internalDecoderFor(METADATA_TOPIC) as InternalDecoder;

  add(batch: Batch): void {
    if (batch.control || (batch.sizeBytes === NO_OP_BATCH_BYTES && this.held === null)) return;
    for (const stored of batch.records()) {
      const record = this.decode(stored);
      if (record.kind === "malformed" || record.kind === "unknown-version") this.undecodableOffset ??= stored.offset;
      if (record.kind === "value") this.addRecord(record.type.name, record.value);
    }
  }

  private addRecord(type: string, value: Struct): void {
    const { held } = this;
    if (type === "BeginTransaction") this.held = [];
    else if (type === "EndTransaction" || type === "AbortTransaction") {
      this.held = null;
      for (const record of (type === "EndTransaction" && held) || []) this.apply(...record);
    } else if (held !== null) held.push([type, value]);
    else this.apply(type, value);
  }

  private apply(type: string, value: Struct): void {
    const topic = this.byId.get(value.topicId as string);
    if (type === "Topic") {
      const [name, id] = [value.name as string, value.topicId as string];
      const added = { name, id, partitions: 0, cleanupPolicy: null, wasCompacted: this.hasCompactDefault };
      this.topics.set(name, added);
      this.byId.set(id, added);
    } else if (type === "Partition" && topic !== undefined)
      topic.partitions = Math.max(topic.partitions, (value.partitionId as number) + 1);
    else if (type === "RemoveTopic" && topic !== undefined) {
      this.topics.delete(topic.name);
      this.byId.delete(topic.id);
    } else if (type === "Config") this.applyConfig(value);
  }

  private applyConfig({ resourceType, resourceName, name, value }: Struct): void {
    const compacts = String(value).includes("compact");
    const topic = resourceType === TOPIC_RESOURCE ? this.topics.get(resourceName as string) : undefined;
    if (topic !== undefined && name === "cleanup.policy") {
      topic.cleanupPolicy = value as string | null;
      topic.wasCompacted ||= compacts;
    } else if (name === "log.cleanup.policy" && compacts) {
      this.hasCompactDefault = true;
      for (const known of this.topics.values()) known.wasCompacted = true;
    }
  }
}
