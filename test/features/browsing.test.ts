// A partition as one log, one record whole, and bytes without their secrets.
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { checkLogs, dumpRecords, fromFiles } from "../../src/api/logs.js";
import { LOG_START, LogBrowser } from "../../src/features/explain/log-browser.js";
import { indentJson } from "../../src/features/explain/record-detail.js";
import { flipBit, zero } from "../support/damage.js";
import { logName, scratch, segscan } from "../support/files.js";
import { logOf, metadataRecord } from "../support/internal.js";
import { collect } from "../support/kafka-reading.js";
import { REAL_NODE } from "../support/nodes.js";

const ORDERS = Object.entries(REAL_NODE).filter(([path]) => path.startsWith("logs/orders-0/"));

it("pages through exactly dump's records, with every loss between them, and finds each offset", async () => {
  const fault = fc.tuple(fc.nat(20_000), fc.nat(9000));
  await fc.assert(
    fc.asyncProperty(fault, fault, fc.boolean(), fc.nat(241), async (a, b, lacksSegment, wanted) => {
      const edits = { [logName(0)]: zero(...a), [logName(166)]: flipBit(b[0]) };
      const files = ORDERS.filter(([path]) => !(lacksSegment && path.endsWith(logName(83)))).map(([path, bytes]) => [
        path,
        edits[path.slice(-24)]?.(bytes) ?? bytes,
      ]);
      const source = fromFiles(files);
      const [{ segments, findings }] = (await checkLogs(source)).partitions;
      const log = new LogBrowser((await source.open({})).logs.partitions[0], segments, findings);
      const entries = [];
      for (let from = LOG_START; from !== null; ) {
        const page = await log.page({ from });
        entries.push(...page.entries);
        from = page.later;
      }
      const offsetsOf = ({ record, finding }) => {
        const { first, last } = finding?.lostOffsets ?? {};
        return record
          ? [Number(record.cells[0])]
          : first === undefined
            ? []
            : Array.from({ length: Number(last - first) + 1 }, (_, at) => Number(first) + at);
      };
      expect(entries.flatMap(offsetsOf)).toEqual([...Array(242).keys()]);
      const dumped = await collect(dumpRecords(source, { onFinding() {} }));
      expect(entries.flatMap(({ record }) => record?.cells[0] ?? [])).toEqual(
        dumped.map(({ offset }) => String(offset)),
      );
      const { entries: near, marked } = await log.page({ offset: BigInt(wanted) });
      expect(offsetsOf(near[marked])).toContain(wanted);
    }),
    { seed: 2, numRuns: 20 },
  );
});

it("lays JSON out as JSON.stringify does", () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.constantFrom(0, 1, "\t"), (value, space) => {
      expect(indentJson(JSON.stringify(value, null, space))).toBe(JSON.stringify(value, null, 2));
    }),
    { seed: 3 },
  );
});

it.each([0, 1])(
  "keeps a secret's bytes out of explain, at batch %i of a renamed copy whose second is damaged",
  (at) => {
    const one = [metadataRecord("Config", { name: "ssl.key.password", value: "zzzzzzzzzz" })];
    const sizeBytes = logOf([one]).length;
    const path = join(scratch({ "copy.bak": flipBit(sizeBytes + 30)(logOf([one, one, one])) }), "copy.bak");
    const explain = (...flags) =>
      segscan(["explain", path, "--position", String(at * sizeBytes + 61), ...flags]).stdout;
    expect([explain().includes("7a 7a"), explain("--show-secrets").includes("7a 7a")]).toEqual([false, true]);
  },
);

it("hides a secret that comes on standard input, and says that a lone empty segment holds no records", () => {
  const input = logOf([[metadataRecord("Config", { name: "ssl.key.password", value: "hunter2" })]]);
  expect(segscan(["dump", "-"], { input }).stdout).toContain('"value":"(hidden)"');
  expect(segscan(["check", join(scratch({ [logName(0)]: "" }), logName(0))]).stdout).toMatch(
    /^HEALTHY: This file holds no records/,
  );
});

it("does not take a later transaction's marker for one that a missing segment held", async () => {
  const files = Object.entries(REAL_NODE).filter(([path]) => path.includes("transactional-0"));
  const offsetsOf = async (some, found = []) =>
    (await collect(dumpRecords(fromFiles(some), { committed: true, onFinding: ({ code }) => found.push(code) }))).map(
      ({ offset }) => offset,
    );
  const [committed, found] = [await offsetsOf(files), []];
  const left = await offsetsOf(
    files.filter(([path]) => !path.includes(logName(33, ""))),
    found,
  );
  expect([left.filter((offset) => !committed.includes(offset)), left.includes(0n)]).toEqual([[], true]);
  expect(found).toContain("transaction-outcome-unknown");
});

it.each([
  [
    "between a snapshot's control records",
    (data) => [{ attributes: 0x20, records: [{ key: Buffer.from([0, 0, 0, 3]), value: Buffer.alloc(11) }] }, data],
    -40,
  ],
  ["by itself", (data) => [data], 30],
])("keeps a secret out of explain in a damaged batch %s", (_, batchesOf, flippedAt) => {
  const bytes = logOf(batchesOf([metadataRecord("Config", { name: "ssl.key.password", value: "zzzzzzzzzz" })]));
  const path = join(scratch({ "copy.bak": flipBit((bytes.length + flippedAt) % bytes.length)(bytes) }), "copy.bak");
  expect(segscan(["explain", path, "--position", String(bytes.length - 30)]).stdout).toMatch(
    /^(?!.*7a 7a).*\*\* \*\*/s,
  );
});
