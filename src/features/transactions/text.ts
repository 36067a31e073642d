// Formats the transactions report as text.

import { VERDICT_STYLES } from "../../findings/text.js";
import { TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import { abortCommand, SERVER, topicFlag } from "../../text/commands.js";
import { type Terminal, TerminalText } from "../../text/terminal.js";
import { counted, formatTime, numberList } from "../../text/units.js";
import type { PartitionTransactions, TransactionReport, TransactionsReport } from "./result.js";

function reasonOf({ status, transactionalId, coordinatorState, isDoubtful }: TransactionReport): string {
  const doubt = isDoubtful ? " Its marker may be in bytes that could not be read." : "";
  const id = JSON.stringify(transactionalId);
  if (status === "in-flight")
    return `Its coordinator has ${id} as ${coordinatorState} with this partition, and will end it.${doubt}`;
  if (status === "ended-elsewhere") return "This replica is behind: a longer one has its marker.";
  if (status === "unknown")
    return `Its coordinator's records are not among these files, so it may be in flight or hanging.${doubt}`;
  const known =
    transactionalId === null
      ? "No coordinator whose records are here knows this producer"
      : `Its coordinator has ${id} as ${coordinatorState}, and not with this transaction open`;
  return `${known}, so it may never be ended.${doubt}`;
}

function writePartition(
  out: TerminalText,
  { path, topic, partition, lastStableOffset, logEndOffset, transactions }: PartitionTransactions,
): void {
  out.line();
  out.line(["bold", path], `  last stable offset ${lastStableOffset}, log end offset ${logEndOffset ?? "unknown"}`);
  for (const [at, transaction] of transactions.entries()) {
    const { status, producerId, producerEpoch, firstOffset, timestamp } = transaction;
    const about = `  producer ${producerId} epoch ${producerEpoch}, from offset ${firstOffset}, ${formatTime(timestamp)}`;
    out.line("  ", [status === "possibly-hanging" ? "red" : status === "unknown" ? "yellow" : "green", status], about);
    out.paragraph(
      "    ",
      `${at === 0 ? "It pins the last stable offset: read_committed consumers stop there. " : ""}${reasonOf(transaction)}`,
    );
  }
  const suspects = transactions.filter(({ status }) => status === "possibly-hanging" || status === "unknown");
  if (suspects.length === 0) return;
  out.paragraph("  ", "Copies of files can be stale. Ask the cluster first:");
  out.line("    ", [
    "cyan",
    `kafka-transactions ${SERVER} find-hanging ${topicFlag(topic)} --partition ${partition ?? "PARTITION"}`,
  ]);
  out.paragraph("  ", "Abort only a transaction that it lists:");
  for (const { firstOffset } of suspects) out.line("    ", ["cyan", abortCommand(topic, partition, firstOffset)]);
}

export function formatTransactions(report: TransactionsReport, terminal: Terminal): string {
  const { verdict, partitions, checkedPartitions, stateShards, findings } = report;
  const out = new TerminalText(terminal);
  const all = partitions.flatMap(({ transactions }) => transactions);
  const hanging = all.filter(({ status }) => status === "possibly-hanging").length;
  const summary = `${counted(all.length, "open transaction")} in ${counted(checkedPartitions, "partition")}${hanging > 0 ? `, ${hanging} possibly hanging` : ""}.`;
  out.paragraph(`${hanging > 0 ? "HANGING" : verdict.toUpperCase()}: `, summary, VERDICT_STYLES[verdict]);
  if (all.some(({ status }) => status === "unknown")) {
    const which = stateShards.absent.length === 0 ? "all partitions" : `partitions ${numberList(stateShards.absent)}`;
    out.paragraph("", `To tell hanging from in flight, give ${which} of ${TRANSACTIONS_TOPIC} too, intact.`);
  }
  for (const { path, file, code, message } of findings.slice(0, 20))
    out.paragraph("", `${path}${file === null || path.endsWith(file) ? "" : `/${file}`}: ${code}: ${message}`);
  for (const partition of partitions) writePartition(out, partition);
  return out.toString();
}
