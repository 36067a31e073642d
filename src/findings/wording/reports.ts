// Findings about a set of reports.
import { brokerList, numberList } from "../../text/units.js";
import type { Entries } from "./entry.js";

export const REPORT_WORDING: Entries<"bad-report" | "missing-shard" | "missing-report" | "repeated-shard"> = {
  "bad-report": {
    meaning: "A file given to `merge` is not a report from `check --json`. The verdict is `incomplete`.",
    describe: ({ reason }) =>
      `This was left out, as it is not a report from check --json: ${reason.replace(/\.$/, "")}.`,
  },
  "missing-shard": {
    meaning: "`merge` has some of a host's shards, but not all. The verdict is `incomplete`.",
    describe: ({ host, paths, indexes, count }) =>
      `No report covers shard ${numberList(indexes)} of ${count} for ${paths.join(", ")} on ${host ?? "its host"}. If other machines checked the same files, give them all one --host.`,
  },
  "missing-report": {
    meaning:
      "By the metadata log, a broker holds replicas, and `merge` has no report from it. The verdict is `incomplete`.",
    describe: ({ clusterId, brokers }) =>
      `No report covers ${brokerList(brokers)} of cluster ${clusterId}, so nothing is known of the replicas there.`,
  },
  "repeated-shard": {
    meaning:
      "Two reports given to `merge` cover the same files, so another may be missing. The verdict is `incomplete`.",
    describe: ({ host, otherFile }) =>
      `This covers the same files on ${host ?? "its host"} as ${otherFile}. If they come from different brokers, give each its own --host.`,
  },
};
