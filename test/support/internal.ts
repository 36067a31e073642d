// Spells the records of internal topics. test/kafka has the real tool and the real coordinator read what this writes.
import { encodeRecord, tableOf } from "../../src/format/messages/internal-records.js";
import { batch, join, marker } from "./batches.js";

/** A record's key and value, by the name of its type. A null value is a tombstone. */
export const internal = (topic, name, key, value, version = 0) =>
  encodeRecord(tableOf(topic), name, { key, value, version });

export const groupRecord = (name, key, value, version) => internal("__consumer_offsets", name, key, value, version);
export const metadataRecord = (name, value, version) => internal("__cluster_metadata", name, null, value, version);
export const commit = (group, offset, topic = "t", partition = 0) =>
  groupRecord("OffsetCommit", { group, topic, partition }, offset === null ? null : { offset, leaderEpoch: -1 }, 3);
export const classicGroup = (group, value = { protocolType: "consumer" }) =>
  groupRecord("GroupMetadata", { group }, value, 3);
export const consumerRecord = (name, groupId, value, memberId = "m") =>
  groupRecord(`ConsumerGroup${name}`, { groupId, memberId }, value);

/** KAFKA-20845: a consumer group is downgraded, and then written as a consumer group again, at offsets 11 and 12. */
export const downgradedThenWritten = (id) => [
  [consumerRecord("MemberMetadata", id, {}), consumerRecord("Metadata", id, { epoch: 2 })],
  [consumerRecord("TargetAssignmentMember", id, {}), consumerRecord("CurrentMemberAssignment", id, { memberEpoch: 2 })],
  [commit(id, 5)],
  [
    ...[
      "CurrentMemberAssignment",
      "TargetAssignmentMember",
      "TargetAssignmentMetadata",
      "MemberMetadata",
      "Metadata",
    ].map((name) => consumerRecord(name, id, null)),
    classicGroup(id),
  ],
  [consumerRecord("MemberMetadata", id, {}), consumerRecord("Metadata", id, { epoch: 3 }), commit(id, 9)],
];

/** Each item is a batch: a list of records, the fields of one, or with `commit` set, a marker. */
export function logOf(items, base = 0) {
  let offset = base;
  return join(
    items.map((item) => {
      const fields = { offset, ...(Array.isArray(item) ? { records: item } : item) };
      offset += fields.records?.length ?? 1;
      return "commit" in fields ? marker(fields) : batch(fields);
    }),
  );
}

export const inTransaction = (producerId, ...records) => ({ records, producerId, sequence: 0, attributes: 0x10 });
