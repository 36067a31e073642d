import { expect, it, vi } from "vitest";
import { batch, join } from "../../support/batches.js";
import { checkFiles, notableIn } from "../../support/checked.js";
import { logName } from "../../support/files.js";
import { logOf, metadataRecord } from "../../support/internal.js";

// The real limits take logs of many MiB to reach.
vi.mock("../../../src/scan/limits.js", async (real) => ({
  ...(await real()),
  MAX_FINDINGS: 40,
  MAX_PRODUCERS: 30,
  MAX_OPEN_TRANSACTIONS: 20,
  MAX_SEQUENCE_BREAKS: 10,
}));

const segmentOf = (count, fieldsOf) => ({
  [`t-0/${logName(0)}`]: join(Array.from({ length: count }, (_, offset) => batch({ offset, ...fieldsOf(offset) }))),
});
const withGaps = (count) => segmentOf(count + 1, (at) => ({ offset: 2 * at }));
const NEVER_COMPACTED = {
  [`__cluster_metadata-0/${logName(0)}`]: logOf([[metadataRecord("Topic", { name: "t", topicId: "A".repeat(22) })]]),
};

it.each([
  ["producers", 30, (count) => segmentOf(count, (producerId) => ({ producerId, sequence: 0 }))],
  ["sequence-breaks", 10, (count) => segmentOf(count + 1, (at) => ({ producerId: 7, sequence: 2 * at }))],
  [
    "open-transactions",
    20,
    (count) => segmentOf(count, (producerId) => ({ producerId, sequence: 0, attributes: 0x10 })),
  ],
  ["gaps", 40, (count) => ({ ...NEVER_COMPACTED, ...withGaps(count) })],
  ["stretches", 40, (count) => segmentOf(count, (epoch) => ({ epoch }))],
])("is incomplete past the limit on %s, and not at it", async (limit, count, filesWith) => {
  expect((await checkFiles(filesWith(count))).verdict).toBe("healthy");
  const report = await checkFiles(filesWith(count + 1));
  expect(report.verdict).toBe("incomplete");
  expect(notableIn(report).filter(({ code }) => code === "limit-reached")).toMatchObject([{ details: { limit } }]);
});

it("has no limit on the gaps that compaction may have made", async () => {
  expect((await checkFiles(withGaps(41))).verdict).toBe("healthy");
});

it("lists the oldest of too many open transactions, which pins the last stable offset", async () => {
  const files = segmentOf(25, (at) => ({ producerId: 99 - at, sequence: 0, attributes: 0x10 }));
  const [{ findings }] = (await checkFiles(files)).partitions;
  const offsets = findings.flatMap(({ code, details }) => (code === "open-transaction" ? details.firstOffset : []));
  expect(offsets).toEqual(Array.from({ length: 20 }, (_, at) => BigInt(at)));
});
