// Formats the groups report as text.

import { reportText, writeFinding } from "../../findings/text.js";
import { OFFSETS_TOPIC } from "../../format/files/names.js";
import type { Terminal, TerminalText } from "../../text/terminal.js";
import { counted, formatTime, numberList } from "../../text/units.js";
import type { CoordinatorShard, GroupReport, GroupsReport } from "./result.js";

const MAX_OUT_OF_RANGE = 3;

const SHARD_SENTENCES = {
  loaded: "replays to its end",
  failed: "FAILED: a coordinator cannot load it. Its groups are shown using only the records that can be replayed",
  gap: "has a GAP: records are damaged, missing or not among these files, so groups and offsets may be absent or old",
};

export function shardSentence({ path, state, isUsed }: CoordinatorShard): string {
  return `${path} ${SHARD_SENTENCES[state]}.${isUsed ? "" : " Another replica, which is longer, or as long and less damaged, is used."}`;
}

/** What the files leave unknown. */
export function unknownSentences({ absentShards, shardCount, isShardCountGuessed, notFound }: GroupsReport): string[] {
  const absent = `${absentShards.length} of the ${shardCount} shards of ${OFFSETS_TOPIC} ${absentShards.length === 1 ? "has" : "have"} no files here (${numberList(absentShards)}), so nothing is known of their groups.`;
  return [
    ...(absentShards.length > 0 ? [absent] : []),
    ...(isShardCountGuessed
      ? [
          `No metadata log here says how many shards ${OFFSETS_TOPIC} has. Any others, and their groups, are not among these files.`,
        ]
      : []),
    ...notFound.map(({ id, shard, isShardAbsent }) =>
      isShardAbsent
        ? `Group ${JSON.stringify(id)} would be in ${shard === null ? "a shard that may not be here" : `shard ${shard}, which has no files here`}.`
        : `Shard ${shard} has no group ${JSON.stringify(id)}. If its offsets expired, --include-expired may still find them.`,
    ),
  ];
}

function writeGroup(
  out: TerminalText,
  { id, kind, protocolType, shard, shardState, members, offsets }: GroupReport,
  outside: ReadonlySet<string>,
): void {
  const type = kind === null ? "deleted" : kind === "classic" ? `classic, ${protocolType || "offsets only"}` : kind;
  out.heading(id, `  ${type}  ${counted(members.length, "member")}${shard === null ? "" : `  shard ${shard}`}`, [
    "red",
    shardState === "loaded" ? "" : `  ${shardState.toUpperCase()}`,
  ]);
  for (const { id: member, clientId, clientHost, assignment } of members) {
    const held = assignment.map(({ topic, topicId, partitions }) => `${topic ?? topicId}:${numberList(partitions)}`);
    out.line(`  member ${member}  ${clientId} ${clientHost}  ${held.join(" ")}`.trimEnd());
  }
  if (offsets.length === 0) return;
  const rows = offsets.map(({ topic, partition, offset, logEndOffset, lag, commitTimestamp, isExpired }) =>
    [
      topic,
      partition,
      offset,
      logEndOffset ?? "-",
      lag ?? "-",
      `${formatTime(commitTimestamp)}${isExpired ? "  expired" : ""}${outside.has(`${id} ${topic}-${partition}`) ? "  OUT OF RANGE" : ""}`,
    ].map(String),
  );
  out.table("  ", ["TOPIC", "PARTITION", "OFFSET", "LOG-END", "LAG", "COMMITTED"], rows);
}

export function formatGroups(report: GroupsReport, terminal: Terminal): string {
  const { verdict, shards, groups, findings, outOfRange } = report;
  const count = (wanted: CoordinatorShard["state"]): number => shards.filter(({ state }) => state === wanted).length;
  const troubles = [
    count("failed") > 0 ? ` ${counted(count("failed"), "shard")} cannot be loaded.` : "",
    count("gap") > 0 ? ` ${counted(count("gap"), "shard has", "shards have")} a gap.` : "",
    outOfRange.length > 0
      ? ` ${counted(outOfRange.length, "committed offset is", "committed offsets are")} out of range.`
      : "",
  ];
  const out = reportText(
    terminal,
    verdict,
    `${counted(groups.length, "group")} in ${counted(shards.length, "shard")}.${troubles.join("")}`,
  );
  for (const sentence of unknownSentences(report)) out.paragraph("", sentence);
  for (const finding of findings) out.paragraph("", `${finding.file}: ${finding.message}`);
  for (const shard of shards.filter((found) => found.state !== "loaded" || found.findings.length > 0)) {
    out.line();
    out.paragraph("", shardSentence(shard));
    for (const finding of shard.findings.slice(0, 20)) writeFinding(out, finding, "  ");
  }
  if (outOfRange.length > 0) out.line();
  for (const finding of outOfRange.slice(0, MAX_OUT_OF_RANGE)) writeFinding(out, finding, "");
  out.more(outOfRange.length - MAX_OUT_OF_RANGE);
  const outside = new Set(outOfRange.map(({ details }) => `${details.group} ${details.topic}-${details.partition}`));
  for (const group of groups) writeGroup(out, group, outside);
  return out.toString();
}
