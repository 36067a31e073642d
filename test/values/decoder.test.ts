import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import { decodeBatches } from "../../src/api/index.js";
import { SchemaDecoder } from "../../src/values/decoder.js";
import { batch, int, join, varint } from "../support/batches.js";
import { seededBytes } from "../support/damage.js";
import { jsonLines, logName, scratch, segscan } from "../support/files.js";

const SAMPLE = "test/fixtures/schemas";
const EXPECTED = jsonLines(readFileSync(`${SAMPLE}/expected.jsonl`, "utf8"));
const batchesOf = (topic) => decodeBatches(readFileSync(`${SAMPLE}/${topic}-0/${logName(0)}`)).batches;
const recordsOf = (topic) => batchesOf(topic).flatMap((own) => own.records());
const recordWith = (value) => decodeBatches(batch({ records: [{ value }] })).batches[0].records()[0];
const plain = (value) =>
  JSON.parse(JSON.stringify(value ?? null, (_, part) => (typeof part === "bigint" ? String(part) : part)));
const decodedBy = (name, text, value) =>
  new SchemaDecoder({ files: [{ name, text }] }).decode(recordWith(value)).decoded;
const avro = (schema, value) => decodedBy("s.avsc", JSON.stringify(schema), value);

it("decodes what the real serializers wrote to what the real deserializers return, with no eval", () => {
  const env = { NODE_OPTIONS: "--disallow-code-generation-from-strings" };
  const { status, stdout, stderr } = segscan(["dump", SAMPLE, "--decode", "--json"], { env });
  const lines = new Map(jsonLines(stdout).map((line) => [`${line.topic} ${line.offset}`, line]));
  const found = EXPECTED.map(({ topic, offset }) => lines.get(`${topic} ${offset}`));
  expect([status, stderr, found.length]).toEqual([0, "", 37]);
  expect(found.map(({ key, decoded }) => [decoded?.key ?? key, decoded?.value ?? null])).toEqual(
    EXPECTED.map(({ key, value }) => [key, value]),
  );
  expect(found[0].value).toHaveProperty("base64");
});

it("searches the decoded text, with the schemas that lie beside a partition", () => {
  const { stdout } = segscan(["find", '"status":"CANCELLED"', `${SAMPLE}/orders-avro-0`, "--decode", "--json"]);
  const cancelled = EXPECTED.filter(({ topic, value }) => topic === "orders-avro" && value?.status === "CANCELLED");
  expect(jsonLines(stdout).map(({ offset }) => offset)).toEqual(cancelled.map(({ offset }) => offset));
});

it("keeps a value that does not decode, says why, and goes on", () => {
  const framed = (id, payload) => ({ value: join(int(1, 0), int(4, id), Buffer.from(payload)) });
  const root = scratch({
    [`t-0/${logName(0)}`]: batch({ records: [framed(7, [0xff]), framed(8, [0xff]), framed(7, varint(21))] }),
    "count.AVSC": '\ufeff"long"\r\n',
  });
  const { status, stdout, stderr } = segscan(["dump", `${root}/t-0`, "--schema", `7=${root}/count.AVSC`, "--json"]);
  const lines = jsonLines(stdout);
  expect([status, lines[0].value, lines[2].decoded.value]).toEqual([0, { base64: "AAAAAAf/" }, 21]);
  expect(lines[1].decoded.problem).toBe("The value does not decode: no schema has the id 8.");
  expect(stderr).toMatch(/2 records were not decoded/);
});

it("gives a value or a reason for every damaged payload", () => {
  const decoder = new SchemaDecoder();
  for (const record of recordsOf("_schemas")) decoder.catalog.addRecord(record, "");
  const values = ["avro", "protobuf", "json"].flatMap((format) =>
    recordsOf(`orders-${format}`).flatMap(({ value }) => (value?.[0] === 0 ? [value] : [])),
  );
  const outcomes = Array.from({ length: 1500 }, (_, seed) => {
    const [value, [at, byte]] = [Buffer.from(values[seed % values.length]), seededBytes(2, seed + 1)];
    value[5 + (at % (value.length - 5))] = byte;
    const { decoded } = decoder.decode(recordWith(value));
    return `${"value" in decoded} ${"problem" in decoded}`;
  });
  expect(new Set(outcomes)).toEqual(new Set(["true false", "false true"]));
});

describe("bounds", () => {
  const list = { type: "record", name: "Node", fields: [{ name: "next", type: ["null", "Node"] }] };
  it.each([
    ["a billion nulls", () => avro({ type: "array", items: "null" }, join(varint(1e9), varint(0)))],
    ["a length past the end", () => avro("string", varint(2 ** 40))],
    ["bytes after the value", () => avro("int", [2, 2])],
    ["deep Avro", () => avro(list, Buffer.alloc(20_000, 2))],
    ["a record that holds itself", () => avro({ ...list, fields: [{ name: "next", type: "Node" }] }, [1])],
    ["deep JSON", () => decodedBy("s.json", '{"type":"object"}', "[".repeat(20_000) + "]".repeat(20_000))],
    [
      "deep Protobuf",
      () => decodedBy("s.proto", 'syntax = "proto3"; message M { int32 a = 1; }', Buffer.alloc(20_000, 0x13)),
    ],
  ])("refuses %s", (_, decode) => {
    expect(decode()).toEqual({ problem: expect.stringMatching(/^The value does not decode: .+\.$/) });
  });

  it("treats __proto__ as any other name", () => {
    const { value } = avro(
      { type: "map", values: "int" },
      join(varint(1), varint(9), "__proto__", varint(5), varint(0)),
    );
    expect(JSON.stringify(value)).toBe('{"__proto__":5}');
  });
});

describe("a registry", () => {
  async function serve(answer) {
    const server = createServer(answer).listen(0, "127.0.0.1");
    onTestFinished(() => server.close());
    await once(server, "listening");
    return `127.0.0.1:${server.address().port}`;
  }

  it("is asked once for each schema and reference, with the URL's login", async () => {
    const schemas = recordsOf("_schemas").flatMap(({ value }) =>
      value === null ? [] : JSON.parse(Buffer.from(value)),
    );
    const asked = [];
    const host = await serve(({ url, headers }, response) => {
      asked.push(url);
      const schema = schemas.find(({ id, subject, version }) =>
        [`/schemas/ids/${id}`, `/subjects/${encodeURIComponent(subject)}/versions/${version}?deleted=true`].includes(
          url,
        ),
      );
      response
        .writeHead(headers.authorization === `Basic ${btoa("me:p@ss+")}` ? (schema ? 200 : 404) : 401)
        .end(JSON.stringify(schema));
    });
    const decoder = new SchemaDecoder({ registryUrl: `http://me:p%40ss+@${host}/` });
    const wanted = EXPECTED.filter(({ framing }) => framing === "prefix");
    for (const { topic } of wanted) for (const own of batchesOf(topic)) await decoder.prepare(own);
    const values = wanted.map(({ topic, offset }) => plain(decoder.decode(recordsOf(topic)[offset]).decoded.value));
    expect(values).toEqual(wanted.map(({ value }) => value));
    expect(asked).toEqual([...new Set(asked)]);
  });

  it("that refuses is the reason, without the password", async () => {
    const host = await serve((_, response) => response.writeHead(401).end());
    const decoder = new SchemaDecoder({ registryUrl: `http://me:hunter2@${host}` });
    await decoder.prepare(batchesOf("orders-json")[0]);
    expect(decoder.decode(recordsOf("orders-json")[0]).decoded.problem).toBe(
      `The value does not decode: the registry at http://${host} is not asked any more: it answers with status 401.`,
    );
  });
});

describe("schema files", () => {
  const recordOf = (name, ...types) => ({
    type: "record",
    name,
    fields: types.map((type, at) => ({ name: `f${at}`, type })),
  });
  const valueBy = (files, value) =>
    new SchemaDecoder({ files: Object.entries(files).map(([name, text]) => ({ name, text })) }).decode(
      recordWith(value),
    ).decoded.value;

  it("reads a bare value that starts like a prefix, unless it reads both ways", () => {
    expect(avro(recordOf("R", ["null", "int"], "string"), join(varint(0), varint(5), "hello")).value).toEqual({
      f0: null,
      f1: "hello",
    });
    const both = join([0, 6, 5, 5, 5, 77, 1, 8, 0].map(varint).slice(0, 5), varint(7), varint(1), varint(8), varint(0));
    expect(avro(recordOf("R", "int", { type: "array", items: "int" }), both).problem).toMatch(
      /both with a prefix and without/,
    );
  });

  it("takes imports in any order, and tells apart those of one name", () => {
    const [top, inner, middle] = [recordOf("T", "M"), recordOf("I", "int"), recordOf("M", "I")].map((own) =>
      JSON.stringify(own),
    );
    expect(valueBy({ "t.avsc": top, "i.avsc": inner, "m.avsc": middle }, [2])).toEqual({ f0: { f0: { f0: 1 } } });
    const proto = (text) => `syntax = "proto3"; ${text}`;
    const files = {
      "s/top.proto": proto('import "a/t.proto"; import "b/t.proto"; message T { A a = 1; B b = 2; }'),
      "s/a/t.proto": proto("message A {}"),
      "s/b/t.proto": proto("message B {}"),
    };
    expect(valueBy(files, [0x12, 0])).toEqual({ b: {} });
  });

  it("prints a Protobuf float as it was written", () => {
    const float = Buffer.from(new Float32Array([19.99]).buffer);

    const text = 'syntax = "proto3"; message M { float a = 1; repeated float b = 2; M m = 3; }';
    const one = join(int(1, 0x0d), float);
    expect(valueBy({ "m.proto": text }, join(one, int(2, 0x1204), float, int(2, 0x1a05), one))).toEqual({
      a: 19.99,
      b: [19.99],
      m: { a: 19.99 },
    });
  });
});
