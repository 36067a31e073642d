// A restore's plan, for a person.

import { sum } from "../../base/collections.js";
import { type Command, writeClosing } from "../../text/commands.js";
import { writeNotices, writeRows } from "../../text/plan.js";
import { type Terminal, TerminalText } from "../../text/terminal.js";
import { counted, formatOffsets, formatSize, grouped } from "../../text/units.js";
import type { PartitionRestore, RestorePlan, TopicRestore } from "./result.js";

const total = (partitions: readonly PartitionRestore[], field: "records" | "recordsBefore"): bigint =>
  partitions.reduce((count, partition) => count + partition[field], 0n);

function topicRow({ source, target, isCreated, partitions }: TopicRestore): string[] {
  const before = total(partitions, "recordsBefore");
  const state = before > 0n ? `has ${grouped(before)}` : isCreated === null ? "not asked" : isCreated ? "new" : "empty";
  const sizeBytes = sum(partitions, (partition) => partition.sizeBytes);
  return [
    source === target ? source : `${source} as ${target}`,
    String(partitions.length),
    grouped(total(partitions, "records")),
    formatSize(sizeBytes),
    state,
  ];
}

function filledRows({ source, partitions }: TopicRestore): string[][] {
  return partitions.flatMap(({ partition, filled }) =>
    filled.map(({ replica, offsets }) => [
      `${source}-${partition}`,
      formatOffsets(offsets.first, offsets.last),
      replica,
    ]),
  );
}

export function formatRestore(
  plan: RestorePlan,
  headline: string,
  closing: readonly (string | Command)[],
  terminal: Terminal,
): string {
  const { topics, groups, copy } = plan;
  const out = new TerminalText(terminal);
  const records = total(
    topics.flatMap(({ partitions }) => partitions),
    "records",
  );
  out.line(
    [plan.status === "blocked" ? "red" : "green", `${headline}:`],
    ` ${counted(records, "record")} of ${counted(topics.length, "topic")}, and the offsets of ${counted(groups.length, "group")}.`,
  );
  if (copy !== null) out.paragraph("  ", `The topics' configs are from ${copy.path}.`);
  writeRows(out, "TOPIC|PARTITIONS|RECORDS|SIZE|TARGET BEFORE", topics.map(topicRow));
  writeRows(out, "HOLE IN|AT|FILLED FROM", topics.flatMap(filledRows));
  const positions = groups.flatMap(({ id, offsets }) =>
    offsets.map(({ topic, partition, sourceOffset, targetOffset }) => [
      id,
      `${topic}-${partition}`,
      String(sourceOffset),
      String(targetOffset),
    ]),
  );
  writeRows(out, "GROUP|PARTITION|OLD OFFSET|NEW OFFSET", positions);
  writeNotices(out, plan);
  out.line();
  writeClosing(out, closing);
  return out.toString();
}
