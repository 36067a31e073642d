// Formats the transactions report as text.

import { VERDICT_STYLES } from "../../findings/text.js";
import { TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import { abortCommand, SERVER, topicFlag } from "../../text/commands.js";
import { shellPath, shellWord } from "../../text/escape.js";
import { type Terminal, TerminalText } from "../../text/terminal.js";
import { counted, formatTime, numberList } from "../../text/units.js";
import { transactionKey } from "../repair/steps.js";
import type { PartitionTransactions, TransactionReport, TransactionsReport } from "./result.js";

function reasonOf(transaction: TransactionReport): string {
  const { status, transactionalId, coordinatorState, outcome, isAbortSafe, isDoubtful } = transaction;
  const doubt = isDoubtful ? " Its marker may be in bytes that could not be read." : "";
  const id = JSON.stringify(transactionalId);
  if (status === "in-flight")
    return `Its coordinator has ${id} as ${coordinatorState} with this partition, and will end it.${doubt}`;
  if (status === "ended-elsewhere") return "This replica is behind: a longer one has its marker.";
  if (status === "unknown")
    return `Its coordinator's records are not among these files, so it may be in flight, hanging, or committed with its marker lost.${doubt}`;
  if (outcome !== null)
    return `Its coordinator ${outcome === "commit" ? "committed" : "aborted"} it, but this log has no marker.${doubt}`;
  const known =
    transactionalId === null
      ? "No coordinator whose records are here knows this producer"
      : `Its coordinator has ${id} as ${coordinatorState}, and not with this transaction open`;
  const past = isAbortSafe ? "It was never committed." : "The records do not show whether it was committed.";
  return `${known}, so it may never be ended. ${past}${doubt}`;
}

/** A note and its commands. It is left out if there are none. */
function writeStep(out: TerminalText, note: string, lines: readonly string[]): void {
  if (lines.length > 0) out.paragraph("  ", note);
  for (const line of lines) out.command("    ", line);
}

function writeAdvice(out: TerminalText, { path, topic, partition, transactions }: PartitionTransactions): void {
  const suspects = transactions.filter(({ status }) => status === "possibly-hanging" || status === "unknown");
  if (suspects.length === 0) return;
  writeStep(
    out,
    "Copies of files can be stale, so ask the cluster first. This passes over producers that wrote in the last 15 minutes, unless you lower that with --max-transaction-timeout MINUTES:",
    [`kafka-transactions ${SERVER} find-hanging ${topicFlag(topic)} --partition ${partition ?? "PARTITION"}`],
  );
  const safe = suspects.filter(({ isAbortSafe }) => isAbortSafe);
  writeStep(
    out,
    "Abort only a transaction that it lists:",
    safe.map(({ firstOffset }) => abortCommand(topic, partition, firstOffset)),
  );
  const repairs = suspects
    .filter(({ status, isAbortSafe }) => status === "possibly-hanging" && !isAbortSafe)
    .map(({ firstOffset, outcome }) => {
      const decision = `${transactionKey(`${topic}-${partition}`, firstOffset)}=${outcome ?? "OUTCOME"}`;
      return `segscan repair ${shellPath(path)} --outcome ${shellWord(decision)}`;
    });
  if (safe.length === suspects.length) return;
  out.paragraph(
    "  ",
    `Do not abort ${safe.length > 0 ? "any other" : "one"} just because it is listed: if it was committed, that hides its records for good.`,
  );
  const isUndecided = suspects.some(({ outcome, isAbortSafe }) => outcome === null && !isAbortSafe);
  writeStep(
    out,
    `This plans a repair that writes the marker. Add --replica if another copy has it.${isUndecided ? " OUTCOME is commit or abort, as the application that wrote the records says." : ""}`,
    repairs,
  );
}

function writePartition(out: TerminalText, found: PartitionTransactions): void {
  const { path, lastStableOffset, logEndOffset, transactions } = found;
  out.heading(path, `  last stable offset ${lastStableOffset}, log end offset ${logEndOffset ?? "unknown"}`);
  for (const [at, transaction] of transactions.entries()) {
    const { status, producerId, producerEpoch, firstOffset, timestamp } = transaction;
    const about = `  producer ${producerId} epoch ${producerEpoch}, from offset ${firstOffset}, ${formatTime(timestamp)}`;
    out.line("  ", [status === "possibly-hanging" ? "red" : status === "unknown" ? "yellow" : "green", status], about);
    out.paragraph(
      "    ",
      `${at === 0 ? "It pins the last stable offset: read_committed consumers stop there. " : ""}${reasonOf(transaction)}`,
    );
  }
  writeAdvice(out, found);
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
