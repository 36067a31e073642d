// Kafka's versioned messages, described as tables. message-decoder.ts reads any of them.

export type Primitive =
  | "bool"
  | "int8"
  | "int16"
  | "uint16"
  | "int32"
  | "uint32"
  | "int64"
  | "float64"
  | "string"
  | "bytes"
  | "records"
  | "uuid";
export type FieldType = Primitive | { array: FieldType } | { struct: readonly Field[] };

/** As Kafka's schemas write them: `3`, `3+`, `0-12` or `none`. */
export type Versions = `${number}` | `${number}+` | `${number}-${number}` | "none";

export interface Field {
  name: string;
  type: FieldType;
  versions: Versions;
  nullable?: Versions;
  /** Its number in the struct's tag section, if it is kept there. */
  tag?: number;
  /** What an absent field reads as, where that is not zero or empty. */
  default?: Value;
  /** Overrides the message's flexible versions for this field's length. */
  flexible?: Versions;
}

export interface MessageSchema {
  versions: Versions;
  flexible: Versions;
  fields: readonly Field[];
}

/** A uuid is its usual text form, unpadded URL-safe base64. */
export type Value = boolean | number | bigint | string | Uint8Array | null | readonly Value[] | Struct;

export interface Struct {
  readonly [name: string]: Value;
}

export function field(name: string, type: FieldType, versions: Versions = "0+", rest: Partial<Field> = {}): Field {
  return { name, type, versions, ...rest };
}

export function nullable(name: string, type: FieldType): Field {
  return field(name, type, "0+", { nullable: "0+" });
}

export function struct(...fields: readonly Field[]): FieldType {
  return { struct: fields };
}

export function arrayOf(...fields: readonly Field[]): FieldType {
  return { array: { struct: fields } };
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
