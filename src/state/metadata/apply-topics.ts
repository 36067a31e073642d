// Applies the records about topics, partitions and configs. Each function returns why a controller would stop, if it would.

import {
  BROKER_RESOURCE,
  type ClusterImage,
  type PartitionState,
  resourceKey,
  TOPIC_RESOURCE,
  type ValueOf,
} from "./image.js";

const NO_LEADER_CHANGE = -2;

const noTopic = (id: string): string => `no topic has the id ${id}`;
const leaderOf = (id: number): number | null => (id < 0 ? null : id);

export function addTopic(image: ClusterImage, { name, topicId: id }: ValueOf<"Topic">): string | null {
  if (image.topics.has(name)) return `the topic ${name} exists already`;
  // Up to Kafka 3.2, a topic's configs come before it.
  const cleanupPolicy = image.topicConfig(name, "cleanup.policy");
  const wasCompacted = image.hasCompactDefault || (cleanupPolicy?.includes("compact") ?? false);
  const topic = { name, id, partitions: 0, cleanupPolicy, wasCompacted, states: new Map() };
  image.topics.set(name, topic);
  image.topicsById.set(id, topic);
  return null;
}

export function removeTopic(image: ClusterImage, { topicId }: ValueOf<"RemoveTopic">): string | null {
  const topic = image.topicsById.get(topicId);
  if (topic === undefined) return noTopic(topicId);
  image.topics.delete(topic.name);
  image.topicsById.delete(topicId);
  image.removedTopicIds.add(topicId);
  image.configs.delete(resourceKey(TOPIC_RESOURCE, topic.name));
  return null;
}

function faultOf({ replicas, directories }: PartitionState, recoveryState: number): string | null {
  if (directories.length > 0 && directories.length !== replicas.length)
    return `it leaves ${replicas.length} replicas with ${directories.length} directories`;
  return recoveryState === 0 || recoveryState === 1 ? null : `its leader recovery state is ${recoveryState}`;
}

export function addPartition(image: ClusterImage, value: ValueOf<"Partition">, timestamp: bigint): string | null {
  const topic = image.topicsById.get(value.topicId);
  if (topic === undefined) return noTopic(value.topicId);
  const state = {
    replicas: image.shared(value.replicas),
    isr: image.shared(value.isr),
    leader: leaderOf(value.leader),
    leaderEpoch: value.leaderEpoch,
    partitionEpoch: value.partitionEpoch,
    addingReplicas: image.shared(value.addingReplicas),
    removingReplicas: image.shared(value.removingReplicas),
    elr: image.shared(value.eligibleLeaderReplicas ?? []),
    lastKnownElr: image.shared(value.lastKnownElr ?? []),
    directories: image.shared(value.directories),
    assignedAt: timestamp,
  };
  topic.states.set(value.partitionId, state);
  topic.partitions = Math.max(topic.partitions, value.partitionId + 1);
  return faultOf(state, value.leaderRecoveryState);
}

export function changePartition(
  image: ClusterImage,
  value: ValueOf<"PartitionChange">,
  timestamp: bigint,
): string | null {
  const topic = image.topicsById.get(value.topicId);
  const state = topic?.states.get(value.partitionId);
  if (topic === undefined) return noTopic(value.topicId);
  if (state === undefined) return `the topic ${topic.name} has no partition ${value.partitionId}`;
  if (value.replicas !== null) [state.replicas, state.assignedAt] = [image.shared(value.replicas), timestamp];
  if (value.isr !== null) state.isr = image.shared(value.isr);
  if (value.addingReplicas !== null) state.addingReplicas = image.shared(value.addingReplicas);
  if (value.removingReplicas !== null) state.removingReplicas = image.shared(value.removingReplicas);
  if (value.eligibleLeaderReplicas !== null) state.elr = image.shared(value.eligibleLeaderReplicas);
  if (value.lastKnownElr !== null) state.lastKnownElr = image.shared(value.lastKnownElr);
  if (value.directories !== null) state.directories = image.shared(value.directories);
  if (value.leader !== NO_LEADER_CHANGE)
    [state.leader, state.leaderEpoch] = [leaderOf(value.leader), state.leaderEpoch + 1];
  state.partitionEpoch++;
  return faultOf(state, value.leaderRecoveryState === -1 ? 0 : value.leaderRecoveryState);
}

export function clearElr(image: ClusterImage, { topicName }: ValueOf<"ClearElr">): string | null {
  const named = image.topics.get(topicName);
  if (topicName !== "" && named === undefined) return `there is no topic ${topicName}`;
  for (const { states } of named === undefined ? image.topics.values() : [named])
    for (const state of states.values()) {
      if (state.elr.length + state.lastKnownElr.length === 0) continue;
      [state.elr, state.lastKnownElr] = [image.shared([]), image.shared([])];
      state.partitionEpoch++;
    }
  return null;
}

export function setConfig(
  image: ClusterImage,
  { resourceType, resourceName, name, value }: ValueOf<"Config">,
): string | null {
  if (resourceType === BROKER_RESOURCE && !/^([+-]?\d+)?$/.test(resourceName))
    return `${resourceName} is not a broker's id`;
  const key = resourceKey(resourceType, resourceName);
  const resource = image.configs.get(key) ?? { resourceType, resourceName, values: new Map() };
  if (value === null) resource.values.delete(name);
  else resource.values.set(name, value);
  if (resource.values.size === 0) image.configs.delete(key);
  else image.configs.set(key, resource);

  const compacts = value?.includes("compact") ?? false;
  const topic = resourceType === TOPIC_RESOURCE ? image.topics.get(resourceName) : undefined;
  if (topic !== undefined && name === "cleanup.policy") {
    topic.cleanupPolicy = value;
    topic.wasCompacted ||= compacts;
  } else if (name === "log.cleanup.policy" && compacts && !image.hasCompactDefault) {
    image.hasCompactDefault = true;
    for (const known of image.topics.values()) known.wasCompacted = true;
  }
  return null;
}
