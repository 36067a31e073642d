import { type RecordTypes, recordType } from "./record-type.js";
import { arrayOf, field, nullable, struct } from "./schema.js";

/** The records of `__transaction_state`. */
export function transactionRecordTypes(): RecordTypes {
  return {
    0: recordType(
      "TransactionLog",
      [field("transactionalId", "string")],
      [
        field("producerId", "int64"),
        field("previousProducerId", "int64", "1+", { tag: 0, default: -1n }),
        field("nextProducerId", "int64", "1+", { tag: 1, default: -1n }),
        field("producerEpoch", "int16"),
        field("nextProducerEpoch", "int16", "1+", { tag: 3, default: -1 }),
        field("transactionTimeoutMs", "int32"),
        field("transactionStatus", "int8"),
        nullable("transactionPartitions", arrayOf(field("topic", "string"), field("partitionIds", { array: "int32" }))),
        field("transactionLastUpdateTimestampMs", "int64"),
        field("transactionStartTimestampMs", "int64"),
        field("clientTransactionVersion", "int16", "1+", { tag: 2 }),
      ],
      "0-1",
      "1+",
    ),
  };
}

/** The records of `__share_group_state`. */
export function shareRecordTypes(): RecordTypes {
  const stateBatch = arrayOf(
    field("firstOffset", "int64"),
    field("lastOffset", "int64"),
    field("deliveryState", "int8"),
    field("deliveryCount", "int16"),
  );
  return {
    0: recordType(
      "ShareSnapshot",
      [field("groupId", "string"), field("topicId", "uuid"), field("partition", "int32")],
      [
        field("snapshotEpoch", "int32"),
        field("stateEpoch", "int32"),
        field("leaderEpoch", "int32"),
        field("startOffset", "int64"),
        field("deliveryCompleteCount", "int32", "0+", { tag: 0, default: -1 }),
        field("createTimestamp", "int64"),
        field("writeTimestamp", "int64"),
        field("stateBatches", stateBatch),
      ],
    ),
    1: recordType(
      "ShareUpdate",
      [field("groupId", "string"), field("topicId", "uuid"), field("partition", "int32")],
      [
        field("snapshotEpoch", "int32"),
        field("leaderEpoch", "int32"),
        field("startOffset", "int64"),
        field("deliveryCompleteCount", "int32", "0+", { tag: 0, default: -1 }),
        field("stateBatches", stateBatch),
      ],
    ),
  };
}

/** The records of `__remote_log_metadata`. */
export function remoteLogRecordTypes(): RecordTypes {
  const segmentLeaderEpochEntry = arrayOf(field("leaderEpoch", "int32"), field("offset", "int64"));
  const topicIdPartitionEntry = struct(field("name", "string"), field("id", "uuid"), field("partition", "int32"));
  const remoteLogSegmentIdEntry = struct(field("topicIdPartition", topicIdPartitionEntry), field("id", "uuid"));
  return {
    0: recordType("RemoteLogSegmentMetadata", null, [
      field("remoteLogSegmentId", remoteLogSegmentIdEntry),
      field("startOffset", "int64"),
      field("endOffset", "int64"),
      field("brokerId", "int32"),
      field("maxTimestampMs", "int64"),
      field("eventTimestampMs", "int64"),
      field("segmentLeaderEpochs", segmentLeaderEpochEntry),
      field("segmentSizeInBytes", "int32"),
      nullable("customMetadata", "bytes"),
      field("remoteLogSegmentState", "int8"),
      field("txnIndexEmpty", "bool", "0+", { tag: 0 }),
    ]),
    1: recordType("RemoteLogSegmentMetadataUpdate", null, [
      field("remoteLogSegmentId", remoteLogSegmentIdEntry),
      field("brokerId", "int32"),
      field("eventTimestampMs", "int64"),
      nullable("customMetadata", "bytes"),
      field("remoteLogSegmentState", "int8"),
    ]),
    2: recordType("RemotePartitionDeleteMetadata", null, [
      field("topicIdPartition", topicIdPartitionEntry),
      field("brokerId", "int32"),
      field("eventTimestampMs", "int64"),
      field("remotePartitionDeleteState", "int8"),
    ]),
    3: recordType("RemoteLogSegmentMetadataSnapshot", null, [
      field("segmentId", "uuid"),
      field("startOffset", "int64"),
      field("endOffset", "int64"),
      field("brokerId", "int32"),
      field("maxTimestampMs", "int64"),
      field("eventTimestampMs", "int64"),
      field("segmentLeaderEpochs", segmentLeaderEpochEntry),
      field("segmentSizeInBytes", "int32"),
      nullable("customMetadata", "bytes"),
      field("remoteLogSegmentState", "int8"),
      field("txnIndexEmpty", "bool", "0+", { tag: 0 }),
    ]),
  };
}
