// Inputs and jobs for archives, stored reports and the output of kafka-topics.

import { execFileSync } from "node:child_process";
import { checkTree } from "../../src/features/check/check-logs.js";
import { SAMPLE_PATH, sampleFiles } from "../../src/features/check/sample.js";
import { Merger } from "../../src/features/merge/merge.js";
import { formatMerged } from "../../src/features/merge/text.js";
import { parseTopicDescription } from "../../src/format/files/topic-description.js";
import { mountArchives } from "../../src/log/archives/mount.js";
import { gunzip, TemporarySpool } from "../../src/node/archive-host.js";
import { MemoryStorage } from "../../src/storage/memory-storage.js";
import { toJson } from "../../src/text/json.js";
import type { Job } from "./jobs.js";
import type { Input } from "./samples.js";

const DESCRIPTION = "\tTopic: orders\tPartition: 0\tLeader: 1\tReplicas: 1,2\tIsr: 1\tElr: \n";
const REPORT = toJson(await checkTree(new MemoryStorage(sampleFiles()), [SAMPLE_PATH], { host: "a" }));

export const REPORTS: Input[] = [{ name: "report", bytes: Buffer.from(REPORT) }];
export const DESCRIPTIONS: Input[] = [{ name: "topics", bytes: Buffer.from(DESCRIPTION) }];
export const DIGESTS: Input[] = Array.from(REPORT.matchAll(/"digest":"([^"]+)"/g), ([, name = ""]) => ({
  name,
  bytes: Buffer.from(name),
}));
export const ARCHIVES: Input[] = ["c", "cz"].map((name) => ({
  name,
  bytes: execFileSync("tar", [name, "-C", "test/fixtures/kafka-4.4/logs", "v2-zstd-0", "meta.properties"]),
}));

function merge(report: string, description: string): string[] {
  const merger = new Merger();
  merger.add("a.json", report);
  merger.add("b.json", REPORT.replace('"host":"a"', '"host":"b"'));
  const merged = merger.finish(parseTopicDescription(description));
  return [toJson(merged), formatMerged(merged, { color: false, columns: 100 })];
}

export const mergeReport: Job = ({ bytes }) => merge(String(bytes), DESCRIPTION);
export const mergeDigest: Job = ({ name, bytes }) =>
  merge(
    REPORT.replace(`"${name}"`, () => JSON.stringify(String(bytes))),
    DESCRIPTION,
  );
export const mergeDescribed: Job = ({ bytes }) => merge(REPORT, String(bytes));

export const checkArchive: Job = async ({ bytes }) => {
  const spool = new TemporarySpool();
  try {
    const { tree, paths, archives } = await mountArchives(
      new MemoryStorage(new Map([["a", bytes]])),
      ["a"],
      { spool, gunzip },
      {},
    );
    return toJson(await checkTree(tree, paths, { archives }));
  } finally {
    spool.close();
  }
};
