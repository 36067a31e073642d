import { type Command, Option } from "commander";
import { checkTree, requireTargets } from "../features/check/check-logs.js";
import { writeFinding } from "../features/check/text.js";
import { anatomyAt, headerBefore } from "../features/explain/anatomy.js";
import { diagnoseLine } from "../features/explain/error-lines.js";
import { absenceOf, type Focus, locate } from "../features/explain/locate.js";
import { SegmentBrowser } from "../features/explain/segment-browser.js";
import {
  FIELD_PREVIEW_BYTES,
  isFindingCode,
  writeAnatomy,
  writeCode,
  writeDiagnosis,
  writeHex,
} from "../features/explain/text.js";
import { FINDINGS } from "../findings/finding.js";
import { discover } from "../log/discover.js";
import { listTarget, type SegmentFile } from "../log/partition.js";
import { DiskStorage } from "../node/disk-storage.js";
import { bytesAt } from "../storage/byte-source.js";
import { withSource } from "../storage/input.js";
import { TerminalText } from "../text/terminal.js";
import { exitStatusOf, UsageError } from "./exit-status.js";
import { terminalOf, writeOutput } from "./output.js";
import { offset, wholeNumber } from "./values.js";

const MAX_OTHER_FIELDS = 10;
const HEX_BYTES = 64;

function segmentFor(tree: DiskStorage, path: string, focus: Focus): SegmentFile {
  const discovery = discover(tree, [path]);
  requireTargets(discovery);
  const [target, other] = discovery.targets;
  const segments = target === undefined || other !== undefined ? [] : listTarget(tree, target).segments;
  const segment =
    "offset" in focus
      ? (segments.findLast(({ baseOffset }) => (baseOffset ?? 0n) <= focus.offset) ?? segments[0])
      : segments.length === 1
        ? segments[0]
        : undefined;
  if (segment?.status?.kind !== "file")
    throw new UsageError(
      `${path}: give one segment file${"offset" in focus ? ", or one partition directory" : " for a position"}.`,
    );
  if ("position" in focus && focus.position >= segment.status.sizeBytes)
    throw new UsageError(`${path} has only ${segment.status.sizeBytes} bytes.`);
  return segment;
}

async function explainBytes(out: TerminalText, path: string, focus: Focus): Promise<void> {
  const tree = new DiskStorage();
  const segment = segmentFor(tree, path, focus);
  const findings = (await checkTree(tree, [segment.path])).partitions[0]?.findings ?? [];
  const refusal = findings.find(({ code }) => code === "not-a-segment" || code === "unreadable-file");
  if (refusal !== undefined) throw new UsageError(`${path}: ${refusal.message}`);
  await withSource(tree.open(segment.path), async (source) => {
    const spot = await locate(await SegmentBrowser.open(source, segment), findings, focus, source.sizeBytes ?? 0);
    const absence = absenceOf(focus, spot);
    if (absence !== null && !spot.isLost && spot.record === null) throw new UsageError(`${segment.path}: ${absence}`);
    out.line(["bold", segment.path]);
    if (absence !== null) out.line(absence);
    if (spot.finding !== undefined) writeFinding(out, spot.finding, "");
    process.exitCode = exitStatusOf(spot.finding === undefined ? [] : [spot.finding]);

    const anatomy = await anatomyAt(source, await headerBefore(source, spot.start, spot.position));
    const own =
      "offset" in focus ? anatomy.fields.find(({ name }) => name.startsWith(`record ${focus.offset}:`)) : undefined;
    const wanted = own?.position ?? spot.position;
    const body = anatomy.fields
      .filter(({ value, position, sizeBytes }) => value === null && position + sizeBytes > wanted)
      .slice(0, MAX_OTHER_FIELDS);
    const fields = anatomy.fields.filter((field) => field.value !== null || body.includes(field));
    const previews = new Map<number, Uint8Array>();
    for (const { position, sizeBytes } of fields)
      previews.set(position, await bytesAt(source, position, Math.min(sizeBytes, FIELD_PREVIEW_BYTES)));
    out.line();
    writeAnatomy(out, { ...anatomy, fields }, previews, wanted);
    out.line();
    writeHex(out, wanted, await bytesAt(source, wanted, HEX_BYTES));
  });
}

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
  } else if (subject !== undefined && focus !== null) await explainBytes(out, subject, focus);
  else if (subject !== undefined && isFindingCode(subject)) writeCode(out, subject);
  else
    throw new UsageError(
      `Give a path with --offset or --position, a line with --error, or one of these codes: ${Object.keys(FINDINGS).join(", ")}.`,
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
