// Merges the reports of many hosts and shards into one.

import { ascending, groupBy } from "../../base/collections.js";
import type { Fact } from "../../findings/facts.js";
import { type Finding, findingOf } from "../../findings/finding.js";
import { type Observation, observe } from "../../findings/observation.js";
import { type Verdict, verdictFor, verdictOf, worstVerdict } from "../../findings/verdict.js";
import type { Assignment } from "../../format/files/topic-description.js";
import { DEPTHS, type Depth } from "../check/result.js";
import { Clusters, withSharedLosses } from "./clusters.js";
import type { Replica } from "./losses.js";
import { DANGERS, HARMLESS_DANGERS, type Risk, riskOf } from "./risks.js";
import { parseReport, type StoredFinding, type StoredReport } from "./stored-report.js";

/** One verdict for many reports. `segscan merge --json` prints it. */
export interface MergedReport {
  schemaVersion: 1;
  verdict: Verdict;
  /** The lesser of the reports' depths. */
  depth: Depth;
  hosts: string[];
  /** Findings about the set of reports, which have no host, and about each host's log directories. */
  findings: ((Finding | StoredFinding) & { host: string | null })[];
  /** Most dangerous first. */
  risks: Risk[];
  partitions: Replica[];
}

/** The reports of one host on the same paths and topics. */
interface Series {
  host: string | null;
  paths: string[];
  /** The file of each shard's report, by count and then by index. A whole report is shard 0 of 1. */
  shards: Map<number, Map<number, string>>;
  checked: Set<string>;
}

export class Merger {
  private readonly series = new Map<string, Series>();
  private readonly clusters = new Clusters();
  private readonly own: Observation[] = [];
  private readonly ofDirectories = new Map<string, StoredFinding & { host: string | null }>();
  private readonly partitions: Replica[] = [];
  private readonly verdicts: Verdict[] = [];
  private depth: Depth = "records";

  /** Notes a file that could not be merged. */
  refuse(file: string, reason: string): void {
    this.own.push(observe({ code: "bad-report", reason }, "warning", { file }));
  }

  add(file: string, text: string): void {
    const report = parseReport(text);
    if ("reason" in report) {
      this.refuse(file, report.reason);
      return;
    }
    const { host } = report;
    const { checked } = this.enter(file, report);
    this.verdicts.push(report.verdict);
    this.clusters.add(report);
    if (DEPTHS.indexOf(report.depth) < DEPTHS.indexOf(this.depth)) this.depth = report.depth;
    // Every shard reports on its log directory's own files.
    for (const finding of report.findings)
      this.ofDirectories.set(JSON.stringify([host, finding.code, finding.file, finding.message]), { host, ...finding });
    for (const replica of report.partitions) {
      const { path, topic, partition, brokerId, verdict, batches, sizeBytes, findings, digest, remote } = replica;
      // An identical repeat is dropped. One that differs is kept, as it may be the only one to show damage.
      const key = verdict === "healthy" ? path : `${path}\0${verdict}\0${digest}`;
      if (checked.size < checked.add(key).size)
        this.partitions.push({
          host,
          path,
          topic,
          partition,
          brokerId,
          verdict,
          batches,
          sizeBytes,
          findings,
          digest,
          ...(remote !== undefined && { remote }),
        });
    }
  }

  private enter(file: string, { host, paths, topics, shard }: StoredReport): Series {
    const key = JSON.stringify([host, paths.toSorted(), topics.toSorted()]);
    const series: Series = this.series.get(key) ?? { host, paths, shards: new Map(), checked: new Set() };
    this.series.set(key, series);
    const { index, count } = shard ?? { index: 0, count: 1 };
    const files = series.shards.get(count) ?? new Map<number, string>();
    const ofOtherCount = files.size === 0 ? [...series.shards.values()][0]?.values().next().value : undefined;
    const otherFile = files.get(index) ?? ofOtherCount;
    if (otherFile !== undefined)
      this.own.push(observe({ code: "repeated-shard", host, otherFile }, "warning", { file }));
    series.shards.set(count, files.set(index, file));
    return series;
  }

  private *missingShards(): Iterable<Fact> {
    for (const { host, paths, shards } of this.series.values())
      for (const [count, files] of shards) {
        const indexes = Array.from({ length: count }, (_, index) => index).filter((index) => !files.has(index));
        if (indexes.length > 0) yield { code: "missing-shard", host, paths, indexes, count };
      }
  }

  private risks(assignments: ReadonlyMap<string, Assignment>): Risk[] {
    // A lone file, or a directory that the broker has set aside, is not a replica and has no digest.
    const replicas = this.partitions.filter(
      ({ topic, partition, digest }) => topic !== null && partition !== null && digest !== null,
    );
    const byPartition = groupBy(replicas, ({ topic, partition }) => `${topic}-${partition}`);
    const risks = [...byPartition].flatMap(
      ([key, same]) => riskOf(same, assignments.get(key) ?? this.clusters.assignmentOf(key)) ?? [],
    );

    return risks.sort(
      (a, b) =>
        DANGERS.indexOf(a.danger) - DANGERS.indexOf(b.danger) ||
        ascending(a.topic, b.topic) ||
        a.partition - b.partition,
    );
  }

  /** @param assignments By `topic-partition`; they take the place of what the reports' metadata logs say. */
  finish(assignments: ReadonlyMap<string, Assignment>): MergedReport {
    const own = [
      ...this.own,
      ...[...this.missingShards(), ...this.clusters.missingReports()].map((fact) => observe(fact, "warning")),
    ];
    const risks = this.risks(assignments);
    const ofDirectories = withSharedLosses([...this.ofDirectories.values()]);
    const isDamaged =
      ofDirectories.some(({ code, severity }) => verdictFor(code, severity) === "damaged") ||
      risks.some(({ danger }) => !HARMLESS_DANGERS.includes(danger));
    const hosts = new Set(Array.from(this.series.values(), ({ host }) => host).filter((host) => host !== null));
    return {
      schemaVersion: 1,
      verdict: isDamaged ? "damaged" : worstVerdict([verdictOf(own), ...this.verdicts]),
      depth: this.verdicts.length === 0 ? "batches" : this.depth,
      hosts: [...hosts].sort(),
      findings: [...own.map((observation) => ({ host: null, ...findingOf(observation) })), ...ofDirectories],
      risks,
      partitions: this.partitions,
    };
  }
}
