// The schemas that are known, by each of the names that a record or another schema can give them.

import { md5 } from "@noble/hashes/legacy.js";
import { ByteWriter } from "../base/byte-writer.js";
import { decodeBase64 } from "../base/bytes.js";
import { hasFields, isText, listOf } from "../base/shape.js";
import { decodeLossily } from "../base/utf8.js";
import type { LogRecord } from "../format/batch/records.js";
import { uuidText } from "./avro-logical.js";
import {
  keyText,
  type Reference,
  requireDepth,
  type Schema,
  type SchemaKey,
  Undecodable,
  type WholeSchema,
} from "./schemas.js";

const FORMATS = ["AVRO", "PROTOBUF", "JSON"] as const;

const isReferences = listOf(hasFields<Reference>({ name: isText, subject: isText, version: Number.isInteger }));

/** A registry does not store it. */
function guidOf(text: string, references: readonly Reference[]): string {
  const [out, encoder] = [new ByteWriter(), new TextEncoder()];
  out.raw(encoder.encode(text));
  for (const { name, subject, version } of references) out.raw(encoder.encode(name + subject)).int32(version);
  return uuidText(md5(out.written()));
}

/** From a value of `_schemas`, or a registry's answer. Null if it is not a schema that can be used. */
export function schemaFrom(json: unknown): Schema | null {
  const {
    schema: text,
    schemaType = "AVRO",
    references,
    id,
    guid,
    md5: digest,
    metadata,
    ruleSet,
  } = (json ?? {}) as Record<string, unknown>;
  const [format, listed] = [FORMATS.find((known) => known === schemaType), references ?? []];
  if (!isText(text) || format === undefined || !isReferences(listed)) return null;
  const stored = isText(guid)
    ? guid
    : isText(digest) && /^[\w+/]{22}==$/.test(digest)
      ? uuidText(decodeBase64(digest))
      : null;
  // Metadata and rules are part of the digest too, in a form that is the registry's own.
  const computed = metadata || ruleSet ? null : guidOf(text, listed as Reference[]);
  return {
    format,
    text,
    references: listed as Reference[],
    id: Number.isInteger(id) ? (id as number) : null,
    guid: stored ?? computed,
  };
}

function jsonIn(bytes: Uint8Array | null): Record<string, unknown> | null {
  try {
    return bytes && (JSON.parse(decodeLossily(bytes)) as Record<string, unknown> | null);
  } catch {
    return null;
  }
}

/** The `:.context:` that a subject starts with. Each context counts its ids by itself. */
const contextOf = (subject: string): string => /^:\.[^:]+:/.exec(subject)?.[0] ?? "";

export const referenceText = ({ subject, version }: Pick<Reference, "subject" | "version">): string =>
  `version ${version} of the subject ${subject}`;

export class Catalog {
  /** By `keyText` or `referenceText`, and then by where it is from. */
  private readonly schemas = new Map<string, Map<string, Schema>>();
  private readonly contexts = new Map<Schema, string>();

  get isEmpty(): boolean {
    return this.schemas.size === 0;
  }

  add(name: string, schema: Schema, origin = ""): void {
    this.schemas.set(name, (this.schemas.get(name) ?? new Map<string, Schema>()).set(origin, schema));
  }

  has(name: string): boolean {
    return this.schemas.has(name);
  }

  /**
   * Takes the next record of `_schemas`. A deletion is passed over, since records may still use the schema.
   * @param origin The same for all replicas of one registry's topic.
   */
  addRecord({ key, value }: LogRecord, origin: string): void {
    const [{ keytype, subject, version } = {}, schema] = [jsonIn(key) ?? undefined, schemaFrom(jsonIn(value))];
    if (keytype !== "SCHEMA" || schema === null || !isText(subject)) return;
    const context = contextOf(subject);
    this.contexts.set(schema, context);
    this.add(referenceText({ subject, version: Number(version) }), schema, origin);
    if (schema.id !== null) this.add(keyText({ id: schema.id }), schema, `${context} ${origin}`);
    if (schema.guid !== null) this.add(keyText({ guid: schema.guid }), schema);
  }

  /** Decoding with another schema could make up values, so where two have the name, neither is used. */
  private only(name: string): Schema | undefined {
    const all = [...(this.schemas.get(name) ?? [])];
    const usual = all.filter(([origin]) => !origin.startsWith(":"));
    const [schema, ...others] = (usual.length > 0 ? usual : all).map(([, found]) => found);
    if (others.some(({ text }) => text !== schema?.text)) throw new Undecodable(`different schemas have the ${name}`);
    return schema;
  }

  /** The references that are not here yet, at any depth that can be seen. */
  missingFrom(key: SchemaKey): Reference[] {
    const missing: Reference[] = [];
    const schema = this.only(keyText(key));
    if (schema !== undefined) this.collect(schema, new Map(), 0, (reference) => void missing.push(reference));
    return missing;
  }

  private collect(
    schema: Schema,
    imports: Map<string, Schema>,
    depth: number,
    onMissing: (reference: Reference) => void,
  ): void {
    requireDepth(depth);
    for (const reference of schema.references) {
      const context = contextOf(reference.subject) === "" ? (this.contexts.get(schema) ?? "") : "";
      const found = this.only(referenceText({ ...reference, subject: context + reference.subject }));
      if (found === undefined) onMissing(reference);
      else if (!imports.has(reference.name)) {
        this.collect(found, imports, depth + 1, onMissing);
        imports.set(reference.name, found);
      }
    }
  }

  /** Null if no schema has that name. */
  whole(key: SchemaKey): WholeSchema | null {
    const [schema, imports] = [this.only(keyText(key)), new Map<string, Schema>()];
    if (schema === undefined) return null;
    // A JSON payload is read without its schema's references.
    if (schema.format !== "JSON")
      this.collect(schema, imports, 0, (reference) => {
        throw new Undecodable(`it refers to ${referenceText(reference)}, which is not here`);
      });
    return { schema, imports };
  }
}
