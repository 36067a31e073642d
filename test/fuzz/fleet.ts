// Inputs and jobs for archives, stored reports and the output of kafka-topics.

import { execFileSync } from "node:child_process";
import { checkLogs } from "../../src/features/check/check-logs.js";
import { reportOf } from "../../src/features/check/report.js";
import { SAMPLE_PATH, sampleFiles } from "../../src/features/check/sample.js";
import { Merger } from "../../src/features/merge/merge.js";
import { formatMerged } from "../../src/features/merge/text.js";
import { DEFAULT_MAX_BATCH_BYTES } from "../../src/format/batch/open-batch.js";
import { parseTopicDescription } from "../../src/format/files/topic-description.js";
import { openLogs } from "../../src/log/open-logs.js";
import { spoolingHost } from "../../src/node/archive-host.js";
import { MemoryStorage } from "../../src/storage/memory-storage.js";
import { toJson } from "../../src/text/json.js";
import type { Job } from "./jobs.js";
import type { Input } from "./samples.js";

const DESCRIPTION = "\tTopic: orders\tPartition: 0\tLeader: 1\tReplicas: 1,2\tIsr: 1\tElr: \n";
const SAMPLE = await openLogs(new MemoryStorage(sampleFiles()), [SAMPLE_PATH]);
const REPORT = toJson(reportOf(await checkLogs(SAMPLE, { digest: true }), { host: "a" }));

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
  const archives = spoolingHost({ deep: false, maxBatchBytes: DEFAULT_MAX_BATCH_BYTES, checkOffsets: true });
  try {
    return toJson(
      reportOf(await checkLogs(await openLogs(new MemoryStorage(new Map([["a", bytes]])), ["a"], { archives }))),
    );
  } finally {
    archives.close();
  }
};
