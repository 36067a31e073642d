// Spells the records of internal topics. test/kafka has the real tool and the real coordinator read what this writes.
import { recordTypesOf } from "../../src/format/messages/internal-records.js";
import { defaultOf } from "../../src/format/messages/reader.js";
import { inVersions } from "../../src/format/messages/schema.js";
import { batch, int, join, marker } from "./batches.js";

const SIZES = { int8: 1, int16: 2, uint16: 2, int32: 4, uint32: 4, int64: 8 };

export function unsigned(value) {
  return value < 0x80 ? Buffer.of(value) : join(Buffer.of((value & 0x7f) | 0x80), unsigned(value >>> 7));
}

function encodeValue(type, value, version, flexible) {
  const length = (size) => (flexible ? unsigned(size + 1) : int(type === "string" ? 2 : 4, size));
  if (type.struct) return encodeStruct(type.struct, value, version, flexible);
  if (value === null) return length(-1);
  if (type.array)
    return join(
      length(value.length),
      value.map((item) => encodeValue(type.array, item, version, flexible)),
    );
  if (type === "string" || type === "bytes") return join(length(Buffer.from(value).length), Buffer.from(value));
  if (type === "float64") return Buffer.from(Float64Array.of(value).buffer).reverse();
  return type === "uuid" ? Buffer.from(value, "base64url") : int(SIZES[type] ?? 1, value);
}

/** A field that is not given gets its default, and a tagged one is then left out. */
export function encodeStruct(fields, values, version, flexible) {
  const encodeField = (field) => {
    const value = field.name in values ? values[field.name] : defaultOf(field);
    if (!(field.nullable && field.type.struct)) return encodeValue(field.type, value, version, flexible);
    return value === null
      ? int(1, field.tag === undefined ? -1 : 0)
      : join(int(1, 1), encodeValue(field.type, value, version, flexible));
  };
  const present = fields.filter(({ versions }) => inVersions(versions, version));
  const known = present
    .filter(({ tag, name }) => tag !== undefined && name in values)
    .map((field) => [field.tag, encodeField(field)]);
  const tags = [...known.sort(([a], [b]) => a - b), ...(values.tags ?? [])];
  const section = join(
    unsigned(tags.length),
    tags.map(([tag, data]) => join(unsigned(tag), unsigned(data.length), data)),
  );
  return join(present.filter(({ tag }) => tag === undefined).map(encodeField), flexible ? section : []);
}

/** A record's key and value, by the name of its type. A null value is a tombstone. */
export function internal(topic, name, key, value, version = 0) {
  const [id, type] = Object.entries(recordTypesOf(topic)).find(([, found]) => found.name === name);
  const body = value && encodeStruct(type.value.fields, value, version, inVersions(type.value.flexible, version));
  if (type.key === null) return { value: join([1, +id, version].map(unsigned), body) };
  return {
    key: join(int(2, id), encodeStruct(type.key.fields, key, 0, false)),
    value: body && join(int(2, version), body),
  };
}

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
