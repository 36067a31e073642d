// Writes any message, byte for byte as Kafka does.

import { requireBytes, requireInt64, requireInteger } from "../../base/arguments.js";
import { ByteWriter } from "../../base/byte-writer.js";
import { decodeBase64, sameBytes } from "../../base/bytes.js";
import { MAX_INT32, MAX_INT64 } from "../../base/longs.js";
import {
  defaultOf,
  FIXED_BYTES,
  type Field,
  type FieldType,
  inVersions,
  type MessageEncoding,
  type MessageSchema,
  type Primitive,
  type Struct,
  UNKNOWN_TAGS,
  type Value,
} from "./schema.js";

/** What the writer takes. A field that is left out gets its default. */
export type Writable<T> = T extends Uint8Array
  ? T
  : T extends object
    ? { readonly [Name in keyof T]?: Writable<T[Name]> }
    : T;

const MAX_STRING_BYTES = 0x7fff;

const INTEGERS = {
  int8: { write: "int8", lowest: -0x80, highest: 0x7f },
  int16: { write: "int16", lowest: -0x8000, highest: 0x7fff },
  uint16: { write: "int16", lowest: 0, highest: 0xffff },
  int32: { write: "int32", lowest: -0x8000_0000, highest: MAX_INT32 },
  uint32: { write: "int32", lowest: 0, highest: 0xffff_ffff },
} as const;

/** -1 is null. */
function writeLength(out: ByteWriter, type: FieldType, length: number, flexible: boolean): void {
  if (flexible) out.unsignedVarint(length + 1);
  else if (type === "string") out.int16(length);
  else out.int32(length);
}

function writePrimitive(out: ByteWriter, type: Primitive, name: string, value: Value, flexible: boolean): void {
  if (type === "bool") out.int8(Number(value));
  else if (type === "float64") out.float64(value as number);
  else if (type === "int64") out.int64(requireInt64(name, value, -MAX_INT64 - 1n));
  else if (type === "uuid") {
    const bytes = decodeBase64((value as string).replaceAll("-", "+").replaceAll("_", "/"));
    if (bytes.length !== FIXED_BYTES.uuid) throw new RangeError(`${name} must be a uuid, not "${value}"`);
    out.raw(bytes);
  } else if (type === "string" || type === "bytes" || type === "records") {
    const bytes = typeof value === "string" ? new TextEncoder().encode(value) : requireBytes(name, value);
    if (type === "string") requireInteger(`the length of ${name}`, bytes.length, 0, MAX_STRING_BYTES);
    writeLength(out, type, bytes.length, flexible);
    out.raw(bytes);
  } else out[INTEGERS[type].write](requireInteger(name, value, INTEGERS[type].lowest, INTEGERS[type].highest));
}

function writeValue(out: ByteWriter, type: FieldType, name: string, value: Value, encoding: MessageEncoding): void {
  if (typeof type === "string") writePrimitive(out, type, name, value, encoding.flexible);
  else if ("struct" in type) writeStruct(out, type.struct, value as Struct, encoding);
  else {
    writeLength(out, type, (value as Value[]).length, encoding.flexible);
    for (const item of value as Value[]) writeValue(out, type.array, name, item, encoding);
  }
}

function encodeField(field: Field, value: Value, { version, flexible: inMessage }: MessageEncoding): Uint8Array {
  const { name, type, nullable, tag } = field;
  const flexible = field.flexible === undefined ? inMessage : inVersions(field.flexible, version);
  const out = new ByteWriter();
  if (value === null && !nullable) throw new RangeError(`${name} must not be null`);
  if (nullable && typeof type !== "string" && "struct" in type)
    out.int8(value !== null ? 1 : tag === undefined ? -1 : 0);
  else if (value === null) writeLength(out, type, -1, flexible);
  if (value !== null) writeValue(out, type, name, value, { version, flexible });
  return out.written();
}

function writeStruct(out: ByteWriter, fields: readonly Field[], struct: Struct, encoding: MessageEncoding): void {
  const tagged = [...((struct[UNKNOWN_TAGS] ?? []) as { tag: number; data: Uint8Array }[])];
  for (const field of fields) {
    const { name, tag, versions } = field;
    const data = encodeField(field, struct[name] === undefined ? defaultOf(field) : struct[name], encoding);
    const isInVersion = inVersions(versions, encoding.version);
    if (isInVersion && tag === undefined) out.raw(data);
    else if (sameBytes(data, encodeField(field, defaultOf(field), encoding))) continue;
    else if (isInVersion && tag !== undefined) tagged.push({ tag, data });
    else throw new RangeError(`version ${encoding.version} has no field ${name}`);
  }
  if (!encoding.flexible) return;
  out.unsignedVarint(tagged.length);
  for (const { tag, data } of tagged.sort((a, b) => a.tag - b.tag))
    out.unsignedVarint(tag).unsignedVarint(data.length).raw(data);
}

/** Appends a message. A value that its field cannot hold, or that this version would lose, is a `RangeError`. */
export function writeMessage<Decoded>(
  out: ByteWriter,
  schema: MessageSchema<Decoded>,
  version: number,
  value: Writable<NoInfer<Decoded>>,
): ByteWriter {
  if (!inVersions(schema.versions, version)) throw new RangeError(`this message has no version ${version}`);
  writeStruct(out, schema.fields, value as Struct, { version, flexible: inVersions(schema.flexible, version) });
  return out;
}
