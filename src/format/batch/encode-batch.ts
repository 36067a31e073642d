// Writes magic 2 batches from their header fields.
import {
  ATTRIBUTES_AT,
  BASE_SEQUENCE_AT,
  CODEC_MASK,
  CONTROL,
  CRC_AT,
  HEADER_BYTES,
  LEADER_EPOCH_AT,
  LENGTH_AT,
  PREFIX_BYTES,
  PRODUCER_EPOCH_AT,
  PRODUCER_ID_AT,
  RECORD_COUNT_AT,
  TRANSACTIONAL,
} from "../../../assembly/kafka-format.js";
import { ByteWriter } from "../../base/byte-writer.js";
import { viewOf } from "../../base/bytes.js";
import { crc32c } from "../../kernel/checksums.js";
import { CONTROL_TYPES, type ControlType, type Marker } from "./control-records.js";

export const NO_PRODUCER = { id: -1n, epoch: -1, sequence: -1 };

interface HeaderFields {
  baseOffset: bigint;
  leaderEpoch: number;
  attributes: number;
  lastOffsetDelta: number;
  baseTimestamp: bigint;
  maxTimestamp: bigint;
  producer: typeof NO_PRODUCER;
  count: number;
}

/** Joins a header and its records, and sets the length and the CRC. */
function sealed(header: Uint8Array, payload: Uint8Array): Uint8Array<ArrayBuffer> {
  const batch = new Uint8Array(HEADER_BYTES + payload.length);
  batch.set(header);
  batch.set(payload, HEADER_BYTES);
  const view = viewOf(batch);
  view.setInt32(LENGTH_AT, batch.length - PREFIX_BYTES);
  view.setUint32(CRC_AT, crc32c(batch.subarray(ATTRIBUTES_AT)));
  return batch;
}

export function encodeBatch(fields: HeaderFields, payload: Uint8Array): Uint8Array<ArrayBuffer> {
  const { producer } = fields;
  const header = new ByteWriter().int64(fields.baseOffset).int32(0).int32(fields.leaderEpoch).int8(2).int32(0);
  header.int16(fields.attributes).int32(fields.lastOffsetDelta).int64(fields.baseTimestamp).int64(fields.maxTimestamp);
  header.int64(producer.id).int16(producer.epoch).int32(producer.sequence).int32(fields.count);
  return sealed(header.written(), payload);
}

/** A copy of the batch with different records, left uncompressed. Its offsets and producer are kept. */
export function withRecords(batch: Uint8Array, records: Uint8Array, count: number): Uint8Array {
  const header = batch.slice(0, HEADER_BYTES);
  const view = viewOf(header);
  view.setInt16(ATTRIBUTES_AT, view.getInt16(ATTRIBUTES_AT) & ~CODEC_MASK);
  view.setInt32(RECORD_COUNT_AT, count);
  return sealed(header, records);
}

/** A copy of a stored magic 2 batch, as this producer would send it. Its records are not opened. */
export function asProduced(batch: Uint8Array, producer: typeof NO_PRODUCER): Uint8Array {
  const header = new Uint8Array(batch.subarray(0, HEADER_BYTES));
  const view = viewOf(header);
  view.setBigInt64(0, 0n);
  view.setInt32(LEADER_EPOCH_AT, -1);
  // A delete horizon takes the place of the base timestamp, and the records' own count from it, so they stay right.
  view.setInt16(ATTRIBUTES_AT, view.getInt16(ATTRIBUTES_AT) & CODEC_MASK);
  view.setBigInt64(PRODUCER_ID_AT, producer.id);
  view.setInt16(PRODUCER_EPOCH_AT, producer.epoch);
  view.setInt32(BASE_SEQUENCE_AT, producer.sequence);
  return sealed(header, batch.subarray(HEADER_BYTES));
}

/** The offset, leader epoch and timestamp for a batch that covers one offset. */
export interface Slot {
  offset: bigint;
  leaderEpoch: number;
  timestamp: bigint;
}

/** A batch with no records, like those the cleaner leaves to preserve an offset. */
export function emptyBatch({ offset, leaderEpoch, timestamp }: Slot): Uint8Array {
  const fields = { baseOffset: offset, leaderEpoch, attributes: 0, lastOffsetDelta: 0, producer: NO_PRODUCER };
  return encodeBatch({ ...fields, baseTimestamp: -1n, maxTimestamp: timestamp, count: 0 }, new Uint8Array(0));
}

/** A batch of one control record. With a producer, it is transactional. */
export function controlBatch(
  { offset, leaderEpoch, timestamp }: Slot,
  type: ControlType,
  value: Uint8Array,
  producer = NO_PRODUCER,
): Uint8Array {
  const body = new ByteWriter().int8(0).varint(0).varint(0);
  body.varint(4).int16(0).int16(CONTROL_TYPES.indexOf(type));
  body.varint(value.length).raw(value).varint(0);
  const header = {
    baseOffset: offset,
    leaderEpoch,
    attributes: producer.id < 0n ? CONTROL : CONTROL | TRANSACTIONAL,
    lastOffsetDelta: 0,
    baseTimestamp: timestamp,
    maxTimestamp: timestamp,
    producer,
    count: 1,
  };
  return encodeBatch(header, new ByteWriter().varint(body.length).raw(body.written()).written());
}

export function markerBatch(
  slot: Slot,
  outcome: Marker,
  producer: { producerId: bigint; producerEpoch: number; coordinatorEpoch: number },
): Uint8Array {
  const value = new ByteWriter().int16(0).int32(producer.coordinatorEpoch).written();
  return controlBatch(slot, outcome, value, { id: producer.producerId, epoch: producer.producerEpoch, sequence: -1 });
}
