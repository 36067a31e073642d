// Kafka's versioned messages, in the form that the reader and the writer walk. declare.ts builds it.

export const FIXED_BYTES = {
  bool: 1,
  int8: 1,
  int16: 2,
  uint16: 2,
  int32: 4,
  uint32: 4,
  int64: 8,
  float64: 8,
  uuid: 16,
};

export type Primitive = keyof typeof FIXED_BYTES | "string" | "bytes" | "records";
export type FieldType = Primitive | { array: FieldType } | { struct: readonly Field[] };

/** As Kafka's schemas write them: `3`, `3+`, `0-12` or `none`. */
export type Versions = `${number}` | `${number}+` | `${number}-${number}` | "none";

export interface Field {
  name: string;
  type: FieldType;
  versions: Versions;
  nullable?: boolean;
  /** Its number in the struct's tag section, if it is kept there. */
  tag?: number;
  /** What an absent field reads as, where that is not zero or empty. */
  default?: Value;
  /** Overrides the message's flexible versions for this field's length. */
  flexible?: Versions;
}

export interface MessageSchema<Decoded = Struct> {
  versions: Versions;
  flexible: Versions;
  fields: readonly Field[];
  /** Never set. It carries the type of what the reader returns. */
  decoded?: Decoded;
}

/** A uuid is its usual text form, unpadded URL-safe base64. */
export type Value = boolean | number | bigint | string | Uint8Array | null | readonly Value[] | Struct;

export interface Struct {
  readonly [name: string]: Value;
}

export function versionBounds(versions: Versions): { lowest: number; highest: number } {
  if (versions === "none") return { lowest: 0, highest: -1 };
  const lowest = Number.parseInt(versions, 10);
  return { lowest, highest: versions.endsWith("+") ? 0x7fff : Number(versions.slice(versions.indexOf("-") + 1)) };
}

export function inVersions(versions: Versions | undefined, version: number): boolean {
  if (versions === undefined || versions === "none") return false;
  if (versions === "0+") return version >= 0;
  const { lowest, highest } = versionBounds(versions);
  return version >= lowest && version <= highest;
}

/** The struct field that keeps unknown tags, as `{ tag, data }`. */
export const UNKNOWN_TAGS = "_unknownTags";

export const ZERO_UUID = "AAAAAAAAAAAAAAAAAAAAAA";

/** The other types are numbers, and default to 0. */
const EMPTY: Readonly<Partial<Record<Primitive, Value>>> = {
  bool: false,
  int64: 0n,
  string: "",
  bytes: /* @__PURE__ */ new Uint8Array(0),
  records: null,
  uuid: ZERO_UUID,
};

/** What an absent field reads as. */
export function defaultOf({ type, default: stated }: Field): Value {
  if (stated !== undefined) return stated;
  if (typeof type === "string") return type in EMPTY ? (EMPTY[type] as Value) : 0;
  return "array" in type ? [] : Object.fromEntries(type.struct.map((inner) => [inner.name, defaultOf(inner)]));
}

export interface MessageEncoding {
  version: number;
  flexible: boolean;
}
