import type { FindingCode } from "../../findings/facts.js";
import { findingOf, WORDING } from "../../findings/finding.js";
import { writeFinding } from "../../findings/text.js";
import type { BatchAnatomy } from "../../format/batch/fields.js";
import type { TerminalText } from "../../text/terminal.js";
import { counted } from "../../text/units.js";
import type { ShownByte } from "./byte-window.js";
import type { Diagnosis } from "./error-lines.js";
import { type ExplainedBytes, FIELD_PREVIEW_BYTES } from "./explain-bytes.js";
import { asciiOf, fieldValueText, hexByte } from "./field-text.js";
import { absenceOf } from "./locate.js";
import type { LoggedProblem } from "./server-log.js";

const LINE_BYTES = 16;

export function isFindingCode(text: string): text is FindingCode {
  return Object.hasOwn(WORDING, text);
}

export function writeCode(out: TerminalText, code: FindingCode): void {
  const { meaning, cause, broker, byHand, wayOut = byHand } = WORDING[code];
  out.line(["bold", code]);
  out.paragraph("  ", meaning.replaceAll("`", ""));
  if (typeof cause === "string") out.paragraph("  Cause   ", cause, "bold");
  if (typeof broker === "string") out.paragraph("  Broker  ", broker, "bold");
  if (typeof wayOut === "string") out.paragraph("  Way out ", wayOut, "bold");
}

export function writeDiagnosis(out: TerminalText, { causes, codes, command }: Diagnosis): void {
  out.line(["bold", "Likely causes"]);
  for (const cause of causes) out.paragraph("  - ", cause);
  if (command === null) return;
  out.line(["bold", "Run"]);
  out.line("  ", ["cyan", command]);
  if (codes.length > 0) out.paragraph("  ", `Look for: ${codes.join(", ")}.`);
}

const MAX_QUOTED_CHARACTERS = 300;

export function writeProblems(out: TerminalText, [first, ...others]: readonly LoggedProblem[], echoes: number): void {
  if (first === undefined) return;
  const where = ({ lineNumber, count }: LoggedProblem): string =>
    `line ${lineNumber}${count > 1 ? `, and ${counted(count - 1, "entry", "entries")} like it` : ""}`;
  const quoted = (line: string): string => line.trim().slice(0, MAX_QUOTED_CHARACTERS);
  const lead =
    first.diagnosis.weight === "echo"
      ? "No entry names a cause that segscan knows. The first sign of trouble"
      : "The first cause";
  out.line(["bold", `${lead} is at ${where(first)}`]);
  for (const line of first.lines) out.line("  ", ["dim", quoted(line)]);
  writeDiagnosis(out, first.diagnosis);
  if (others.length > 0) out.line(["bold", "Other problems in this log"], ", each of which --error explains");
  for (const other of others) out.line(`  ${where(other)}: `, ["dim", quoted(other.lines.at(-1) ?? "")]);
  if (echoes > 0) out.line(`Left out: ${counted(echoes, "error")} of the kinds that follow from another.`);
}

/** @param previews The first bytes of each field, by its position. */
function writeAnatomy(
  out: TerminalText,
  anatomy: BatchAnatomy,
  previews: ReadonlyMap<number, ShownByte[]>,
  marked: number | null,
): void {
  for (const field of anatomy.fields) {
    const { position, sizeBytes, name } = field;
    const hex =
      Array.from(previews.get(position) ?? [], hexByte).join(" ") + (sizeBytes > FIELD_PREVIEW_BYTES ? " .." : "");
    const isMarked = marked !== null && marked >= position && marked < position + sizeBytes;
    out.line(
      isMarked ? ["yellow", ">"] : " ",
      String(position).padStart(11),
      "  ",
      ["dim", hex.padEnd(27)],
      ["bold", name.padEnd(18)],
      " ",
      fieldValueText(field, anatomy),
    );
  }
}

function writeHex(out: TerminalText, position: number, bytes: readonly ShownByte[]): void {
  for (let at = 0; at < bytes.length; at += LINE_BYTES) {
    const line = bytes.slice(at, at + LINE_BYTES);
    out.line(
      String(position + at).padStart(12),
      "  ",
      line
        .map(hexByte)
        .join(" ")
        .padEnd(3 * LINE_BYTES + 1),
      ["dim", line.map(asciiOf).join("")],
    );
  }
}

export function writeBytes(
  out: TerminalText,
  { path, focus, spot, position, anatomy, previews, bytes }: ExplainedBytes,
): void {
  const absence = absenceOf(focus, spot);
  out.line(["bold", path]);
  if (absence !== null) out.line(absence);
  if (spot.finding !== undefined) writeFinding(out, findingOf(spot.finding), "");
  out.line();
  writeAnatomy(out, anatomy, previews, position);
  out.line();
  writeHex(out, position, bytes);
  if ([bytes, ...previews.values()].flat().includes(null))
    out.paragraph("", "Bytes shown as ** may hold a credential or a secret config. --show-secrets shows them.");
}
