// The usage report, for a person.

import { groupBy, sum } from "../../base/collections.js";
import { writeCommand } from "../../text/commands.js";
import { writeRows } from "../../text/plan.js";
import { BAR_CELLS, type Terminal, TerminalText } from "../../text/terminal.js";
import { counted, formatSize, formatTime, grouped } from "../../text/units.js";
import { policyText } from "./remedies.js";
import type { PartitionUsage, Totals, UsageReport } from "./result.js";

const [SHOWN_TOPICS, SHOWN_PARTITIONS, SHOWN_DAYS, SHOWN_PRODUCERS, SHOWN_CAUSES] = [15, 10, 10, 5, 10];

function sized<T extends { sizeBytes: number }>(
  items: readonly T[],
  row: (item: T) => [string, ...string[]],
): string[][] {
  const most = items.reduce((largest, { sizeBytes }) => Math.max(largest, sizeBytes), 1);
  return items.map((item) => {
    const [name, ...rest] = row(item);
    return [name, formatSize(item.sizeBytes), "#".repeat(Math.ceil((BAR_CELLS * item.sizeBytes) / most)), ...rest];
  });
}

function codecText({ codecs }: Totals): string {
  const entries = Object.entries(codecs).sort((a, b) => b[1] - a[1]);
  const total = sum(entries, ([, sizeBytes]) => sizeBytes);
  return entries
    .slice(0, 2)
    .map(([codec, sizeBytes]) => (entries.length === 1 ? codec : `${codec} ${Math.round((100 * sizeBytes) / total)}%`))
    .join(", ");
}

const batchText = ({ codecs, batches }: Totals): string =>
  batches === 0 ? "" : formatSize(sum(Object.values(codecs), Number) / batches);

function keyRow({ path, sizeBytes, codecs, keys }: PartitionUsage): string[][] {
  if (keys === undefined || sizeBytes === 0) return [];
  const [about, [hottest]] = [keys.isExact ? "" : "about ", keys.hottest];
  const key = typeof hottest?.key === "string" ? hottest.key : `(base64) ${hottest?.key.base64}`;
  const isCompressed = Object.keys(codecs).some((codec) => codec !== "none");
  const ratio = isCompressed ? `${(keys.uncompressedBytes / sizeBytes).toFixed(1)} x` : "";
  return [
    [
      path,
      about + grouped(keys.distinctKeys),
      grouped(keys.tombstones),
      about + formatSize(keys.reclaimableBytes),
      ratio,
      hottest ? `${key.slice(0, 32)} (${grouped(hottest.records)})` : "",
    ],
  ];
}

/** Causes that are alike are told once, by their largest. */
function kindOf({ code, path, topic, message }: UsageReport["causes"][number]): string {
  if (code === "retention") return message;
  return `${code} ${code === "set-aside" || code === "open-transaction" ? path : topic}`;
}

function writeCauses(out: TerminalText, { causes, partitions }: UsageReport): void {
  const alike = [...groupBy(causes, kindOf).values()];
  const sizeOf = (own: typeof causes): number => sum(own, ({ sizeBytes }) => sizeBytes);
  // What is wrong comes before what is merely configured.
  alike.sort(
    (a, b) => Number(a[0]?.code === "retention") - Number(b[0]?.code === "retention") || sizeOf(b) - sizeOf(a),
  );
  for (const own of alike.slice(0, out.limit(SHOWN_CAUSES))) {
    const [{ code, path, message, wayOut, commands }] = own as [(typeof causes)[number]];
    out.line();
    out.line(
      "  ",
      [code === "retention" ? "bold" : "yellow", code],
      `  ${formatSize(sizeOf(own))}  ${path}${own.length > 1 ? ` and ${grouped(own.length - 1)} more` : ""}`,
    );
    out.paragraph("    ", message);
    out.paragraph("    ", wayOut);
    for (const command of commands) writeCommand(out, "    ", command);
  }
  out.more(alike.length - out.limit(SHOWN_CAUSES));
  const unknown = partitions.filter(
    ({ policy, state, topic }) => policy === null && state === null && topic !== "__cluster_metadata",
  );
  if (unknown.length === 0) return;
  out.line();
  out.paragraph(
    "  ",
    `No metadata log here has the configs of ${counted(unknown.length, "partition")}, so what should have been deleted from ${unknown.length === 1 ? "it" : "them"} is unknown. Give the node's metadata directory too.`,
  );
}

export function formatUsage(report: UsageReport, terminal: Terminal): string {
  const { sizeBytes, otherBytes, topics, partitions, days, producers, findings, asOf } = report;
  const out = new TerminalText(terminal);
  out.paragraph(
    "USAGE: ",
    `${formatSize(sizeBytes)} in the segments of ${counted(partitions.length, "partition")}, and ${formatSize(otherBytes)} beside them, as of ${formatTime(asOf)}.`,
    "bold",
  );
  const policies = new Map(
    partitions.flatMap(({ topic, policy }) => (policy === null ? [] : [[topic, policyText(policy)]])),
  );
  writeRows(
    out,
    "TOPIC|SIZE||AVERAGE BATCH|COMPRESSION|KEPT",
    sized(topics, (topic) => [
      topic.topic ?? "(no name)",
      batchText(topic),
      codecText(topic),
      policies.get(topic.topic) ?? "",
    ]),
    SHOWN_TOPICS,
  );
  writeRows(
    out,
    "PARTITION|SIZE||SEGMENTS|RECORDS",
    sized(partitions, (own) => [own.path, grouped(own.segments), grouped(own.records)]),
    SHOWN_PARTITIONS,
  );
  writeRows(
    out,
    "DAY|WRITTEN AND STILL HERE|",
    sized(days.toReversed(), ({ day }) => [day ?? "(no time)"]),
    SHOWN_DAYS,
  );
  writeRows(
    out,
    "PRODUCER ID|SIZE||TOPIC",
    sized(producers, ({ producerId, topic }) => [String(producerId), topic ?? ""]),
    SHOWN_PRODUCERS,
  );
  writeRows(
    out,
    "PARTITION|KEYS|TOMBSTONES|COMPACTION FREES|UNPACKED|HOTTEST KEY",
    partitions.flatMap(keyRow),
    SHOWN_PARTITIONS,
  );
  writeCauses(out, report);
  if (findings.length > 0) {
    out.line();
    out.paragraph(
      "  ",
      `${counted(findings.length, "place is", "places are")} damaged or could not be read, the first in ${findings[0]?.path}. segscan check says more.`,
    );
  }
  return out.toString();
}
