import { type Command, Option } from "commander";
import { UsageError } from "../base/errors.js";
import { diagnoseLine } from "../features/explain/error-lines.js";
import { explainBytes } from "../features/explain/explain-bytes.js";
import { problemsIn } from "../features/explain/server-log.js";
import { isFindingCode, writeBytes, writeCode, writeDiagnosis, writeProblems } from "../features/explain/text.js";
import { WORDING } from "../findings/finding.js";
import { verdictOf } from "../findings/verdict.js";
import { withLogs } from "../node/disk-logs.js";
import { failureOf } from "../storage/failures.js";
import { STANDARD_INPUT } from "../storage/storage.js";
import { TerminalText } from "../text/terminal.js";
import { conclude } from "./exit-status.js";
import { terminalOf, writeOutput } from "./output.js";
import { readText } from "./text-input.js";
import { offset, type RemoteFlags, refuseTerminalInput, tieredOf, wholeNumber, withRemoteFlags } from "./values.js";

const usage = (): string =>
  `Give a path with --offset or --position, a line with --error, a log with --log, or one of these codes: ${Object.keys(WORDING).join(", ")}.`;
const RULE_OUT = "To rule the files out, run: segscan check LOG_DIR --deep";

async function explainLog(out: TerminalText, path: string): Promise<void> {
  refuseTerminalInput([path]);
  const text = await readText(path).catch((error: unknown) => {
    throw new UsageError(`${path} cannot be read: ${failureOf(error).reason}`);
  });
  if (text.trim() === "" && path === STANDARD_INPUT) throw new UsageError(usage());
  const { problems, echoes } = problemsIn(text);
  if (problems.length === 0)
    throw new UsageError(
      text.slice(0, 1024).includes("\0")
        ? "That log is not text. If it is compressed, unpack it into a pipe."
        : `That log has no error that segscan knows. ${RULE_OUT}`,
    );
  writeProblems(out, problems, echoes);
}

async function explain(
  subject: string | undefined,
  flags: RemoteFlags & { offset?: bigint; position?: number; error?: string; log?: string; showSecrets?: boolean },
): Promise<void> {
  const out = new TerminalText(terminalOf(process.stdout));
  const focus =
    flags.offset !== undefined
      ? { offset: flags.offset }
      : flags.position !== undefined
        ? { position: flags.position }
        : null;

  const isPiped =
    subject === undefined && focus === null && flags.error === undefined
      ? !process.stdin.isTTY
      : flags.error === STANDARD_INPUT;
  if (flags.log !== undefined || isPiped) await explainLog(out, flags.log ?? STANDARD_INPUT);
  else if (flags.error !== undefined) {
    const diagnosis = diagnoseLine(flags.error);
    if (diagnosis === null) throw new UsageError(`That line is not one that segscan knows. ${RULE_OUT}`);
    writeDiagnosis(out, diagnosis);
  } else if (subject !== undefined && focus !== null) {
    const explained = await withLogs([subject], { tiered: tieredOf(flags) }, (logs) =>
      explainBytes(logs, focus, flags.showSecrets),
    );
    conclude(verdictOf(explained.spot.finding === undefined ? [] : [explained.spot.finding]));
    writeBytes(out, explained);
  } else if (subject !== undefined && isFindingCode(subject)) writeCode(out, subject);
  else throw new UsageError(usage());
  writeOutput(out.toString());
}

const HELP = `
Examples:
  segscan explain /var/lib/kafka/orders-0 --offset 23769420
  segscan explain 00000000000023000000.log --position 10286031
  segscan explain zero-hole
  segscan explain --log /var/log/kafka/server.log
  segscan explain --error "Record size 0 is less than the minimum record overhead (14)"`;

export function addExplain(program: Command): void {
  const command = program
    .command("explain")
    .description("explain the bytes at an offset or position, a finding code, an error line or a whole log")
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
    .option("--show-secrets", "also show the bytes of credentials and secret configs in the metadata log")
    .option("--error <line>", "a line from a broker's or a client's log")
    .addOption(
      new Option(
        "--log <file>",
        "a whole server.log, of which the first cause is explained; - is standard input",
      ).conflicts(["offset", "position"]),
    );
  withRemoteFlags(command).addHelpText("after", HELP).action(explain);
}
