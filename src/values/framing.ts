// How a Schema Registry serializer names the schema of a key or a value: in a prefix, or in a header.

import { int32At } from "../base/bytes.js";
import type { LogRecord } from "../format/batch/records.js";
import { uuidText } from "./avro-logical.js";
import { AvroReader } from "./avro-reader.js";
import { MAX_DEPTH, type SchemaKey, Undecodable } from "./schemas.js";

export type Field = "key" | "value";

export interface Framed {
  key: SchemaKey;
  /** What follows the id or the GUID in a header. Null for a prefix. */
  inHeader: Uint8Array | null;
  /** The rest of the field. */
  body: Uint8Array;
}

const [ID_MAGIC, GUID_MAGIC] = [0, 1];
const [ID_END, GUID_END] = [5, 17];

function nameIn(bytes: Uint8Array): { key: SchemaKey; rest: Uint8Array } | null {
  if (bytes[0] === ID_MAGIC && bytes.length >= ID_END)
    return { key: { id: int32At(bytes, 1) }, rest: bytes.subarray(ID_END) };
  if (bytes[0] !== GUID_MAGIC || bytes.length < GUID_END) return null;
  return { key: { guid: uuidText(bytes.subarray(1, GUID_END)) }, rest: bytes.subarray(GUID_END) };
}

/** Null if the field is null, or names no schema. The last header counts, and outranks a prefix. */
export function framingOf(record: LogRecord, field: Field): Framed | null {
  const [bytes, header] = [record[field], record.headers.findLast(({ key }) => key === `__${field}_schema_id`)?.value];
  const named = bytes && nameIn(header ?? bytes);
  return (
    named && { key: named.key, inHeader: header ? named.rest : null, body: header ? (bytes as Uint8Array) : named.rest }
  );
}

/** A count, and the path of messages from the top of the file. A count of 0 stands for the first message. */
export function messageIndexesOf({ inHeader, body }: Framed): { indexes: number[]; payload: Uint8Array } {
  const reader = new AvroReader(inHeader ?? body);
  const count = inHeader?.length === 0 ? 0 : reader.int();
  if (count < 0 || count > MAX_DEPTH) throw new Undecodable(`it has ${count} message indexes`);
  const indexes = count === 0 ? [0] : Array.from({ length: count }, () => reader.int());
  return { indexes, payload: inHeader === null ? body.subarray(reader.position) : body };
}
