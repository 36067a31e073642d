import type { Message } from "./declare.js";

export const PRODUCE_API_KEY = 0;

export const REQUEST_HEADER = {
  versions: "1-2",
  flexible: "2+",
  fields: {
    requestApiKey: "int16",
    requestApiVersion: "int16",
    correlationId: "int32",
    clientId: { type: "string", versions: "1+", nullable: true, flexible: "none" },
  },
} as const satisfies Message;

export const RESPONSE_HEADER = {
  versions: "0-1",
  flexible: "1+",
  fields: { correlationId: "int32" },
} as const satisfies Message;

export const FETCH_PARTITION = {
  partitionIndex: "int32",
  errorCode: "int16",
  highWatermark: "int64",
  lastStableOffset: { type: "int64", versions: "4+", default: -1n },
  logStartOffset: { type: "int64", versions: "5+", default: -1n },
  divergingEpoch: {
    type: { epoch: { type: "int32", default: -1 }, endOffset: { type: "int64", default: -1n } },
    versions: "12+",
    tag: 0,
  },
  currentLeader: {
    type: { leaderId: { type: "int32", default: -1 }, leaderEpoch: { type: "int32", default: -1 } },
    versions: "12+",
    tag: 1,
  },
  snapshotId: {
    type: { endOffset: { type: "int64", default: -1n }, epoch: { type: "int32", default: -1 } },
    versions: "12+",
    tag: 2,
  },
  abortedTransactions: { type: [{ producerId: "int64", firstOffset: "int64" }], versions: "4+", nullable: true },
  preferredReadReplica: { type: "int32", versions: "11+", default: -1 },
  records: { type: "records", nullable: true },
} as const;

export const FETCH_RESPONSE = {
  versions: "0-18",
  flexible: "12+",
  fields: {
    throttleTimeMs: { type: "int32", versions: "1+" },
    errorCode: { type: "int16", versions: "7+" },
    sessionId: { type: "int32", versions: "7+" },
    responses: [
      {
        topic: { type: "string", versions: "0-12" },
        topicId: { type: "uuid", versions: "13+" },
        partitions: [FETCH_PARTITION],
      },
    ],
    nodeEndpoints: {
      type: [
        { nodeId: "int32", host: "string", port: "int32", rack: { type: "string", nullable: true, default: null } },
      ],
      versions: "16+",
      tag: 0,
    },
  },
} as const satisfies Message;

export const PRODUCE_REQUEST = {
  versions: "0-13",
  flexible: "9+",
  fields: {
    transactionalId: { type: "string", versions: "3+", nullable: true, default: null },
    acks: "int16",
    timeoutMs: "int32",
    topicData: [
      {
        name: { type: "string", versions: "0-12" },
        topicId: { type: "uuid", versions: "13+" },
        partitionData: [{ index: "int32", records: { type: "records", nullable: true } }],
      },
    ],
  },
} as const satisfies Message;
