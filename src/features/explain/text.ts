import { FINDINGS } from "../../findings/finding.js";
import type { FindingCode } from "../../findings/observation.js";
import type { BatchAnatomy } from "../../format/batch/fields.js";
import type { TerminalText } from "../../text/terminal.js";
import type { Diagnosis } from "./error-lines.js";
import { asciiOf, fieldValueText, hexByte } from "./field-text.js";

export const FIELD_PREVIEW_BYTES = 8;
const LINE_BYTES = 16;

export function isFindingCode(text: string): text is FindingCode {
  return Object.hasOwn(FINDINGS, text);
}

export function writeCode(out: TerminalText, code: FindingCode): void {
  const { meaning, cause, broker } = FINDINGS[code];
  out.line(["bold", code]);
  out.paragraph("  ", meaning.replaceAll("`", ""));
  if (typeof cause === "string") out.paragraph("  Cause   ", cause, "bold");
  if (typeof broker === "string") out.paragraph("  Broker  ", broker, "bold");
}

export function writeDiagnosis(out: TerminalText, { causes, codes, command }: Diagnosis): void {
  out.line(["bold", "Likely causes"]);
  for (const cause of causes) out.paragraph("  - ", cause);
  out.line(["bold", "Run"]);
  out.line("  ", ["cyan", command]);
  out.paragraph("  ", `Look for: ${codes.join(", ")}.`);
}

/** @param previews The first bytes of each field, by its position. */
export function writeAnatomy(
  out: TerminalText,
  anatomy: BatchAnatomy,
  previews: ReadonlyMap<number, Uint8Array>,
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

export function writeHex(out: TerminalText, position: number, bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length; at += LINE_BYTES) {
    const line = [...bytes.subarray(at, at + LINE_BYTES)];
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
