import type { FindingCode } from "../check/observation.js";
import type { BatchAnatomy } from "../format/fields.js";
import type { Diagnosis } from "./error-lines.js";
import { asciiOf, fieldValueText, hexByte } from "./field-text.js";
import { CATALOGUE } from "./finding.js";
import type { Page } from "./terminal.js";

export const FIELD_PREVIEW_BYTES = 8;
const LINE_BYTES = 16;

export function isFindingCode(text: string): text is FindingCode {
  return Object.hasOwn(CATALOGUE, text);
}

export function writeCode(page: Page, code: FindingCode): void {
  const { meaning, cause, broker } = CATALOGUE[code];
  page.line(["bold", code]);
  page.paragraph("  ", meaning.replaceAll("`", ""));
  if (typeof cause === "string") page.paragraph("  Cause   ", cause, "bold");
  if (typeof broker === "string") page.paragraph("  Broker  ", broker, "bold");
}

export function writeDiagnosis(page: Page, { causes, codes, command }: Diagnosis): void {
  page.line(["bold", "Likely causes"]);
  for (const cause of causes) page.paragraph("  - ", cause);
  page.line(["bold", "Run"]);
  page.line("  ", ["cyan", command]);
  page.paragraph("  ", `Look for: ${codes.join(", ")}.`);
}

/** @param previews The first bytes of each field, by its position. */
export function writeAnatomy(
  page: Page,
  anatomy: BatchAnatomy,
  previews: ReadonlyMap<number, Uint8Array>,
  marked: number | null,
): void {
  for (const field of anatomy.fields) {
    const { position, sizeBytes, name } = field;
    const hex =
      Array.from(previews.get(position) ?? [], hexByte).join(" ") + (sizeBytes > FIELD_PREVIEW_BYTES ? " .." : "");
    const isMarked = marked !== null && marked >= position && marked < position + sizeBytes;
    page.line(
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

export function writeHex(page: Page, position: number, bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length; at += LINE_BYTES) {
    const line = [...bytes.subarray(at, at + LINE_BYTES)];
    page.line(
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
