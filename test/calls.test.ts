import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import { httpStorage } from "../examples/http-storage.mjs";
import { toJson } from "../src/api/index.js";
import * as logs from "../src/api/logs.js";
import { fromPaths, repairPaths } from "../src/api/node.js";
import { cutAt, flipBit, garble, zero } from "./support/damage.js";
import { fixture, logName } from "./support/files.js";
import { commit, logOf } from "./support/internal.js";
import { collect } from "./support/kafka-reading.js";
import { configOf, REAL_NODE, renamed, without } from "./support/nodes.js";

const ORDERS = `logs/orders-0/${logName(0)}`;
const DAMAGED = { ...REAL_NODE, [ORDERS]: zero(16384, 4096)(REAL_NODE[ORDERS]) };

describe("a storage of the caller's own", () => {
  async function serve(files, answersWhole = () => false) {
    const list = Object.entries(files).map(([path, { length }]) => ({ path, sizeBytes: length }));
    const server = createServer(({ url, headers }, response) => {
      const [path, [first, last]] = [url.slice(1), (headers.range?.match(/\d+/g) ?? []).map(Number)];
      if (path === "files.json") response.end(JSON.stringify(list));
      else if (answersWhole(path)) response.end(files[path]);
      else response.writeHead(206).end(files[path].subarray(first, last + 1));
    }).listen(0, "127.0.0.1");
    onTestFinished(() => server.close());
    await once(server, "listening");
    return logs.fromStorage(httpStorage(`http://127.0.0.1:${server.address().port}/`));
  }

  it("gives over HTTP ranges what the bytes give", async () => {
    const report = await logs.checkLogs(await serve(DAMAGED));
    expect([report.verdict, report]).toEqual(["damaged", await logs.checkLogs(logs.fromFiles(DAMAGED))]);
  });

  it("calls a file that the server does not give unknown, and not damaged", async () => {
    const source = await serve(REAL_NODE, (path) => path === ORDERS);
    expect((await logs.checkLogs(source, { topics: ["orders"] })).verdict).toBe("incomplete");
  });

  const sourceOf = (files, { fails = /^$/, root = "", ...options } = {}) =>
    logs.fromStorage(
      {
        list: () => Object.entries(files).map(([path, { length }]) => ({ path: root + path, sizeBytes: length })),
        read(path, position, sizeBytes) {
          if (fails.test(path)) throw new Error("status 503");
          return files[path.slice(root.length)].subarray(position, position + sizeBytes);
        },
      },
      options,
    );

  it.each([
    ["readGroups", /__consumer_offsets.*log$/],
    ["readGroups", /orders.*log$/],
    ["planRepair", /__consumer_offsets.*log$/],
    ["readMetadata", /__cluster_metadata.*log$/],
    ["readMetadata", /\.checkpoint$/],
    ["readTransactions", /__transaction_state.*log$/],
  ])("makes %s incomplete where reads of %s fail", async (name, fails) => {
    const files = { ...REAL_NODE, [`logs/__consumer_offsets-0/${logName(0)}`]: logOf([[commit("g", 1n, "orders")]]) };
    const result = await { ...logs }[name](
      sourceOf(without(files, /offsets-0.*index$|offsets-0.*snapshot$/), { fails }),
    );
    expect(toJson(result)).toContain(name === "planRepair" ? "incomplete" : "status 503");
  });

  it("takes absolute paths in a config, and for a replica", async () => {
    const config = logs.parseServerConfig(configOf({ "log.dirs": "/var/logs/" }));
    expect((await logs.checkStartup(sourceOf(REAL_NODE, { root: "/var/" }), { config })).nodes[0].start.outcome).toBe(
      "starts",
    );
    const source = sourceOf({ ...DAMAGED, ...renamed(REAL_NODE, /^logs/, "other") }, { root: "/", paths: ["/logs"] });
    expect(await logs.planRepair(source, { replicas: ["/other"] })).toMatchObject({
      status: "ready",
      losesRecords: false,
    });
  });

  it("stops at its signal, though the storage never answers", async () => {
    const never = () => new Promise(() => {});
    for (const list of [
      never,
      () => [
        { path: "logs/meta.properties", sizeBytes: 9 },
        { path: ORDERS, sizeBytes: 9 },
      ],
    ])
      await expect(
        logs.checkLogs(logs.fromStorage({ list, read: never }), { signal: AbortSignal.timeout(20) }),
      ).rejects.toThrow("timeout");
  });

  it("does not take a read that comes up short for the file's end", async () => {
    const list = () => [{ path: ORDERS, sizeBytes: REAL_NODE[ORDERS].length }];
    const read = (_, position, sizeBytes) =>
      REAL_NODE[ORDERS].subarray(0, 5000).subarray(position, position + sizeBytes);
    expect((await logs.checkLogs(logs.fromStorage({ list, read }))).verdict).toBe("incomplete");
  });
});

describe.each([
  ["checkLogs"],
  ["readGroups"],
  ["readTransactions"],
  ["readMetadata"],
  ["readUsage"],
  ["compareReplicas"],
  ["planRepair"],
  ["planRebuild"],
  ["dumpRecords"],
  ["findRecords", "order"],
])("%s", (name, ...args) => {
  const files = name === "compareReplicas" ? { ...REAL_NODE, ...renamed(REAL_NODE, /^logs/, "other") } : REAL_NODE;
  const call = async (options, source = logs.fromFiles(files)) => {
    const result = await { ...logs }[name](source, ...args, options);
    return Symbol.asyncIterator in result ? collect(result) : result;
  };

  it("reports progress, and stops at its signal", async () => {
    const stop = new AbortController();
    const onProgress = ({ doneBytes }) => doneBytes > 0 && stop.abort(new Error("stop"));
    await expect(call({ signal: stop.signal, onProgress })).rejects.toThrow("stop");
  });

  it("names a wrong argument", async () => {
    await expect(call({}, ["logs"])).rejects.toThrow(/^source must be/);
    await expect(call({ signal: 1 })).rejects.toThrow(/^signal must be/);
  });
});

it("reads back every report as it was, whatever is damaged", async () => {
  const config = logs.parseServerConfig(configOf());
  for (const edit of [flipBit(3), flipBit(70), zero(0, 200), cutAt(90), garble(400, 90, 1)])
    for (const suffix of [/\.log$/, /0\.log$/, /index$|snapshot$/, /checkpoint$/]) {
      const edited = ([path, bytes]) => [path, suffix.test(path) && bytes.length > 0 ? safely(edit, bytes) : bytes];
      const report = await logs.checkLogs(logs.fromFiles(Object.entries(REAL_NODE).map(edited)), { config });
      expect(logs.parseReport(toJson(report))).toEqual(report);
    }
  expect(() => logs.parseReport("{}")).toThrow(expect.objectContaining({ code: "bad-usage" }));
});

/** A short file may not have the bytes that an edit is for. */
function safely(edit, bytes) {
  try {
    return edit(bytes);
  } catch {
    return bytes;
  }
}

it("throws at damage in whole logs, unless it is told where findings go", async () => {
  const [source, found] = [logs.fromFiles(DAMAGED, { paths: ["logs/orders-0"] }), []];
  await expect(collect(logs.dumpRecords(source))).rejects.toMatchObject({ finding: { code: "zero-hole" } });
  const records = await collect(logs.dumpRecords(source, { onFinding: ({ code }, path) => found.push(code, path) }));
  expect([found, records[34].offset]).toEqual([["zero-hole", "logs/orders-0"], 43n]);
});

it("makes a finding of a report that cannot be fetched", async () => {
  const reports = [
    { name: "a", report: await logs.checkLogs(logs.fromFiles(REAL_NODE)) },
    { name: "b", report: () => Promise.reject(new TypeError("fetch failed")) },
  ];
  expect(toJson(await logs.mergeReports(reports))).toMatch(/"verdict":"incomplete".*fetch failed/);
});

it("takes no word for consent to a loss, or to showing a secret", async () => {
  expect(() => logs.dumpRecords(logs.fromFiles({}), { showSecrets: "false" })).toThrow("must be a boolean");
  expect(() => logs.decodeInternalRecord("__cluster_metadata", {}, { showSecrets: "false" })).toThrow(
    "must be a boolean",
  );
  await expect(repairPaths([fixture("orders-0").directory], { acceptLoss: "false" })).rejects.toThrow(
    "acceptLoss must be a boolean",
  );
});

describe("decoders", () => {
  const decode = (path) => logs.decodeSideFile(path, REAL_NODE[path]);

  it("decodes indexes that point at the batches which Kafka reads", () => {
    const { batches, files } = fixture("orders-0");
    const [offsets, times] = [".index", ".timeindex"].map(
      (suffix) => decode(`logs/orders-0/${files[1].replace(".log", suffix)}`).entries,
    );
    const batchAt = (offset) => batches.find(({ lastOffset }) => BigInt(lastOffset) === offset);
    expect(offsets.length * times.length).toBeGreaterThan(1);
    expect(offsets).toEqual(offsets.map(({ offset }) => ({ offset, position: batchAt(offset).position })));
    expect(times).toEqual(times.map(({ offset }) => ({ offset, timestamp: BigInt(batchAt(offset).maxTimestamp) })));
  });

  it("decodes every side file of a real node, and says why it cannot use another", () => {
    const paths = Object.keys(REAL_NODE).filter((path) => !/\.log$|\.checkpoint$|cleanshutdown|\.lock/.test(path));
    expect(new Set(paths.map((path) => decode(path).kind)).size).toBe(9);
    expect(decode("logs/recovery-point-offset-checkpoint").entries).toContainEqual({
      topic: "v2-none",
      partition: 0,
      offset: BigInt(fixture("v2-none-0").batches.at(-1).lastOffset) + 1n,
    });
    expect(() => logs.decodeSideFile("1.snapshot", new Uint8Array(3))).toThrow("it is cut short");
  });

  it("decodes single records as dump does", async () => {
    const [internal] = await collect(
      logs.dumpRecords(logs.fromFiles(REAL_NODE), { topics: ["__consumer_offsets"], limit: 1 }),
    );
    expect(JSON.parse(toJson(logs.decodeInternalRecord("__consumer_offsets", internal)))).toEqual(internal.decoded);
    const schemas = await logs.openSchemas(fromPaths(["test/fixtures/schemas/_schemas-0"]));
    const [record] = await collect(logs.dumpRecords(fromPaths(["test/fixtures/schemas/orders-avro-0"]), { limit: 1 }));
    expect(await schemas.decode(record)).toMatchObject({ key: "order-0", value: { status: "PLACED" } });
  });
});
