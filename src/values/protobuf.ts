// Decodes a Protobuf message to its JSON mapping, with the field names of the `.proto` text.

import { create, createFileRegistry, fromBinary, ScalarType, toJson } from "@bufbuild/protobuf";
import {
  isReflectList,
  isReflectMap,
  isReflectMessage,
  type ReflectMessage,
  reflect,
} from "@bufbuild/protobuf/reflect";
import {
  FileDescriptorSetSchema,
  file_google_protobuf_any,
  file_google_protobuf_duration,
  file_google_protobuf_empty,
  file_google_protobuf_field_mask,
  file_google_protobuf_struct,
  file_google_protobuf_timestamp,
  file_google_protobuf_wrappers,
  FieldDescriptorProto_Type as Kind,
} from "@bufbuild/protobuf/wkt";
import type { Namespace } from "protobufjs";
import { messageOf } from "../base/errors.js";
import { fullNameOf, type KnownTypes, messagesIn, type ParsedFile, parseProto } from "./protobuf-files.js";
import { MAX_DEPTH, type PayloadDecoder, type Schema, Undecodable, type WholeSchema } from "./schemas.js";

const WELL_KNOWN = [
  file_google_protobuf_any,
  file_google_protobuf_duration,
  file_google_protobuf_empty,
  file_google_protobuf_field_mask,
  file_google_protobuf_struct,
  file_google_protobuf_timestamp,
  file_google_protobuf_wrappers,
];

/** A registry has these built in, so no reference names them. Kafka Connect's converter uses the first three. */
const BUILT_IN: Readonly<Record<string, [packageName: string, message: string]>> = {
  "confluent/type/decimal.proto": [
    "confluent.type",
    "Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }",
  ],
  "google/type/date.proto": ["google.type", "Date { int32 year = 1; int32 month = 2; int32 day = 3; }"],
  "google/type/timeofday.proto": [
    "google.type",
    "TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }",
  ],
  "google/type/money.proto": ["google.type", "Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }"],
  "google/type/latlng.proto": ["google.type", "LatLng { double latitude = 1; double longitude = 2; }"],
};

/** Of files that were given by their paths, the one that ends with most of an import's. */
function fileFor(path: string, imports: WholeSchema["imports"]): Schema | undefined {
  const endings = path.split("/").map((_, at, parts) => `/${parts.slice(at).join("/")}`);
  return endings.flatMap((ending) => [...imports].filter(([name]) => `/${name}`.endsWith(ending)))[0]?.[1];
}

/** The shortest decimal that stands for a 32-bit float, which is what was written: 19.99, not 19.989999771118164. */
function shortestFloat(value: number): number {
  for (let digits = 1; digits < 9 && value !== 0; digits++)
    if (Math.fround(Number(value.toPrecision(digits))) === value) return Number(value.toPrecision(digits));
  return value && Number(value.toPrecision(9));
}

function shortenFloats(message: ReflectMessage): void {
  for (const field of message.fields.filter((own) => message.isSet(own))) {
    const short = (value: unknown): unknown => {
      if (isReflectMessage(value)) shortenFloats(value);
      return field.scalar === ScalarType.FLOAT ? shortestFloat(value as number) : value;
    };
    const value: unknown = message.get(field);
    if (isReflectList(value)) for (const [at, item] of value.entries()) value.set(at, short(item));
    else if (isReflectMap(value)) for (const [key, item] of value.entries()) value.set(key, short(item));
    else message.set(field, short(value));
  }
}

/** Each file after those that it imports. An import that nothing supplies matters only if one of its types is used. */
function filesOf({ schema, imports }: WholeSchema): Map<string, ParsedFile> {
  const [files, seen] = [new Map<string, ParsedFile>(), new Set(WELL_KNOWN.map(({ proto }) => proto.name))];
  const add = (name: string, text: string | undefined): void => {
    if (text === undefined || seen.size === seen.add(name).size) return;
    const file = parseProto(text);
    for (const path of file.imports) {
      const [packageName, message] = Object.hasOwn(BUILT_IN, path) ? (BUILT_IN[path] ?? []) : [];
      const given = imports.get(path) ?? fileFor(path, imports);
      add(path, given?.text ?? (message && `syntax = "proto3"; package ${packageName}; message ${message}`));
    }
    files.set(name, file);
  };
  add("", schema.text);
  return files;
}

export function protobufDecoder(whole: WholeSchema): PayloadDecoder {
  const known: KnownTypes = new Map();
  for (const { messages, enums } of WELL_KNOWN)
    for (const { typeName, kind } of [...messages, ...enums])
      known.set(typeName, kind === "enum" ? Kind.ENUM : Kind.MESSAGE);
  const files = filesOf(whole);
  const described = Array.from(files, ([name, file]) => file.describe(name, known));
  const registry = createFileRegistry(
    create(FileDescriptorSetSchema, { file: [...WELL_KNOWN.map(({ proto }) => proto), ...described] }),
  );
  const top = (files.get("") as ParsedFile).scope;
  return (payload, indexes) => {
    const scope = indexes.reduce<Namespace | undefined>((outer, index) => outer && messagesIn(outer)[index], top);
    const type = scope && registry.getMessage(fullNameOf(scope));
    if (type === undefined) throw new Undecodable(`the schema has no message at the indexes ${indexes.join()}`);
    try {
      const message = fromBinary(type, payload, { recursionLimit: MAX_DEPTH });
      shortenFloats(reflect(type, message, false));
      return { value: toJson(type, message, { useProtoFieldName: true, registry }), message: type.typeName };
    } catch (error) {
      throw new Undecodable(messageOf(error));
    }
  };
}
