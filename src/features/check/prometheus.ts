// A report as gauges in Prometheus's text format. node_exporter joins all the files of its directory and refuses a
// series that comes twice, so every series carries its shard. It refuses timestamps too, so the time is a value.

import { sum } from "../../base/collections.js";
import { totalLoss } from "../../findings/text.js";
import type { Verdict } from "../../findings/verdict.js";
import { printable } from "../../text/escape.js";
import { allFindings, type Report } from "./report.js";

export interface CheckRun {
  /** Null if the check failed before it produced a report. */
  report: Report | null;
  shard: Report["shard"];
  endedAtMs: number;
  durationMs: number;
}

type Labels = Readonly<Record<string, string | number | null>>;
type Sample = readonly [labels: Labels, value: number];
type Gauge = readonly [name: string, help: string, samples: readonly Sample[]];

const VERDICTS: readonly Verdict[] = ["healthy", "damaged", "incomplete"];

/**
 * The format has just three escapes, and any other makes the whole file unreadable. So a control character other than a
 * line feed is spelled out, and the backslash of that is escaped.
 */
function quoted(value: string): string {
  const lines = value.split("\n").map((line) => printable(line).replace(/[\\"]/g, "\\$&"));
  return `"${lines.join("\\n")}"`;
}

function labelText(labels: Labels): string {
  return Object.entries(labels)
    .map(([name, value]) => `${name}=${quoted(String(value ?? ""))}`)
    .join(",");
}

/** Samples with the same labels add up to one series. */
function gaugeLines([name, help, samples]: Gauge, shard: string): string[] {
  const values = new Map<string, number>();
  for (const [labels, value] of samples) {
    const series = `${name}{${labelText({ shard, ...labels })}}`;
    values.set(series, (values.get(series) ?? 0) + value);
  }
  if (values.size === 0) return [];
  return [`# HELP ${name} ${help}`, `# TYPE ${name} gauge`, ...Array.from(values, (sample) => sample.join(" "))];
}

function only(value: number): Sample[] {
  return [[{}, value]];
}

function reportGauges(report: Report): Gauge[] {
  const { partitions } = report;
  const findings = allFindings(report);
  const unhealthy = partitions.filter(({ verdict }) => verdict !== "healthy");
  return [
    [
      "segscan_partitions",
      "Partitions checked, by verdict.",
      VERDICTS.map((verdict) => [{ verdict }, partitions.filter((found) => found.verdict === verdict).length]),
    ],
    ["segscan_checked_bytes", "Size of the segments checked.", only(sum(partitions, ({ sizeBytes }) => sizeBytes))],
    [
      "segscan_lost_offsets",
      "Offsets that cannot be read, less any loss with no known end.",
      only(Number(totalLoss(findings).offsets)),
    ],
    [
      "segscan_findings",
      "Findings, by code and severity.",
      findings.map(({ code, severity }) => [{ code, severity }, 1]),
    ],
    [
      "segscan_unhealthy_partition",
      "A partition that is damaged or could not be fully checked.",
      unhealthy.map(({ path, topic, partition, verdict }) => [{ path, topic, partition, verdict }, 1]),
    ],
  ];
}

export function formatPrometheus({ report, shard, endedAtMs, durationMs }: CheckRun): string {
  const { index, count } = shard ?? { index: 0, count: 1 };
  const gauges: Gauge[] = [
    [
      "segscan_verdict",
      "1 for the verdict of the last check, and 0 for the others.",
      VERDICTS.map((verdict) => [{ verdict }, Number(verdict === (report?.verdict ?? "incomplete"))]),
    ],
    ["segscan_last_run_timestamp_seconds", "When the last check ended.", only(Math.floor(endedAtMs / 1000))],
    ["segscan_last_run_duration_seconds", "How long the last check took.", only(Math.round(durationMs) / 1000)],
    ["segscan_shards", "How many shards the partitions are shared among.", only(count)],
    ...(report === null ? [] : reportGauges(report)),
  ];
  return `${gauges.flatMap((gauge) => gaugeLines(gauge, `${index}/${count}`)).join("\n")}\n`;
}
