// Spells batches field by field, sharing no code with the product.
import { gzipSync } from "node:zlib";

export function bitwiseCrc(bytes, polynomial, previous = 0) {
  let crc = ~previous;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? polynomial : 0);
  }
  return ~crc >>> 0;
}
export const CASTAGNOLI = 0x82f63b78;
export const IEEE = 0xedb88320;

export const join = (...parts) => Buffer.concat(parts.flat().map((part) => Buffer.from(part)));
export const int = (sizeBytes, value) =>
  Buffer.from(
    BigInt.asUintN(sizeBytes * 8, BigInt(value))
      .toString(16)
      .padStart(sizeBytes * 2, "0"),
    "hex",
  );

export function varint(value) {
  const bytes = [];
  let rest = BigInt.asUintN(64, (BigInt(value) << 1n) ^ (BigInt(value) >> 63n));
  for (; rest >= 0x80n; rest >>= 7n) bytes.push(Number(rest & 0x7fn) | 0x80);
  return Buffer.from([...bytes, Number(rest)]);
}

const field = (data, lengthOf) =>
  data === null ? lengthOf(-1) : join(lengthOf(Buffer.from(data).length), Buffer.from(data));

export function record({ delta = 0, timeDelta = 0, key = null, value = "v", headers = [] } = {}) {
  const headerBytes = headers.map(([name, data]) => join(field(name, varint), field(data, varint)));
  const body = join(
    int(1, 0),
    varint(timeDelta),
    varint(delta),
    field(key, varint),
    field(value, varint),
    varint(headers.length),
    headerBytes,
  );
  return join(varint(body.length), body);
}

/** Stores the right CRC in a batch. */
export function reseal(bytes) {
  if (bytes[16] === 2) bytes.writeUInt32BE(bitwiseCrc(bytes.subarray(21), CASTAGNOLI), 17);
  else bytes.writeUInt32BE(bitwiseCrc(bytes.subarray(16), IEEE), 12);
  return bytes;
}

export const TIME = 1_700_000_000_000;

export function batch({
  offset = 0,
  records = [{}],
  epoch = 0,
  attributes = 0,
  time = TIME,
  producerId = -1,
  producerEpoch = 0,
  sequence = -1,
  ...rest
} = {}) {
  const {
    count = records.length,
    lastDelta = records.at(-1)?.delta ?? Math.max(records.length - 1, 0),
    maxTime = time,
    compress = (bytes) => bytes,
  } = rest;
  const payload = rest.payload ?? compress(join(records.map((fields, delta) => record({ delta, ...fields }))));
  const producer = [int(8, producerId), int(2, producerId < 0 ? -1 : producerEpoch), int(4, sequence)];
  const body = join(
    int(4, epoch),
    int(1, 2),
    int(4, 0),
    int(2, attributes),
    int(4, lastDelta),
    int(8, time),
    int(8, maxTime),
    producer,
    int(4, count),
    payload,
  );
  return reseal(join(int(8, offset), int(4, body.length), body));
}

export function marker({ commit, ...fields }) {
  return batch({
    attributes: 0x30,
    records: [{ key: join(int(2, 0), int(2, commit ? 1 : 0)), value: Buffer.alloc(6) }],
    ...fields,
  });
}

export function message({ offset = 0, magic = 1, attributes = 0, time = TIME, key = null, value = "v" } = {}) {
  const length = (size) => int(4, size);
  const body = join(
    int(4, 0),
    int(1, magic),
    int(1, attributes),
    magic === 1 ? int(8, time) : [],
    field(key, length),
    field(value, length),
  );
  return reseal(join(int(8, offset), int(4, body.length), body));
}

/** A gzip wrapper around messages with the given inner offsets. */
export function wrapper({ offset, inner, magic = 1, ...fields }) {
  const messages = inner.map((innerOffset) => message({ offset: innerOffset, magic, value: `m${innerOffset}` }));
  return message({ offset, magic, attributes: 1, value: gzipSync(join(messages)), ...fields });
}

/** A batch of exactly 100 bytes that holds two records. */
export function smallBatch(offset, fields = {}) {
  return batch({
    offset,
    records: [{ value: "x".repeat(12) }, { value: "y".repeat(13) }],
    time: TIME + (Number(offset) % 1e6),
    ...fields,
  });
}

/** Batch N is at position 100 N and holds offsets `base` + 2 N and the next. */
export function smallSegment(batches, base = 0) {
  return join(Array.from({ length: batches }, (_, index) => smallBatch(base + 2 * index)));
}

export function offsetIndex(...entries) {
  return join(entries.map(([offset, position]) => join(int(4, offset), int(4, position))));
}

/** `count` batches of one record and `valueBytes` each. They share one CRC, so even a large log is quick to make. */
export function repeatedBatches(count, valueBytes) {
  const one = batch({ records: [{ value: "v".repeat(valueBytes) }] });
  const bytes = Buffer.alloc(count * one.length, one);
  for (let at = 0; at < count; at++) bytes.writeBigInt64BE(BigInt(at), at * one.length);
  return bytes;
}
