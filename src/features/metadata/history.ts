// When topics were created, changed and deleted.

import { type ClusterImage, type MetadataRecord, TOPIC_RESOURCE, type ValueOf } from "../../state/metadata/image.js";
import type { RecordWatcher } from "../../state/metadata/replay.js";
import { shownConfig } from "./cluster-state.js";

/** A null config value is a deletion. A partition's event has only the fields that it set. */
export type TopicChange =
  | { event: "created" | "deleted"; topicId: string }
  | { event: "config"; name: string; value: string | null }
  | {
      event: "partition-added" | "partition-changed";
      partition: number;
      leader?: number | null;
      replicas?: number[];
      isr?: number[];
    };

export type TopicEvent = { offset: bigint; timestamp: bigint; topic: string } & TopicChange;

function partitionChange(
  event: "partition-added" | "partition-changed",
  value: ValueOf<"Partition" | "PartitionChange">,
): TopicChange | null {
  const { partitionId: partition, leader, replicas, isr } = value;
  // Kafka writes -2 for no change of leader.
  const set = {
    ...(leader > -2 && { leader: leader < 0 ? null : leader }),
    ...(replicas && { replicas }),
    ...(isr && { isr }),
  };
  return Object.keys(set).length === 0 ? null : { event, partition, ...set };
}

function topicOf({ name, value }: MetadataRecord, image: ClusterImage): string | undefined {
  if (name === "Topic") return value.name;
  if (name === "Config") return value.resourceType === TOPIC_RESOURCE ? value.resourceName : undefined;
  return "topicId" in value ? image.topicsById.get(value.topicId)?.name : undefined;
}

function changeOf({ name, value }: MetadataRecord): TopicChange | null {
  if (name === "Topic" || name === "RemoveTopic")
    return { event: name === "Topic" ? "created" : "deleted", topicId: value.topicId };
  if (name === "Config")
    return { event: "config", name: value.name, value: value.value && shownConfig(value.name, value.value) };
  if (name === "Partition") return partitionChange("partition-added", value);
  return name === "PartitionChange" ? partitionChange("partition-changed", value) : null;
}

/** @param topics With none, every topic is watched, but not its partitions, which change at each restart. */
export function historyWatcher(events: TopicEvent[], topics: readonly string[]): RecordWatcher {
  return (record, { offset, timestamp }, image) => {
    const topic = topicOf(record, image);
    if (topic === undefined || (topics.length > 0 && !topics.includes(topic))) return;
    const change = changeOf(record);
    if (change !== null && (topics.length > 0 || !("partition" in change)))
      events.push({ offset, timestamp, topic, ...change });
  };
}
