import type { RecordTable } from "./declare.js";

const SHARE_KEY = { groupId: "string", topicId: "uuid", partition: "int32" } as const;
const STATE_BATCH = {
  firstOffset: "int64",
  lastOffset: "int64",
  deliveryState: "int8",
  deliveryCount: "int16",
} as const;
const EPOCH_START = { leaderEpoch: "int32", offset: "int64" } as const;
const TOPIC_ID_PARTITION = { name: "string", id: "uuid", partition: "int32" } as const;
const SEGMENT_ID = { topicIdPartition: { type: TOPIC_ID_PARTITION }, id: "uuid" } as const;

/** The records of `__transaction_state`. */
export const TRANSACTION_RECORDS = {
  TransactionLog: {
    id: 0,
    versions: "0-1",
    flexible: "1+",
    key: { transactionalId: "string" },
    value: {
      producerId: "int64",
      previousProducerId: { type: "int64", versions: "1+", tag: 0, default: -1n },
      nextProducerId: { type: "int64", versions: "1+", tag: 1, default: -1n },
      producerEpoch: "int16",
      nextProducerEpoch: { type: "int16", versions: "1+", tag: 3, default: -1 },
      transactionTimeoutMs: "int32",
      transactionStatus: "int8",
      transactionPartitions: { type: [{ topic: "string", partitionIds: ["int32"] }], nullable: true },
      transactionLastUpdateTimestampMs: "int64",
      transactionStartTimestampMs: "int64",
      clientTransactionVersion: { type: "int16", versions: "1+", tag: 2 },
    },
  },
} as const satisfies RecordTable;

/** The records of `__share_group_state`. */
export const SHARE_RECORDS = {
  ShareSnapshot: {
    id: 0,
    key: SHARE_KEY,
    value: {
      snapshotEpoch: "int32",
      stateEpoch: "int32",
      leaderEpoch: "int32",
      startOffset: "int64",
      deliveryCompleteCount: { type: "int32", tag: 0, default: -1 },
      createTimestamp: "int64",
      writeTimestamp: "int64",
      stateBatches: [STATE_BATCH],
    },
  },
  ShareUpdate: {
    id: 1,
    key: SHARE_KEY,
    value: {
      snapshotEpoch: "int32",
      leaderEpoch: "int32",
      startOffset: "int64",
      deliveryCompleteCount: { type: "int32", tag: 0, default: -1 },
      stateBatches: [STATE_BATCH],
    },
  },
} as const satisfies RecordTable;

/** The records of `__remote_log_metadata`. */
export const REMOTE_LOG_RECORDS = {
  RemoteLogSegmentMetadata: {
    id: 0,
    value: {
      remoteLogSegmentId: { type: SEGMENT_ID },
      startOffset: "int64",
      endOffset: "int64",
      brokerId: "int32",
      maxTimestampMs: "int64",
      eventTimestampMs: "int64",
      segmentLeaderEpochs: [EPOCH_START],
      segmentSizeInBytes: "int32",
      customMetadata: { type: "bytes", nullable: true },
      remoteLogSegmentState: "int8",
      txnIndexEmpty: { type: "bool", tag: 0 },
    },
  },
  RemoteLogSegmentMetadataUpdate: {
    id: 1,
    value: {
      remoteLogSegmentId: { type: SEGMENT_ID },
      brokerId: "int32",
      eventTimestampMs: "int64",
      customMetadata: { type: "bytes", nullable: true },
      remoteLogSegmentState: "int8",
    },
  },
  RemotePartitionDeleteMetadata: {
    id: 2,
    value: {
      topicIdPartition: { type: TOPIC_ID_PARTITION },
      brokerId: "int32",
      eventTimestampMs: "int64",
      remotePartitionDeleteState: "int8",
    },
  },
  RemoteLogSegmentMetadataSnapshot: {
    id: 3,
    value: {
      segmentId: "uuid",
      startOffset: "int64",
      endOffset: "int64",
      brokerId: "int32",
      maxTimestampMs: "int64",
      eventTimestampMs: "int64",
      segmentLeaderEpochs: [EPOCH_START],
      segmentSizeInBytes: "int32",
      customMetadata: { type: "bytes", nullable: true },
      remoteLogSegmentState: "int8",
      txnIndexEmpty: { type: "bool", tag: 0 },
    },
  },
} as const satisfies RecordTable;
