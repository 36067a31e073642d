// How a message is declared. One declaration gives its TypeScript type, and the schema that reads and writes it:
//
//   { name: "string", replicas: ["int32"], rack: { type: "string", nullable: true }, voters: [{ id: "int32" }] }

import type { Field, FieldType, MessageSchema, Primitive, Versions } from "./schema.js";

/** Fields by name, in the order in which they are stored. */
export interface Fields {
  readonly [name: string]: TypeDeclaration | FieldDeclaration;
}

/** A list is declared by its one element. */
type TypeDeclaration = Primitive | readonly [Primitive | Fields];

/** A struct, or a field with options. By default it is in every version. */
interface FieldDeclaration extends Partial<Omit<Field, "name" | "type">> {
  type: TypeDeclaration | Fields;
}

export interface Message {
  versions: Versions;
  flexible: Versions;
  fields: Fields;
}

/** The records of an internal topic, by name. */
export interface RecordTable {
  readonly [name: string]: {
    id: number;
    /** Absent for topics that do not use the key. Their values start with the record type. */
    key?: Fields;
    value: Fields;
    /** By default there is only version 0, and it is flexible. */
    versions?: Versions;
    flexible?: Versions;
  };
}

type Primitives = Record<"int8" | "int16" | "uint16" | "int32" | "uint32" | "float64", number> & {
  bool: boolean;
  int64: bigint;
  string: string;
  uuid: string;
  bytes: Uint8Array;
  records: Uint8Array;
};

type ValueOf<Type> = Type extends Primitive
  ? Primitives[Type]
  : Type extends readonly [infer Element]
    ? ValueOf<Element>[]
    : Decoded<Type>;

/** The type of a struct with these fields. A field that is missing from the stored version has its default. */
export type Decoded<Declared> = {
  -readonly [Name in keyof Declared]: Declared[Name] extends { type: infer Type }
    ? ValueOf<Type> | (Declared[Name] extends { nullable: true } ? null : never)
    : ValueOf<Declared[Name]>;
};

const isList = (type: unknown): type is readonly [Primitive | Fields] => Array.isArray(type);

function fieldType(type: TypeDeclaration | Fields): FieldType {
  if (typeof type === "string") return type;
  return isList(type) ? { array: fieldType(type[0]) } : { struct: fieldList(type) };
}

function fieldList(fields: Fields): Field[] {
  return Object.entries(fields).map(([name, declared]) => {
    const { type, ...options } = typeof declared === "string" || isList(declared) ? { type: declared } : declared;
    return { name, versions: "0+", ...options, type: fieldType(type) };
  });
}

const schemas = /* @__PURE__ */ new WeakMap<Message, MessageSchema<unknown>>();

export function schemaOf<Declared extends Message>(message: Declared): MessageSchema<Decoded<Declared["fields"]>> {
  if (!schemas.has(message)) schemas.set(message, { ...message, fields: fieldList(message.fields) });
  return schemas.get(message) as MessageSchema<Decoded<Declared["fields"]>>;
}
