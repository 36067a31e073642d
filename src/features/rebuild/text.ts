// A rebuild's plan, for a person.

import { sum } from "../../base/collections.js";
import { metadataVersionName } from "../../state/metadata/features.js";
import { METADATA_VERSION } from "../../state/metadata/image.js";
import { type Command, writeClosing } from "../../text/commands.js";
import { SHOWN_ROWS, writeNotices, writeRows } from "../../text/plan.js";
import { type Terminal, TerminalText } from "../../text/terminal.js";
import { counted, numberList } from "../../text/units.js";
import type { RebuildPlan, TopicPlan } from "./result.js";

function topicRow({ name, id, isRecorded, partitions }: TopicPlan): string[] {
  const factors = [...new Set(partitions.map(({ replicas }) => replicas.length))];
  return [name, id, String(partitions.length), numberList(factors), isRecorded ? "metadata" : "disks"];
}

/** Only the partitions that are not simply whole on every replica. */
function partitionRows({ name, partitions }: TopicPlan): string[][] {
  return partitions
    .filter(({ state, isr, replicas }) => state !== "online" || isr.length < replicas.length)
    .map(({ partition, state, isr, replicas, directories }) => {
      const ends = replicas.map((id) => {
        const own = directories.find(({ brokerId }) => brokerId === id);
        return `${id}: ${own?.logEndOffset ?? "none"}${(own?.verdict ?? "healthy") === "healthy" ? "" : ` (${own?.verdict})`}`;
      });
      return [`${name}-${partition}`, state, isr.join(), ends.join(", ")];
    });
}

function writeSummary(out: TerminalText, { clusterId, copy, copies, quorum, features, nodes }: RebuildPlan): void {
  const field = (label: string, text: string): void => out.paragraph(`  ${label.padEnd(10)}`, text);
  field("Cluster", clusterId ?? "unknown");
  const lost = copies.length === 0 ? "No copy survives" : "No copy here is sound";
  field(
    "Metadata",
    copy === null
      ? `${lost}, so the topics come from the disks.`
      : `${copy.path}, up to offset ${copy.endOffset} in epoch ${copy.epoch}.${copy.isOlder ? " The disks are newer." : ""}`,
  );
  const voters = quorum.voters.map(({ id, endpoints: [first] }) =>
    first ? `${id}@${first.name}://${first.host}:${first.port}` : String(id),
  );
  field("Voters", `${voters.join(", ") || "none"} (${quorum.isDynamic ? "dynamic" : "static"} quorum)`);
  const levels = Object.entries(features).map(
    ([name, level]) => `${name}=${name === METADATA_VERSION ? (metadataVersionName(level) ?? level) : level}`,
  );
  field("Features", levels.join(", "));
  writeRows(
    out,
    "NODE|GETS THE NEW METADATA LOG IN",
    nodes.map(({ id, metadataLogDir, isNew }) => [String(id), metadataLogDir + (isNew ? " (new)" : "")]),
  );
}

export function formatRebuild(
  plan: RebuildPlan,
  headline: string,
  closing: readonly (string | Command)[],
  terminal: Terminal,
): string {
  const { topics, nodes, renames, acls, scramUsers, copy } = plan;
  const out = new TerminalText(terminal);
  const partitions = counted(
    sum(topics, (topic) => topic.partitions.length),
    "partition",
  );
  out.line(
    [plan.status === "blocked" ? "red" : "green", `${headline}:`],
    ` ${counted(topics.length, "topic")} with ${partitions}, on ${counted(nodes.length, "node")}.`,
  );
  out.line();
  writeSummary(out, plan);
  writeRows(out, "TOPIC|ID|PARTITIONS|REPLICAS|KNOWN FROM", topics.map(topicRow));
  writeRows(out, "PARTITION|STATE|MAY LEAD|LOG END OFFSET ON EACH BROKER", topics.flatMap(partitionRows));
  writeRows(
    out,
    "RENAME|TO",
    renames.map(({ from, to }) => [from, to.slice(to.search(/[^/\\]*$/))]),
  );
  // An older copy can bring back a right that has been taken away since, so each one must be seen.
  const limit = copy === null || copy.isOlder ? Number.POSITIVE_INFINITY : SHOWN_ROWS;
  writeRows(
    out,
    "ACL THAT COMES BACK|NAME|PATTERN|PRINCIPAL|HOST|OPERATION|PERMISSION",
    acls.map(Object.values),
    limit,
  );
  writeRows(
    out,
    "USER THAT COMES BACK|MECHANISM",
    scramUsers.map(({ name, mechanism }) => [name, mechanism]),
    limit,
  );
  writeNotices(out, plan);
  out.line();
  writeClosing(out, closing);
  return out.toString();
}
