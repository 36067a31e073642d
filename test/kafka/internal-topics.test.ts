// The tables against the schemas in Kafka's jars, and the decoders against the real dump tool.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { schemaOf } from "../../src/format/messages/declare.js";
import { CONSUMER_ASSIGNMENT, CONSUMER_SUBSCRIPTION } from "../../src/format/messages/group-schemas.js";
import { recordTypesOf, tableOf } from "../../src/format/messages/internal-records.js";
import { inVersions, versionBounds } from "../../src/format/messages/schema.js";
import { seededBytes } from "../support/damage.js";
import { copyOf, logName, scratch, segscan } from "../support/files.js";
import { internal, logOf } from "../support/internal.js";
import { DUMP_LOG_CLASS, runDriver, runKafkaTool } from "./support/jvm.js";

const TOPICS = [
  ["__consumer_offsets", "group-coordinator", "--offsets-decoder"],
  ["__transaction_state", "transaction-coordinator", "--transaction-log-decoder"],
  ["__share_group_state", "share-coordinator", "--share-group-state-decoder"],
  ["__cluster_metadata", "metadata", "--cluster-metadata-decoder"],
  ["__remote_log_metadata", "storage", "--remote-log-metadata-decoder"],
];
const versionsOf = (versions) => {
  const { lowest, highest } = versionBounds(versions);
  return Array.from({ length: highest - lowest + 1 }, (_, at) => lowest + at);
};

let schemas;
beforeAll(async () => {
  const found = await runDriver("Schemas", ["kafka-(.*coordinator|metadata|storage|clients)-4.*"], {});
  schemas = found.map(({ jar, text }) => ({ jar, ...JSON.parse(text.replace(/^\s*\/\/.*/gm, "")) }));
});

/** Both kinds of table, as the fields that one version has. */
function theirLayout(fields, version, structs) {
  return fields
    .filter((field) => inVersions(field.versions ?? field.taggedVersions, version))
    .map(({ name, type, fields: inner, nullableVersions, tag, default: stated }) => {
      const nested = inner ?? structs.find((struct) => struct.name === type.replace("[]", ""))?.fields;
      const shape = nested ? [type.startsWith("[]"), theirLayout(nested, version, structs)] : type;
      // Kafka's generator takes only the string "null" for a default of null.
      const usual = tag === undefined || [undefined, null, 0, "0"].includes(stated) ? undefined : String(stated);
      return [name[0].toLowerCase() + name.slice(1), shape, inVersions(nullableVersions, version), tag, usual];
    });
}

function ourLayout(fields, version) {
  return fields
    .filter((field) => inVersions(field.versions, version))
    .map(({ name, type, nullable, tag, default: stated }) => {
      const nested = (type.array ?? type).struct;
      const shape = nested ? ["array" in type, ourLayout(nested, version)] : type.array ? `[]${type.array}` : type;
      return [
        name,
        shape,
        nullable === true,
        tag,
        tag === undefined || stated === undefined ? undefined : String(stated),
      ];
    });
}

function expectSameLayout(ours, theirs) {
  expect(ours.flexible, theirs.name).toBe(theirs.flexibleVersions);
  for (const version of versionsOf(theirs.validVersions))
    expect(ourLayout(ours.fields, version), theirs.name).toEqual(
      theirLayout(theirs.fields, version, theirs.commonStructs ?? []),
    );
}

it.each(TOPICS)("has every record type of %s as its jar has", (topic, jar) => {
  const theirs = schemas.filter((schema) => schema.jar.startsWith(`kafka-${jar}-`) && "apiKey" in schema);
  const types = recordTypesOf(tableOf(topic));
  expect(new Set(Object.keys(types).map(Number))).toEqual(new Set(theirs.map(({ apiKey }) => apiKey)));
  for (const schema of theirs) {
    const { name, key, value } = types[schema.apiKey];
    expect(schema.name).toMatch(new RegExp(`^${name}(Key|Value|Record)$`));
    if (!schema.name.endsWith("Key")) expect(value.versions).toBe(schema.validVersions);
    expectSameLayout(schema.name.endsWith("Key") ? key : value, schema);
  }
});

it("has the consumer protocol as the client's jar has", () => {
  for (const [name, schema] of Object.entries({
    Subscription: schemaOf(CONSUMER_SUBSCRIPTION),
    Assignment: schemaOf(CONSUMER_ASSIGNMENT),
  }))
    expectSameLayout(
      schema,
      schemas.find((found) => found.name === `ConsumerProtocol${name}`),
    );
});

async function expectSameDump(files, flag) {
  const args = ["--files", files.join(","), flag];
  const [real, ours] = [await runKafkaTool(DUMP_LOG_CLASS, args), segscan(["dump-log", ...args])];
  expect(real.stdout).toContain(" payload: ");
  expect(real.stdout).not.toContain("Error at");
  expect(ours.stdout.split("\n")).toEqual(real.stdout.split("\n"));
}

function randomStruct(fields, version, random) {
  const pick = (choices) => choices[random() % choices.length];
  const someOf = (type) => {
    if (type.struct) return randomStruct(type.struct, version, random);
    if (type.array) return Array.from({ length: random() % 3 }, () => someOf(type.array));
    if (type === "bytes") return seededBytes(22, random());
    if (type === "uuid") return seededBytes(16, random()).toString("base64url");
    if (type === "string") return pick(["", "plain", 'q"\\u001b\x1b\x0b\n\x7f é€😀']) + random();
    if (type === "float64") return pick([0, 5, 0.25, 1e7, 1.5e-4, -2048.5, 12345678.9]);
    return pick({ bool: [0, 1], int8: [0, 1, 2], int64: [0, 7, 2n ** 62n + 1n] }[type] ?? [0, 1, 999]);
  };
  const entries = fields.flatMap((field) => {
    if (!inVersions(field.versions, version) || (field.tag !== undefined && random() % 3 === 0)) return [];
    return [[field.name, field.nullable && random() % 3 === 0 ? null : someOf(field.type)]];
  });
  const struct = Object.fromEntries(entries);
  // The remote log's own classes refuse these otherwise.
  if ("segmentLeaderEpochs" in struct)
    Object.assign(struct, { startOffset: 0, segmentLeaderEpochs: [{ leaderEpoch: 9 }, ...struct.segmentLeaderEpochs] });
  return struct;
}

it.each(TOPICS)("prints the real tool's lines for every type and version of %s", async (topic, _, flag) => {
  const bytes = seededBytes(1 << 20, 8).values();
  const random = () => bytes.next().value;
  const records = Object.values(recordTypesOf(tableOf(topic))).flatMap(({ name, key, value }) =>
    versionsOf(value.versions).flatMap((version) =>
      Array.from({ length: 12 }, (__, at) =>
        internal(
          topic,
          name,
          key && randomStruct(key.fields, 0, random),
          key && at === 0 ? null : randomStruct(value.fields, version, random),
          version,
        ),
      ),
    ),
  );
  const unknown = records[0].key ? [{ key: Buffer.of(0, 99) }] : [];
  await expectSameDump(
    [join(scratch({ [logName(0)]: logOf([records, ...unknown.map((one) => [one])]) }), logName(0))],
    flag,
  );
});

it.each(TOPICS.filter(([topic]) => !/share|remote/.test(topic)))(
  "prints the real tool's lines for what brokers wrote to %s",
  (topic, _, flag) => {
    const root = copyOf("test/fixtures");
    const files = readdirSync(root, { recursive: true }).filter(
      (path) => path.includes(`/${topic}-`) && /\.(log|checkpoint)$/.test(path),
    );
    return expectSameDump(
      files.map((path) => join(root, path)),
      flag,
    );
  },
);
