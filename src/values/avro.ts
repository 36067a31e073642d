// Decodes one Avro datum by its writer's schema. The schema becomes closures: the libraries for this generate code, which
// the page forbids.

import { encodeBase64 } from "../base/bytes.js";
import { decodeStrictly } from "../base/utf8.js";
import { type Annotated, logicalBytes, logicalInteger } from "./avro-logical.js";
import { AvroReader } from "./avro-reader.js";
import { exactInteger, type PayloadDecoder, requireDepth, Undecodable, type WholeSchema } from "./schemas.js";

/** Values such as null take no bytes, so a few bytes could otherwise stand for any number of them. */
const VALUES_PER_BYTE = 8;
const FREE_VALUES = 100_000;

class Datum extends AvroReader {
  private valuesLeft = FREE_VALUES + VALUES_PER_BYTE * this.leftBytes;

  count(values: number, depth: number): void {
    requireDepth(depth);
    this.valuesLeft -= values;
    if (this.valuesLeft < 0) throw new Undecodable("it declares far more values than it has bytes");
  }

  text(): string {
    const text = decodeStrictly(this.bytes());
    if (text === null) throw new Undecodable(`the string before byte ${this.position} is not UTF-8`);
    return text;
  }

  /** The items of an array or a map come in blocks. A negative count is followed by the block's size. */
  eachItem(depth: number, read: () => void): void {
    for (let count = this.int(); count !== 0; count = this.int()) {
      if (count < 0) this.long();
      this.count(Math.abs(count), depth);
      for (let left = Math.abs(count); left > 0; left--) read();
    }
  }

  choice<T>(options: readonly T[], what: string): T {
    const index = this.int();
    if (!(index in options)) throw new Undecodable(`${what} has no choice ${index}`);
    return options[index] as T;
  }
}

type Read = (datum: Datum, depth: number) => unknown;

interface Declaration extends Annotated {
  type?: unknown;
  name?: unknown;
  namespace?: unknown;
  fields?: { name: string; type: unknown }[];
  symbols?: string[];
  items?: unknown;
  values?: unknown;
  size?: number;
}

const finite = (value: number): number | string => (Number.isFinite(value) ? value : String(value));
const bytesOf = (type: Annotated, bytes: Uint8Array): unknown => logicalBytes(type, bytes) ?? encodeBase64(bytes);
const integerOf = (type: Annotated, value: bigint): unknown =>
  (type.logicalType === undefined ? null : logicalInteger(type, value)) ?? exactInteger(value);

function primitive(name: unknown, type: Annotated): Read | undefined {
  switch (name) {
    case "null":
      return () => null;
    case "boolean":
      return (datum) => {
        const byte = datum.byte();
        if (byte > 1) throw new Undecodable(`the boolean before byte ${datum.position} is ${byte}`);
        return byte === 1;
      };
    case "int":
      return (datum) => (type.logicalType === undefined ? datum.int() : integerOf(type, BigInt(datum.int())));
    case "long":
      return (datum) => integerOf(type, datum.long());
    case "float":
    case "double":
      return (datum) => finite(datum[name]());
    case "bytes":
      return (datum) => bytesOf(type, datum.bytes());
    case "string":
      return (datum) => datum.text();
    default:
      return undefined;
  }
}

class Compiler {
  private readonly named = new Map<string, Read>();

  constructor(private readonly imports: Set<string>) {}

  private define({ name, namespace }: Declaration, enclosing: string, make: (namespace: string) => Read): Read {
    const own = String(name);
    const fullName = own.includes(".") ? own : [namespace ?? enclosing, own].filter(Boolean).join(".");
    // A record may name itself.
    let read: Read | undefined;
    this.named.set(fullName, (datum, depth) => read?.(datum, depth));
    read = make(fullName.slice(0, Math.max(fullName.lastIndexOf("."), 0)));
    return read;
  }

  private record({ fields = [] }: Declaration, namespace: string, nesting: number): Read {
    const reads = fields.map(({ name, type }) => [name, this.compile(type, namespace, nesting)] as const);
    return (datum, depth) => {
      datum.count(reads.length, depth);
      return Object.fromEntries(reads.map(([name, read]) => [name, read(datum, depth + 1)]));
    };
  }

  private collection({ type, items, values }: Declaration, namespace: string, nesting: number): Read {
    const read = this.compile(type === "map" ? values : items, namespace, nesting);
    return (datum, depth) => {
      const found: unknown[] = [];
      datum.eachItem(depth, () =>
        found.push(type === "map" ? [datum.text(), read(datum, depth + 1)] : read(datum, depth + 1)),
      );
      return type === "map" ? Object.fromEntries(found as [string, unknown][]) : found;
    };
  }

  compile(schema: unknown, namespace: string, outer: number): Read {
    const nesting = outer + 1;
    // A level of the data takes up to three of the schema: a union, an array and a record.
    requireDepth(nesting / 3);
    if (Array.isArray(schema)) {
      const branches = schema.map((branch) => this.compile(branch, namespace, nesting));
      return (datum, depth) => datum.choice(branches, "a union")(datum, depth);
    }
    const declared: Declaration = typeof schema === "object" && schema !== null ? schema : { type: schema };
    const { type, symbols = [], size = -1 } = declared;
    if (type === "record" || type === "error")
      return this.define(declared, namespace, (own) => this.record(declared, own, nesting));
    if (type === "enum")
      return this.define(declared, namespace, () => (datum) => datum.choice(symbols, `the enum ${declared.name}`));
    if (type === "fixed") return this.define(declared, namespace, () => (datum) => bytesOf(declared, datum.take(size)));
    if (type === "array" || type === "map") return this.collection(declared, namespace, nesting);
    if (typeof type === "object" && type !== null) return this.compile(type, namespace, nesting);
    const read = primitive(type, declared) ?? this.find(namespace, String(type));
    if (read === undefined) throw new Undecodable(`it uses the type ${type}, which nothing defines`);
    return read;
  }

  /** Imports are compiled when a type is missed, so that they may come in any order. */
  private find(namespace: string, name: string): Read | undefined {
    const known = (): Read | undefined => this.named.get(`${namespace}.${name}`) ?? this.named.get(name);
    const definer = new RegExp(`"name"\\s*:\\s*"([\\w.]*\\.)?${name.replace(/^.*\.|\W/g, "")}"`);
    for (const text of this.imports)
      if (known() === undefined && definer.test(text) && this.imports.delete(text))
        this.compile(JSON.parse(text), "", 0);
    return known();
  }
}

export function avroDecoder({ schema, imports }: WholeSchema): PayloadDecoder {
  const compiler = new Compiler(new Set(Array.from(imports.values(), ({ text }) => text)));
  const read = compiler.compile(JSON.parse(schema.text), "", 0);
  // Confluent's serializers write a value of the schema "bytes" as it is, with no length.
  const isRaw = /^\s*(\{\s*"type"\s*:\s*)?"bytes"\s*\}?\s*$/.test(schema.text);
  return (payload) => {
    if (isRaw) return { value: encodeBase64(payload) };
    const datum = new Datum(payload);
    const value = read(datum, 0);
    if (datum.leftBytes > 0) throw new Undecodable(`${datum.leftBytes} bytes follow its last field`);
    return { value };
  };
}
