import { encodeBase64, viewOf } from "../../base/bytes.js";
import { decodeLossily } from "../../base/utf8.js";
import { readUnsignedVarint } from "../../base/varint.js";
import {
  defaultOf,
  FIXED_BYTES,
  type Field,
  type FieldType,
  inVersions,
  type MessageEncoding,
  type MessageSchema,
  type Struct,
  UNKNOWN_TAGS,
  type Value,
} from "./schema.js";

/** The bytes are not this message at this version. */
export class MalformedMessage extends Error {
  constructor(
    readonly position: number,
    reason: string,
  ) {
    super(reason);
  }
}

/** The result of `read`, or null if the message is malformed. */
export function unlessMalformed<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof MalformedMessage) return null;
    throw error;
  }
}

const GETTERS = {
  bool: "getInt8",
  int8: "getInt8",
  int16: "getInt16",
  uint16: "getUint16",
  int32: "getInt32",
  uint32: "getUint32",
  int64: "getBigInt64",
  float64: "getFloat64",
} as const;

function uuidText(bytes: Uint8Array): string {
  return encodeBase64(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** Reads messages one after another. Bytes and records come out as views, untouched by the message's encoding. */
export class MessageReader {
  private readonly view: DataView;

  constructor(
    private readonly bytes: Uint8Array,
    public position = 0,
    private end = bytes.length,
  ) {
    this.view = viewOf(bytes);
  }

  get leftBytes(): number {
    return this.end - this.position;
  }

  read<Decoded>(schema: MessageSchema<Decoded>, version: number): Decoded {
    return this.struct(schema.fields, { version, flexible: inVersions(schema.flexible, version) }) as Decoded;
  }

  unsignedVarint(what: string): number {
    const read = readUnsignedVarint(this.bytes, this.position);
    if (read === null || read.end > this.end)
      throw new MalformedMessage(this.position, `${what} is not a valid varint`);
    this.position = read.end;
    return read.value;
  }

  /** Steps over `sizeBytes`, and returns where they start. */
  private take(sizeBytes: number, what: string): number {
    if (sizeBytes > this.leftBytes)
      throw new MalformedMessage(this.position, `${what} needs ${sizeBytes} bytes, and ${this.leftBytes} are left`);
    this.position += sizeBytes;
    return this.position - sizeBytes;
  }

  private slice(sizeBytes: number, what: string): Uint8Array {
    return this.bytes.subarray(this.take(sizeBytes, what), this.position);
  }

  private struct(fields: readonly Field[], encoding: MessageEncoding): Struct {
    const struct: Record<string, Value> = {};
    for (const field of fields) {
      const isHere = field.tag === undefined && inVersions(field.versions, encoding.version);
      struct[field.name] = isHere ? this.field(field, encoding) : defaultOf(field);
    }
    if (!encoding.flexible) return struct;

    const unknown: Struct[] = [];
    for (let count = this.unsignedVarint("a count of tags"); count > 0; count--) {
      const tag = this.unsignedVarint("a tag");
      const data = this.slice(this.unsignedVarint(`the size of tag ${tag}`), `tag ${tag}`);
      const field = fields.find((known) => known.tag === tag && inVersions(known.versions, encoding.version));
      if (field === undefined) unknown.push({ tag, data });
      else
        struct[field.name] = new MessageReader(this.bytes, this.position - data.length, this.position).field(
          field,
          encoding,
        );
    }
    if (unknown.length > 0) struct[UNKNOWN_TAGS] = unknown;
    return struct;
  }

  private field(field: Field, { version, flexible }: MessageEncoding): Value {
    const { name, type, nullable } = field;
    if (nullable && typeof type !== "string" && "struct" in type) {
      const isNull =
        field.tag === undefined ? this.view.getInt8(this.take(1, name)) < 0 : this.unsignedVarint(name) === 0;
      if (isNull) return null;
    }
    const value = this.value(type, name, {
      version,
      flexible: field.flexible === undefined ? flexible : inVersions(field.flexible, version),
    });
    if (value === null && !nullable) throw new MalformedMessage(this.position, `${name} is null`);
    return value;
  }

  /** Negative for null. */
  private length(type: FieldType, name: string, flexible: boolean): number {
    if (flexible) return this.unsignedVarint(`the length of ${name}`) - 1;
    return type === "string" ? this.view.getInt16(this.take(2, name)) : this.view.getInt32(this.take(4, name));
  }

  private value(type: FieldType, name: string, encoding: MessageEncoding): Value {
    if (typeof type !== "string" && "struct" in type) return this.struct(type.struct, encoding);
    if (typeof type === "string" && type !== "string" && type !== "bytes" && type !== "records")
      return this.fixed(type, name);
    const length = this.length(type, name, encoding.flexible);
    if (length < 0) return null;
    if (typeof type === "string")
      return type === "string" ? decodeLossily(this.slice(length, name)) : this.slice(length, name);
    if (length > this.leftBytes)
      throw new MalformedMessage(this.position, `${name} has ${length} entries, and ${this.leftBytes} bytes are left`);
    const items: Value[] = [];
    while (items.length < length) items.push(this.value(type.array, name, encoding));
    return items;
  }

  private fixed(type: keyof typeof FIXED_BYTES, name: string): Value {
    if (type === "uuid") return uuidText(this.slice(FIXED_BYTES.uuid, name));
    const value = this.view[GETTERS[type]](this.take(FIXED_BYTES[type], name));
    return type === "bool" ? value !== 0 : value;
  }
}
