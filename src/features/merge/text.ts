import type { OffsetRange } from "../../base/ranges.js";
import { reportText, VERDICT_STYLES } from "../../findings/text.js";
import type { Terminal, TerminalText } from "../../text/terminal.js";
import { counted, formatOffsets, grouped } from "../../text/units.js";
import type { Place, Replica } from "./losses.js";
import type { MergedReport } from "./merge.js";
import { type Danger, HARMLESS_DANGERS, type Risk } from "./risks.js";
import { lackedBy } from "./stored-report.js";

const MAX_LISTED = 5;
const MAX_LINES_EACH = 10;

const DANGER_TEXTS: Readonly<Record<Danger, string>> = {
  "only-in-sync-replica": "the only in-sync replica is damaged: copy it, and do not restart its broker",
  "no-intact-copy": "no replica has some of the damaged offsets",
  "leader-damaged": "the leader is damaged",
  "no-certain-copy": "some of the damaged offsets may be on no replica",
  "offsets-absent": "a replica lacks offsets, though no byte is damaged",
  "replicas-diverge": "replicas hold different records",
  "in-sync-replica-damaged": "an in-sync follower is damaged, and may become the leader",
  "replica-damaged": "a replica is damaged",
  "uncommitted-divergence": "replicas differ above a high watermark, which heals when they next follow",
};

function nameOf({ host, brokerId, path }: Place): string {
  return `${host === null ? "" : `${host}:`}${path}${brokerId === null ? "" : ` (broker ${brokerId})`}`;
}

const rangesText = (ranges: readonly OffsetRange[]): string =>
  ranges.map(({ first, last }) => formatOffsets(first, last)).join(", ");

function writeSome<T>(out: TerminalText, items: readonly T[], most: number, write: (item: T) => void): void {
  for (const item of items.slice(0, most)) write(item);
  out.more(items.length - most);
}

function writeRisk(out: TerminalText, risk: Risk): void {
  const { assignment, unreportedBrokers, danger } = risk;
  out.line();
  out.line(["bold", `${risk.topic}-${risk.partition}`], "  ", [
    HARMLESS_DANGERS.includes(danger) ? "yellow" : "red",
    DANGER_TEXTS[danger],
  ]);
  if (assignment !== null)
    out.line(
      `  leader ${assignment.leader ?? "none"}; in sync ${assignment.isr.join() || "none"}; replicas ${assignment.replicas.join()}`,
    );
  for (const place of risk.damaged)
    if (!risk.losses.some(({ host, path }) => host === place.host && path === place.path))
      out.line(`  ${nameOf(place)} is damaged, with no record unreadable`);
  writeSome(out, risk.losses, MAX_LINES_EACH, (loss) => {
    out.line(`  ${nameOf(loss)} cannot read ${rangesText([loss.lostOffsets])}`);
    for (const copy of loss.intactOn)
      out.line("    ", ["green", "intact"], ` on ${nameOf(copy)}: ${rangesText(copy.offsets)}`);
    for (const copy of loss.possiblyOn)
      out.line(
        "    ",
        ["yellow", "possibly"],
        ` on ${nameOf(copy)}, unless compacted or repaired away: ${rangesText(copy.offsets)}`,
      );
    if (loss.onNoReplica.length > 0) out.line("    ", ["red", "on no replica"], `: ${rangesText(loss.onNoReplica)}`);
  });
  writeSome(out, risk.divergences, MAX_LINES_EACH, ({ kind, first, last, sides }) => {
    const how = {
      "topic-id": "belong to different topics of this name",
      "leader-epoch": `have different leader epochs from offset ${first} on`,
      contents: `first differ somewhere in ${formatOffsets(first, last)}`,
    }[kind];
    out.line(`  These ${how}:`);
    for (const side of sides) out.line(`    ${side.map(nameOf).join(", ")}`);
  });
  if (unreportedBrokers.length > 0)
    out.line(`  No report covers the replica on broker ${unreportedBrokers.join(", ")}.`);
}

function writeReplica(out: TerminalText, replica: Replica): void {
  out.line();
  out.line(["bold", nameOf(replica)], "  ", [VERDICT_STYLES[replica.verdict], replica.verdict]);
  const notable = replica.findings.filter(({ severity }) => severity !== "info");
  writeSome(out, notable, MAX_LINES_EACH, ({ severity, code, file, message, lostOffsets }) => {
    out.line(`  ${severity} ${code}  ${file ?? ""}`.trimEnd());
    // A replica's losses are listed with its risk.
    const lost = replica.remote === undefined || lostOffsets === null ? null : lackedBy({ code, lostOffsets });
    out.paragraph("    ", lost === null ? message : `${message} Lost: ${rangesText([lost])}.`);
  });
}

/** Formats the merged report: the verdict, the partitions by danger, then what each host found. */
export function formatMerged(
  { verdict, depth, hosts, findings, risks, partitions }: MergedReport,
  terminal: Terminal,
  isVerbose = false,
): string {
  const unhealthy = partitions.filter((replica) => replica.verdict !== "healthy");
  const warned = partitions.filter(
    (replica) => replica.verdict === "healthy" && replica.findings.some(({ severity }) => severity === "warning"),
  );
  const damaged = unhealthy.filter((replica) => replica.verdict === "damaged").length;
  const diverged = risks.filter(({ divergences }) => divergences.some(({ isUncommitted }) => !isUncommitted)).length;
  const remote = partitions.filter((replica) => replica.remote !== undefined).length;
  const ofHosts = `${counted(partitions.length - remote, "replica")} on ${counted(hosts.length, "host")}`;
  const ofBuckets = counted(remote, "remote partition");
  const total = remote === 0 ? ofHosts : remote === partitions.length ? ofBuckets : `${ofHosts} and ${ofBuckets}`;
  const sentences = [
    verdict === "damaged" && damaged + diverged === 0 ? "A node or a log directory has errors." : "",
    damaged > 0 ? `Damage in ${grouped(damaged)} of ${total}.` : `No damage was found in ${total}.`,
    diverged > 0 ? `The replicas of ${counted(diverged, "partition")} diverge.` : "",

    warned.length > 0 ? `Warnings in ${counted(warned.length, "healthy replica")}.` : "",
    verdict === "incomplete" ? "Not everything was checked." : "",
    depth === "listing" ? "A report is from --quick, which reads no segment." : "",
  ];
  const max = isVerbose ? Number.POSITIVE_INFINITY : MAX_LISTED;
  const out = reportText(terminal, verdict, sentences.filter(Boolean).join(" "));
  const notable = findings.filter(({ severity }) => severity !== "info");
  writeSome(out, notable, max, ({ host, severity, code, file, message }) => {
    out.line();
    out.line(
      [severity === "error" ? "red" : "yellow", `${severity} ${code}`],
      `  ${[host, file].filter(Boolean).join(":")}`.trimEnd(),
    );
    out.paragraph("  ", message);
  });
  writeSome(out, risks, max, (risk) => writeRisk(out, risk));
  writeSome(out, [...unhealthy, ...warned], max, (replica) => writeReplica(out, replica));
  return out.toString();
}
