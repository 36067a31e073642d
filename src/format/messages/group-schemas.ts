import { type RecordTypes, recordType } from "./record-type.js";
import { arrayOf, field, type MessageSchema, nullable, struct } from "./schema.js";

/** The records of `__consumer_offsets`. */
export function groupRecordTypes(): RecordTypes {
  const group = [field("groupId", "string")];
  const member = [...group, field("memberId", "string")];
  const lastAssignmentConfig = arrayOf(field("key", "string"), field("value", "string"));
  const topicPartition = arrayOf(field("topicId", "uuid"), field("partitions", { array: "int32" }));
  const taskIds = arrayOf(field("subtopologyId", "string"), field("partitions", { array: "int32" }));
  const topicPartitionsInfo = arrayOf(
    field("topicId", "uuid"),
    field("topicName", "string"),
    field("partitions", { array: "int32" }),
  );
  const topicInfo = arrayOf(
    field("name", "string"),
    field("partitions", "int32"),
    field("replicationFactor", "int16"),
    field("topicConfigs", lastAssignmentConfig),
  );
  const topicPartitions = arrayOf(
    field("topicId", "uuid"),
    field("partitions", { array: "int32" }),
    field("assignmentEpochs", { array: "int32" }, "0+", { nullable: "0+", tag: 0 }),
  );
  const taskIdsWithEpochs = arrayOf(
    field("subtopologyId", "string"),
    field("partitions", { array: "int32" }),
    field("assignmentEpochs", { array: "int32" }, "0+", { nullable: "0+", tag: 0 }),
  );
  return {
    0: recordType(
      "LegacyOffsetCommit",
      [field("group", "string"), field("topic", "string"), field("partition", "int32")],
      [field("offset", "int64"), field("metadata", "string"), field("commitTimestamp", "int64")],
      "0",
      "none",
    ),
    1: recordType(
      "OffsetCommit",
      [field("group", "string"), field("topic", "string"), field("partition", "int32")],
      [
        field("offset", "int64"),
        field("leaderEpoch", "int32", "3+", { default: -1 }),
        field("metadata", "string"),
        field("commitTimestamp", "int64"),
        field("expireTimestamp", "int64", "1", { default: -1n }),
        field("topicId", "uuid", "4+", { tag: 0 }),
      ],
      "0-4",
      "4+",
    ),
    2: recordType(
      "GroupMetadata",
      [field("group", "string")],
      [
        field("protocolType", "string"),
        field("generation", "int32"),
        nullable("protocol", "string"),
        nullable("leader", "string"),
        field("currentStateTimestamp", "int64", "2+", { default: -1n }),
        field(
          "members",
          arrayOf(
            field("memberId", "string"),
            field("groupInstanceId", "string", "3+", { nullable: "3+", default: null }),
            field("clientId", "string"),
            field("clientHost", "string"),
            field("rebalanceTimeout", "int32", "1+", { default: -1 }),
            field("sessionTimeout", "int32"),
            field("subscription", "bytes"),
            field("assignment", "bytes"),
          ),
        ),
      ],
      "0-4",
      "4+",
    ),
    3: recordType("ConsumerGroupMetadata", group, [
      field("epoch", "int32"),
      field("metadataHash", "int64", "0+", { tag: 0 }),
    ]),
    4: recordType("ConsumerGroupPartitionMetadata", group, [
      field(
        "topics",
        arrayOf(
          field("topicId", "uuid"),
          field("topicName", "string"),
          field("numPartitions", "int32"),
          field("partitionMetadata", arrayOf(field("partition", "int32"), field("racks", { array: "string" }))),
        ),
      ),
    ]),
    5: recordType("ConsumerGroupMemberMetadata", member, [
      nullable("instanceId", "string"),
      nullable("rackId", "string"),
      field("clientId", "string"),
      field("clientHost", "string"),
      field("subscribedTopicNames", { array: "string" }),
      nullable("subscribedTopicRegex", "string"),
      field("rebalanceTimeoutMs", "int32"),
      nullable("serverAssignor", "string"),
      field(
        "classicMemberMetadata",
        struct(
          field("sessionTimeoutMs", "int32"),
          field("supportedProtocols", arrayOf(field("name", "string"), field("metadata", "bytes"))),
        ),
        "0+",
        { nullable: "0+", tag: 0 },
      ),
    ]),
    6: recordType("ConsumerGroupTargetAssignmentMetadata", group, [
      field("assignmentEpoch", "int32"),
      field("assignmentTimestamp", "int64", "0+", { tag: 0 }),
    ]),
    7: recordType("ConsumerGroupTargetAssignmentMember", member, [field("topicPartitions", topicPartition)]),
    8: recordType("ConsumerGroupCurrentMemberAssignment", member, [
      field("memberEpoch", "int32"),
      field("previousMemberEpoch", "int32"),
      field("state", "int8"),
      field("assignedPartitions", topicPartitions),
      field("partitionsPendingRevocation", topicPartitions),
    ]),
    10: recordType("ShareGroupMemberMetadata", member, [
      nullable("rackId", "string"),
      field("clientId", "string"),
      field("clientHost", "string"),
      field("subscribedTopicNames", { array: "string" }),
    ]),
    11: recordType("ShareGroupMetadata", group, [field("epoch", "int32"), field("metadataHash", "int64")]),
    12: recordType("ShareGroupTargetAssignmentMetadata", group, [
      field("assignmentEpoch", "int32"),
      field("assignmentTimestamp", "int64", "0+", { tag: 0 }),
    ]),
    13: recordType("ShareGroupTargetAssignmentMember", member, [field("topicPartitions", topicPartition)]),
    14: recordType("ShareGroupCurrentMemberAssignment", member, [
      field("memberEpoch", "int32"),
      field("previousMemberEpoch", "int32"),
      field("state", "int8"),
      field("assignedPartitions", topicPartition),
    ]),
    15: recordType("ShareGroupStatePartitionMetadata", group, [
      field("initializingTopics", topicPartitionsInfo),
      field("initializedTopics", topicPartitionsInfo),
      field("deletingTopics", arrayOf(field("topicId", "uuid"), field("topicName", "string"))),
    ]),
    16: recordType(
      "ConsumerGroupRegularExpression",
      [field("groupId", "string"), field("regularExpression", "string")],
      [field("topics", { array: "string" }), field("version", "int64"), field("timestamp", "int64")],
    ),
    17: recordType("StreamsGroupMetadata", group, [
      field("epoch", "int32"),
      field("metadataHash", "int64"),
      field("validatedTopologyEpoch", "int32", "0+", { tag: 0, default: -1 }),
      field("lastAssignmentConfigs", lastAssignmentConfig, "0+", { nullable: "0+", tag: 1 }),
      field("storedDescriptionTopologyEpoch", "int32", "0+", { tag: 2, default: -1 }),
      field("failedDescriptionTopologyEpoch", "int32", "0+", { tag: 3, default: -1 }),
    ]),
    19: recordType("StreamsGroupMemberMetadata", member, [
      nullable("instanceId", "string"),
      nullable("rackId", "string"),
      field("clientId", "string"),
      field("clientHost", "string"),
      field("rebalanceTimeoutMs", "int32"),
      field("topologyEpoch", "int32"),
      field("processId", "string"),
      nullable("userEndpoint", struct(field("host", "string"), field("port", "uint16"))),
      field("clientTags", lastAssignmentConfig),
    ]),
    20: recordType("StreamsGroupTargetAssignmentMetadata", group, [
      field("assignmentEpoch", "int32"),
      field("assignmentTimestamp", "int64", "0+", { tag: 0 }),
    ]),
    21: recordType("StreamsGroupTargetAssignmentMember", member, [
      field("activeTasks", taskIds),
      field("standbyTasks", taskIds),
      field("warmupTasks", taskIds),
    ]),
    22: recordType("StreamsGroupCurrentMemberAssignment", member, [
      field("memberEpoch", "int32"),
      field("previousMemberEpoch", "int32"),
      field("state", "int8"),
      field("activeTasks", taskIdsWithEpochs),
      field("standbyTasks", taskIdsWithEpochs),
      field("warmupTasks", taskIdsWithEpochs),
      field("activeTasksPendingRevocation", taskIdsWithEpochs),
      field("standbyTasksPendingRevocation", taskIdsWithEpochs),
      field("warmupTasksPendingRevocation", taskIdsWithEpochs),
    ]),
    23: recordType("StreamsGroupTopology", group, [
      field("epoch", "int32"),
      field(
        "subtopologies",
        arrayOf(
          field("subtopologyId", "string"),
          field("sourceTopics", { array: "string" }),
          field("sourceTopicRegex", { array: "string" }),
          field("stateChangelogTopics", topicInfo),
          field("repartitionSinkTopics", { array: "string" }),
          field("repartitionSourceTopics", topicInfo),
          field(
            "copartitionGroups",
            arrayOf(
              field("sourceTopics", { array: "int16" }),
              field("sourceTopicRegex", { array: "int16" }),
              field("repartitionSourceTopics", { array: "int16" }),
            ),
          ),
        ),
      ),
    ]),
  };
}

/** What a classic member of protocol type `consumer` keeps in its subscription bytes, after a version. */
export function consumerSubscription(): MessageSchema {
  return {
    versions: "0-3",
    flexible: "none",
    fields: [
      field("topics", { array: "string" }),
      nullable("userData", "bytes"),
      field(
        "ownedPartitions",
        arrayOf(field("topic", "string", "1+"), field("partitions", { array: "int32" }, "1+")),
        "1+",
      ),
      field("generationId", "int32", "2+", { default: -1 }),
      field("rackId", "string", "3+", { nullable: "3+", default: null }),
    ],
  };
}

/** What a classic member of protocol type `consumer` keeps in its assignment bytes, after a version. */
export function consumerAssignment(): MessageSchema {
  return {
    versions: "0-3",
    flexible: "none",
    fields: [
      field("assignedPartitions", arrayOf(field("topic", "string"), field("partitions", { array: "int32" }))),
      nullable("userData", "bytes"),
    ],
  };
}
