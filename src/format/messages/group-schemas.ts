import type { Message, RecordTable } from "./declare.js";

const GROUP_KEY = { groupId: "string" } as const;
const MEMBER_KEY = { groupId: "string", memberId: "string" } as const;
const COMMIT_KEY = { group: "string", topic: "string", partition: "int32" } as const;
const KEY_VALUE = { key: "string", value: "string" } as const;
const PARTITIONS = { topicId: "uuid", partitions: ["int32"] } as const;
const NAMED_PARTITIONS = { topicId: "uuid", topicName: "string", partitions: ["int32"] } as const;
const PARTITIONS_WITH_EPOCHS = {
  topicId: "uuid",
  partitions: ["int32"],
  assignmentEpochs: { type: ["int32"], nullable: true, tag: 0 },
} as const;
const TASKS = { subtopologyId: "string", partitions: ["int32"] } as const;
const TASKS_WITH_EPOCHS = {
  subtopologyId: "string",
  partitions: ["int32"],
  assignmentEpochs: { type: ["int32"], nullable: true, tag: 0 },
} as const;
const TOPIC_INFO = {
  name: "string",
  partitions: "int32",
  replicationFactor: "int16",
  topicConfigs: [KEY_VALUE],
} as const;
const TARGET_EPOCH = { assignmentEpoch: "int32", assignmentTimestamp: { type: "int64", tag: 0 } } as const;

/** The records of `__consumer_offsets`. */
export const GROUP_RECORDS = {
  LegacyOffsetCommit: {
    id: 0,
    flexible: "none",
    key: COMMIT_KEY,
    value: { offset: "int64", metadata: "string", commitTimestamp: "int64" },
  },
  OffsetCommit: {
    id: 1,
    versions: "0-4",
    flexible: "4+",
    key: COMMIT_KEY,
    value: {
      offset: "int64",
      leaderEpoch: { type: "int32", versions: "3+", default: -1 },
      metadata: "string",
      commitTimestamp: "int64",
      expireTimestamp: { type: "int64", versions: "1", default: -1n },
      topicId: { type: "uuid", versions: "4+", tag: 0 },
    },
  },
  GroupMetadata: {
    id: 2,
    versions: "0-4",
    flexible: "4+",
    key: { group: "string" },
    value: {
      protocolType: "string",
      generation: "int32",
      protocol: { type: "string", nullable: true },
      leader: { type: "string", nullable: true },
      currentStateTimestamp: { type: "int64", versions: "2+", default: -1n },
      members: [
        {
          memberId: "string",
          groupInstanceId: { type: "string", versions: "3+", nullable: true, default: null },
          clientId: "string",
          clientHost: "string",
          rebalanceTimeout: { type: "int32", versions: "1+", default: -1 },
          sessionTimeout: "int32",
          subscription: "bytes",
          assignment: "bytes",
        },
      ],
    },
  },
  ConsumerGroupMetadata: { id: 3, key: GROUP_KEY, value: { epoch: "int32", metadataHash: { type: "int64", tag: 0 } } },
  ConsumerGroupPartitionMetadata: {
    id: 4,
    key: GROUP_KEY,
    value: {
      topics: [
        {
          topicId: "uuid",
          topicName: "string",
          numPartitions: "int32",
          partitionMetadata: [{ partition: "int32", racks: ["string"] }],
        },
      ],
    },
  },
  ConsumerGroupMemberMetadata: {
    id: 5,
    key: MEMBER_KEY,
    value: {
      instanceId: { type: "string", nullable: true },
      rackId: { type: "string", nullable: true },
      clientId: "string",
      clientHost: "string",
      subscribedTopicNames: ["string"],
      subscribedTopicRegex: { type: "string", nullable: true },
      rebalanceTimeoutMs: "int32",
      serverAssignor: { type: "string", nullable: true },
      classicMemberMetadata: {
        type: { sessionTimeoutMs: "int32", supportedProtocols: [{ name: "string", metadata: "bytes" }] },
        nullable: true,
        tag: 0,
      },
    },
  },
  ConsumerGroupTargetAssignmentMetadata: { id: 6, key: GROUP_KEY, value: TARGET_EPOCH },
  ConsumerGroupTargetAssignmentMember: { id: 7, key: MEMBER_KEY, value: { topicPartitions: [PARTITIONS] } },
  ConsumerGroupCurrentMemberAssignment: {
    id: 8,
    key: MEMBER_KEY,
    value: {
      memberEpoch: "int32",
      previousMemberEpoch: "int32",
      state: "int8",
      assignedPartitions: [PARTITIONS_WITH_EPOCHS],
      partitionsPendingRevocation: [PARTITIONS_WITH_EPOCHS],
    },
  },
  ShareGroupMemberMetadata: {
    id: 10,
    key: MEMBER_KEY,
    value: {
      rackId: { type: "string", nullable: true },
      clientId: "string",
      clientHost: "string",
      subscribedTopicNames: ["string"],
    },
  },
  ShareGroupMetadata: { id: 11, key: GROUP_KEY, value: { epoch: "int32", metadataHash: "int64" } },
  ShareGroupTargetAssignmentMetadata: { id: 12, key: GROUP_KEY, value: TARGET_EPOCH },
  ShareGroupTargetAssignmentMember: { id: 13, key: MEMBER_KEY, value: { topicPartitions: [PARTITIONS] } },
  ShareGroupCurrentMemberAssignment: {
    id: 14,
    key: MEMBER_KEY,
    value: { memberEpoch: "int32", previousMemberEpoch: "int32", state: "int8", assignedPartitions: [PARTITIONS] },
  },
  ShareGroupStatePartitionMetadata: {
    id: 15,
    key: GROUP_KEY,
    value: {
      initializingTopics: [NAMED_PARTITIONS],
      initializedTopics: [NAMED_PARTITIONS],
      deletingTopics: [{ topicId: "uuid", topicName: "string" }],
    },
  },
  ConsumerGroupRegularExpression: {
    id: 16,
    key: { groupId: "string", regularExpression: "string" },
    value: { topics: ["string"], version: "int64", timestamp: "int64" },
  },
  StreamsGroupMetadata: {
    id: 17,
    key: GROUP_KEY,
    value: {
      epoch: "int32",
      metadataHash: "int64",
      validatedTopologyEpoch: { type: "int32", tag: 0, default: -1 },
      lastAssignmentConfigs: { type: [KEY_VALUE], nullable: true, tag: 1 },
      storedDescriptionTopologyEpoch: { type: "int32", tag: 2, default: -1 },
      failedDescriptionTopologyEpoch: { type: "int32", tag: 3, default: -1 },
    },
  },
  StreamsGroupMemberMetadata: {
    id: 19,
    key: MEMBER_KEY,
    value: {
      instanceId: { type: "string", nullable: true },
      rackId: { type: "string", nullable: true },
      clientId: "string",
      clientHost: "string",
      rebalanceTimeoutMs: "int32",
      topologyEpoch: "int32",
      processId: "string",
      userEndpoint: { type: { host: "string", port: "uint16" }, nullable: true },
      clientTags: [KEY_VALUE],
    },
  },
  StreamsGroupTargetAssignmentMetadata: { id: 20, key: GROUP_KEY, value: TARGET_EPOCH },
  StreamsGroupTargetAssignmentMember: {
    id: 21,
    key: MEMBER_KEY,
    value: { activeTasks: [TASKS], standbyTasks: [TASKS], warmupTasks: [TASKS] },
  },
  StreamsGroupCurrentMemberAssignment: {
    id: 22,
    key: MEMBER_KEY,
    value: {
      memberEpoch: "int32",
      previousMemberEpoch: "int32",
      state: "int8",
      activeTasks: [TASKS_WITH_EPOCHS],
      standbyTasks: [TASKS_WITH_EPOCHS],
      warmupTasks: [TASKS_WITH_EPOCHS],
      activeTasksPendingRevocation: [TASKS_WITH_EPOCHS],
      standbyTasksPendingRevocation: [TASKS_WITH_EPOCHS],
      warmupTasksPendingRevocation: [TASKS_WITH_EPOCHS],
    },
  },
  StreamsGroupTopology: {
    id: 23,
    key: GROUP_KEY,
    value: {
      epoch: "int32",
      subtopologies: [
        {
          subtopologyId: "string",
          sourceTopics: ["string"],
          sourceTopicRegex: ["string"],
          stateChangelogTopics: [TOPIC_INFO],
          repartitionSinkTopics: ["string"],
          repartitionSourceTopics: [TOPIC_INFO],
          copartitionGroups: [
            { sourceTopics: ["int16"], sourceTopicRegex: ["int16"], repartitionSourceTopics: ["int16"] },
          ],
        },
      ],
    },
  },
} as const satisfies RecordTable;

/** What a classic member of protocol type `consumer` keeps in its subscription bytes, after a version. */
export const CONSUMER_SUBSCRIPTION = {
  versions: "0-3",
  flexible: "none",
  fields: {
    topics: ["string"],
    userData: { type: "bytes", nullable: true },
    ownedPartitions: { type: [{ topic: "string", partitions: ["int32"] }], versions: "1+" },
    generationId: { type: "int32", versions: "2+", default: -1 },
    rackId: { type: "string", versions: "3+", nullable: true, default: null },
  },
} as const satisfies Message;

/** The same member's assignment bytes. */
export const CONSUMER_ASSIGNMENT = {
  versions: "0-3",
  flexible: "none",
  fields: {
    assignedPartitions: [{ topic: "string", partitions: ["int32"] }],
    userData: { type: "bytes", nullable: true },
  },
} as const satisfies Message;
