import { arrayOf, field, type MessageSchema, struct } from "./schema.js";

export const PRODUCE_API_KEY = 0;

export const requestHeader = (): MessageSchema => ({
  versions: "1-2",
  flexible: "2+",
  fields: [
    field("requestApiKey", "int16"),
    field("requestApiVersion", "int16"),
    field("correlationId", "int32"),
    field("clientId", "string", "1+", { nullable: "1+", flexible: "none" }),
  ],
});

export const responseHeader = (): MessageSchema => ({
  versions: "0-1",
  flexible: "1+",
  fields: [field("correlationId", "int32")],
});

export const fetchResponse = (): MessageSchema => {
  const none = { default: -1 };
  const noOffset = { default: -1n };
  const partitions = arrayOf(
    field("partitionIndex", "int32"),
    field("errorCode", "int16"),
    field("highWatermark", "int64"),
    field("lastStableOffset", "int64", "4+", noOffset),
    field("logStartOffset", "int64", "5+", noOffset),
    field(
      "divergingEpoch",
      struct(field("epoch", "int32", "12+", none), field("endOffset", "int64", "12+", noOffset)),
      "12+",
      { tag: 0 },
    ),
    field(
      "currentLeader",
      struct(field("leaderId", "int32", "12+", none), field("leaderEpoch", "int32", "12+", none)),
      "12+",
      { tag: 1 },
    ),
    field(
      "snapshotId",
      struct(field("endOffset", "int64", "0+", noOffset), field("epoch", "int32", "0+", none)),
      "12+",
      { tag: 2 },
    ),
    field(
      "abortedTransactions",
      arrayOf(field("producerId", "int64", "4+"), field("firstOffset", "int64", "4+")),
      "4+",
      { nullable: "4+" },
    ),
    field("preferredReadReplica", "int32", "11+", none),
    field("records", "records", "0+", { nullable: "0+" }),
  );
  const endpoints = arrayOf(
    field("nodeId", "int32", "16+"),
    field("host", "string", "16+"),
    field("port", "int32", "16+"),
    field("rack", "string", "16+", { nullable: "16+", default: null }),
  );
  return {
    versions: "0-18",
    flexible: "12+",
    fields: [
      field("throttleTimeMs", "int32", "1+"),
      field("errorCode", "int16", "7+"),
      field("sessionId", "int32", "7+"),
      field(
        "responses",
        arrayOf(field("topic", "string", "0-12"), field("topicId", "uuid", "13+"), field("partitions", partitions)),
      ),
      field("nodeEndpoints", endpoints, "16+", { tag: 0 }),
    ],
  };
};

export const produceRequest = (): MessageSchema => {
  const partitions = arrayOf(field("index", "int32"), field("records", "records", "0+", { nullable: "0+" }));
  return {
    versions: "0-13",
    flexible: "9+",
    fields: [
      field("transactionalId", "string", "3+", { nullable: "3+", default: null }),
      field("acks", "int16"),
      field("timeoutMs", "int32"),
      field(
        "topicData",
        arrayOf(field("name", "string", "0-12"), field("topicId", "uuid", "13+"), field("partitionData", partitions)),
      ),
    ],
  };
};
