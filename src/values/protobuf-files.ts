// Turns `.proto` text into the descriptors that the decoder takes. protobufjs only parses here: its own resolving and
// decoding generate code, which the page forbids.

import type { MessageInitShape } from "@bufbuild/protobuf";
import {
  type DescriptorProtoSchema,
  type FieldDescriptorProtoSchema,
  type FileDescriptorProtoSchema,
  FieldDescriptorProto_Type as Kind,
  FieldDescriptorProto_Label as Label,
} from "@bufbuild/protobuf/wkt";
import protobuf, { type Field, type Namespace, type ReflectionObject, type Type } from "protobufjs";
import { requireDepth, Undecodable } from "./schemas.js";

type FileProto = MessageInitShape<typeof FileDescriptorProtoSchema>;
type MessageProto = MessageInitShape<typeof DescriptorProtoSchema>;
type FieldProto = MessageInitShape<typeof FieldDescriptorProtoSchema>;

/** The kind of each type that is defined so far, by its full name. */
export type KnownTypes = Map<string, Kind.MESSAGE | Kind.ENUM>;

const SCALARS =
  "double float int64 uint64 int32 fixed64 fixed32 bool string - - bytes uint32 - sfixed32 sfixed64 sint32 sint64".split(
    " ",
  );

const isMessage = (object: ReflectionObject): object is Type => object instanceof protobuf.Type;
export const messagesIn = (scope: Namespace): Type[] => scope.nestedArray.filter(isMessage);
export const fullNameOf = ({ fullName }: ReflectionObject): string => fullName.slice(1);

function declare(scope: Namespace, known: KnownTypes, depth: number): void {
  requireDepth(depth);
  for (const object of scope.nestedArray) {
    if (object instanceof protobuf.Enum) known.set(fullNameOf(object), Kind.ENUM);
    if (!isMessage(object)) continue;
    known.set(fullNameOf(object), Kind.MESSAGE);
    declare(object, known, depth + 1);
  }
}

/** A name is looked up in the message that uses it, and then in each scope around that. */
function typeOf(name: string, scope: string, known: KnownTypes): Pick<FieldProto, "type" | "typeName"> {
  if (SCALARS.includes(name)) return { type: SCALARS.indexOf(name) + 1 };
  const parts = name.startsWith(".") ? [] : scope.split(".");
  for (let length = parts.length; length >= 0; length--) {
    const fullName = [...parts.slice(0, length), name.replace(/^\./, "")].join(".");
    const type = known.get(fullName);
    if (type !== undefined) return { type, typeName: `.${fullName}` };
  }
  throw new Undecodable(`it uses the type ${name}, which nothing defines`);
}

function enumsIn(scope: Namespace): NonNullable<FileProto["enumType"]> {
  return scope.nestedArray.flatMap((object) =>
    object instanceof protobuf.Enum
      ? { name: object.name, value: Object.entries(object.values).map(([name, number]) => ({ name, number })) }
      : [],
  );
}

function messageOf(type: Type, isProto3: boolean, known: KnownTypes): MessageProto {
  const scope = fullNameOf(type);
  const entries: MessageProto[] = [];
  const fieldOf = (field: Field & { rule?: string }): FieldProto => {
    const { name, id: number, partOf, options } = field;
    const own = typeOf(field.type, scope, known);
    if (field instanceof protobuf.MapField) {
      const key = {
        name: "key",
        number: 1,
        label: Label.OPTIONAL,
        ...typeOf(field.keyType, scope, known),
      };
      // A name that no written message is likely to have.
      const entry = `Entry__of__${name}`;
      entries.push({
        name: entry,
        options: { mapEntry: true },
        field: [key, { name: "value", number: 2, label: Label.OPTIONAL, ...own }],
      });
      return {
        name,
        jsonName: name,
        number,
        label: Label.REPEATED,
        type: Kind.MESSAGE,
        typeName: `.${scope}.${entry}`,
      };
    }
    const isGroup = type.nestedArray.some(
      (nested) => nested.name === field.type && "group" in nested && nested.group === true,
    );
    return {
      name,
      jsonName: name,
      number,
      ...own,
      ...(isGroup && { type: Kind.GROUP }),
      // A missing required field is left out, like any other.
      label: field.repeated ? Label.REPEATED : Label.OPTIONAL,
      ...(partOf && {
        oneofIndex: type.oneofsArray.indexOf(partOf),
        proto3Optional: isProto3 && options?.proto3_optional === true,
      }),
    };
  };
  const field = type.fieldsArray.filter(({ declaringField }) => !declaringField).map(fieldOf);
  return {
    name: type.name,
    field,
    oneofDecl: type.oneofsArray.map(({ name }) => ({ name })),
    nestedType: [...messagesIn(type).map((nested) => messageOf(nested, isProto3, known)), ...entries],
    enumType: enumsIn(type),
    options: { mapEntry: type.options?.map_entry === true },
  };
}

export interface ParsedFile {
  /** What holds its top-level messages. */
  scope: Namespace;
  imports: string[];
  /** Call it once every file that it imports has been described. */
  describe(name: string, known: KnownTypes): FileProto;
}

export function parseProto(text: string): ParsedFile {
  const { root, package: packageName, imports = [], weakImports = [] } = protobuf.parse(text, { keepCase: true });
  const scope = packageName ? root.define(packageName) : root;
  // A file of an edition tracks the presence of its fields, as proto2 does.
  const isProto3 = /\bsyntax\s*=\s*["']proto3["']/.test(text);
  return {
    scope,
    imports: [...imports, ...weakImports],
    describe(name, known) {
      declare(scope, known, 0);
      const messageType = messagesIn(scope).map((type) => messageOf(type, isProto3, known));
      return {
        name,
        package: packageName ?? "",
        syntax: isProto3 ? "proto3" : "proto2",
        messageType,
        enumType: enumsIn(scope),
      };
    },
  };
}
