// Decodes the keys and values that Schema Registry's serializers have written.

import { messageOf, UsageError } from "../base/errors.js";
import type { Batch } from "../format/batch/batch.js";
import type { LogRecord } from "../format/batch/records.js";
import type { DecodedFields, SchemaUsed, ShownRecord } from "../format/messages/plain.js";
import { formatSize } from "../text/units.js";
import { avroDecoder } from "./avro.js";
import { Catalog } from "./catalog.js";
import { type Field, type Framed, framingOf, messageIndexesOf } from "./framing.js";
import { decodeJson } from "./json.js";
import { protobufDecoder } from "./protobuf.js";
import { Registry } from "./registry.js";
import { keyText, type PayloadDecoder, type Schema, Undecodable, type WholeSchema } from "./schemas.js";

/** A schema from a file. Its name's ending gives its format: `.avsc`, `.proto` or `.json`. */
export interface SchemaFile {
  name: string;
  text: string;
  /** The id that records give it. */
  id?: number | undefined;
}

export interface SchemaSources {
  /** The first, unless it has an id, is that of every value whose own is unknown. The later ones are its imports too. */
  files?: readonly SchemaFile[] | undefined;
  registryUrl?: string | undefined;
  signal?: AbortSignal | undefined;
}

const MAX_PAYLOAD_BYTES = 16 * 1024 * 1024;
const MAX_SCHEMA_LENGTH = 4 * 1024 * 1024;
const FIELDS: readonly Field[] = ["key", "value"];

interface Compiled {
  schema: Schema;
  decode: PayloadDecoder;
}

function compile(whole: WholeSchema): Compiled {
  const { schema, imports } = whole;
  if ([schema, ...imports.values()].some(({ text }) => text.length > MAX_SCHEMA_LENGTH))
    throw new Undecodable(`it is over ${formatSize(MAX_SCHEMA_LENGTH)}`);
  return {
    schema,
    decode: schema.format === "JSON" ? decodeJson : (schema.format === "AVRO" ? avroDecoder : protobufDecoder)(whole),
  };
}

function schemaOfFile({ name, text, id }: SchemaFile): Schema {
  const ending = name.slice(name.lastIndexOf(".")).toLowerCase();
  // Avro schemas are often saved as .json too, and only JSON Schema has these words.
  const isJsonSchema =
    /"\$schema"|"properties"\s*:|"type"\s*:\s*"object"/.test(text) && !/"fields"\s*:\s*\[/.test(text);
  if (![".avsc", ".proto", ".json"].includes(ending))
    throw new UsageError(`The schema ${name} must end in .avsc, .proto or .json.`);
  const format = ending === ".proto" ? "PROTOBUF" : ending === ".json" && isJsonSchema ? "JSON" : "AVRO";
  return { format, text, references: [], id: id ?? null, guid: null };
}

/** A file's imports are the other files of its format. */
function compileFiles(files: readonly SchemaFile[]): Compiled[] {
  const schemas = files.map((file) => [file.name.replaceAll("\\", "/"), schemaOfFile(file)] as const);
  return schemas.map(([name, schema], at) => {
    const others = schemas.filter(([, other], its) => other.format === schema.format && its !== at);
    try {
      return compile({ schema, imports: new Map(others) });
    } catch (error) {
      throw new UsageError(`The schema ${name} cannot be used: ${messageOf(error)}`);
    }
  });
}

type Decoded = [value: unknown, schema: SchemaUsed];

function decodeAs(
  { schema: { format, id, guid }, decode }: Compiled,
  bytes: Uint8Array,
  framed: Framed | null,
): Decoded {
  const { indexes, payload } =
    framed && format === "PROTOBUF" ? messageIndexesOf(framed) : { indexes: [0], payload: framed?.body ?? bytes };
  const { value, message } = decode(payload, indexes);
  return [value, { format, id, guid, ...framed?.key, ...(message !== undefined && { message }) }];
}

/** A bare Avro value can start like a prefix. */
function decodeEitherWay(compiled: Compiled, bytes: Uint8Array, framed: Framed | null): Decoded {
  const attempt = (framing: Framed | null): Decoded | Undecodable => {
    try {
      return decodeAs(compiled, bytes, framing);
    } catch (error) {
      if (error instanceof Undecodable) return error;
      throw error;
    }
  };
  const [prefixed, bare] = [attempt(framed), attempt(null)];
  if (bare instanceof Undecodable) return decodeAs(compiled, bytes, framed);
  if (prefixed instanceof Undecodable) return bare;
  throw new Undecodable("it can be read both with a prefix and without. If it has one, give --schema ID=FILE");
}

export class SchemaDecoder {
  readonly catalog = new Catalog();
  /** How many records have a field that names a schema and does not decode, and why the first does not. */
  readonly failures = { count: 0, first: "" };
  private readonly compiled = new Map<string, Compiled | Undecodable>();
  private readonly registry: Registry | null;
  private readonly fallback: Compiled | undefined;

  constructor({ files = [], registryUrl, signal }: SchemaSources = {}) {
    this.registry = registryUrl === undefined ? null : new Registry(registryUrl, this.catalog, signal);
    const compiled = compileFiles(files);
    for (const own of compiled) if (own.schema.id !== null) this.compiled.set(keyText({ id: own.schema.id }), own);
    this.fallback = compiled[0]?.schema.id === null ? compiled[0] : undefined;
  }

  get hasSources(): boolean {
    return !this.catalog.isEmpty || this.registry !== null || this.compiled.size > 0 || this.fallback !== undefined;
  }

  /** Fetches the schemas of a batch's records, if there is a registry. Call it before `decode`. */
  readonly prepare = async (batch: Batch): Promise<void> => {
    for (const record of this.registry === null || batch.control ? [] : batch.records()) await this.fetchFor(record);
  };

  async fetchFor(record: LogRecord): Promise<void> {
    for (const field of FIELDS) {
      const key = framingOf(record, field)?.key;
      if (key !== undefined && !this.compiled.has(keyText(key))) await this.registry?.load(key);
    }
  }

  private find({ key }: Framed): Compiled | undefined {
    const name = keyText(key);
    let known = this.compiled.get(name);
    try {
      const whole = known === undefined ? this.catalog.whole(key) : null;
      known ??= whole === null ? undefined : compile(whole);
    } catch (error) {
      known = new Undecodable(`its schema, with the ${name}, cannot be used: ${messageOf(error)}`);
    }
    if (known !== undefined) this.compiled.set(name, known);
    if (known instanceof Undecodable) throw known;
    return known;
  }

  private decodeField(record: LogRecord, field: Field): [unknown, SchemaUsed] | null {
    const [bytes, framed] = [record[field], framingOf(record, field)];
    const named = framed && this.find(framed);
    const compiled = named ?? (field === "value" ? this.fallback : undefined);
    if (bytes === null || (framed === null && compiled === undefined)) return null;
    if (compiled === undefined)
      throw new Undecodable(this.registry?.failure ?? `no schema has the ${keyText((framed as Framed).key)}`);
    if (bytes.length > MAX_PAYLOAD_BYTES) throw new Undecodable(`it is over ${formatSize(MAX_PAYLOAD_BYTES)}`);
    const mayBeBare = named === undefined && framed?.body !== bytes;
    return mayBeBare ? decodeEitherWay(compiled, bytes, framed) : decodeAs(compiled, bytes, framed);
  }

  /** Undefined for a record that names no schema. */
  readonly decode = (record: LogRecord): ShownRecord | undefined => {
    const [decoded, problems]: [DecodedFields, string[]] = [{}, []];
    for (const field of FIELDS) {
      try {
        const found = this.decodeField(record, field);
        if (found !== null) [decoded[field], decoded[`${field}Schema`]] = found;
      } catch (error) {
        if (!(error instanceof Undecodable)) throw error;
        problems.push(`The ${field} does not decode: ${error.message.replace(/\.$/, "")}.`);
      }
    }
    if (problems.length > 0) {
      decoded.problem = problems.join(" ");
      if (this.failures.count++ === 0) this.failures.first = `At offset ${record.offset}: ${decoded.problem}`;
    }
    return Object.keys(decoded).length === 0 ? undefined : { decoded, fault: null, hasSecret: false };
  };
}
