import { type Command, Option } from "commander";
import { UsageError } from "../base/errors.js";
import { diagnoseLine } from "../features/explain/error-lines.js";
import { explainBytes } from "../features/explain/explain-bytes.js";
import { isFindingCode, writeBytes, writeCode, writeDiagnosis } from "../features/explain/text.js";
import { WORDING } from "../findings/finding.js";
import { verdictOf } from "../findings/verdict.js";
import { withLogs } from "../node/disk-logs.js";
import { TerminalText } from "../text/terminal.js";
import { conclude } from "./exit-status.js";
import { terminalOf, writeOutput } from "./output.js";
import { offset, wholeNumber } from "./values.js";

async function explain(
  subject: string | undefined,
  flags: { offset?: bigint; position?: number; error?: string },
): Promise<void> {
  const out = new TerminalText(terminalOf(process.stdout));
  const focus =
    flags.offset !== undefined
      ? { offset: flags.offset }
      : flags.position !== undefined
        ? { position: flags.position }
        : null;
  if (flags.error !== undefined) {
    const diagnosis = diagnoseLine(flags.error);
    if (diagnosis === null)
      throw new UsageError(
        "That line is not one that segscan knows. To rule the files out, run: segscan check LOG_DIR --deep",
      );
    writeDiagnosis(out, diagnosis);
  } else if (subject !== undefined && focus !== null) {
    const explained = await withLogs([subject], {}, (logs) => explainBytes(logs, focus));
    conclude(verdictOf(explained.spot.finding === undefined ? [] : [explained.spot.finding]));
    writeBytes(out, explained);
  } else if (subject !== undefined && isFindingCode(subject)) writeCode(out, subject);
  else
    throw new UsageError(
      `Give a path with --offset or --position, a line with --error, or one of these codes: ${Object.keys(WORDING).join(", ")}.`,
    );
  writeOutput(out.toString());
}

const HELP = `
Examples:
  segscan explain /var/lib/kafka/orders-0 --offset 23769420
  segscan explain 00000000000023000000.log --position 10286031
  segscan explain zero-hole
  segscan explain --error "Record size 0 is less than the minimum record overhead (14)"`;

export function addExplain(program: Command): void {
  program
    .command("explain")
    .description("explain the bytes at an offset or position, a finding code, or an error line")
    .argument("[path or code]")
    .addOption(
      new Option("--offset <offset>", "the batch that holds this offset")
        .argParser(offset)
        .conflicts(["position", "error"]),
    )
    .addOption(
      new Option("--position <byte>", "the batch that holds this byte")
        .argParser(wholeNumber(0, Number.MAX_SAFE_INTEGER))
        .conflicts("error"),
    )
    .option("--error <line>", "a line from a broker's or a client's log")
    .addHelpText("after", HELP)
    .action(explain);
}
