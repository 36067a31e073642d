import { printable } from "./escape.js";
import { grouped } from "./units.js";

export interface Terminal {
  color: boolean;
  columns: number;
  /** Set by the page, which gets the text as blocks, and lays them out itself. */
  blocks?: Block[];
}

/** Text, or a style and text. */
export type Part = string | readonly [Style, string];

/** Its text is not yet printable. A table's column with no name holds bars. */
export type Block =
  | { kind: "line" | "heading"; parts: readonly Part[] }
  | { kind: "paragraph"; lead: string; text: string; style: Style | undefined }
  | { kind: "table"; header: readonly string[]; rows: readonly (readonly string[])[] }
  | { kind: "command"; line: string }
  | { kind: "more"; count: number };

/** The length of a full bar. */
export const BAR_CELLS = 16;

const STYLES = { bold: "1", dim: "2", red: "1;31", green: "1;32", yellow: "1;33", cyan: "36" } as const;
export type Style = keyof typeof STYLES;

/** @param text Printable already. */
export const styled = (style: Style, text: string): string => `\x1b[${STYLES[style]}m${text}\x1b[0m`;

/** Lines for a terminal. All text passes through `printable`, so the only escape sequences are our own styles. */
export class TerminalText {
  private readonly lines: string[] = [];

  constructor(readonly terminal: Terminal) {}

  private isTaken(block: Block): boolean {
    return this.terminal.blocks?.push(block) !== undefined;
  }

  /** How many items of a long list to write. The page takes all, and shows them bit by bit. */
  limit(count: number): number {
    return this.terminal.blocks === undefined ? count : Number.POSITIVE_INFINITY;
  }

  /** Starts a section, after a blank line. */
  heading(title: string, ...rest: readonly Part[]): void {
    if (this.isTaken({ kind: "heading", parts: [title, ...rest] })) return;
    this.line();
    this.line(["bold", title], ...rest);
  }

  command(indent: string, line: string): void {
    if (!this.isTaken({ kind: "command", line })) this.line(indent, ["cyan", line]);
  }

  line(...parts: readonly Part[]): void {
    if (parts.length > 0 && this.isTaken({ kind: "line", parts })) return;
    const shown = parts.map((part) => {
      if (typeof part === "string") return printable(part);
      return this.terminal.color ? styled(part[0], printable(part[1])) : printable(part[1]);
    });
    this.lines.push(shown.join(""));
  }

  /** Wraps at spaces. Later lines are indented to the end of `lead`. */
  paragraph(lead: string, text: string, leadStyle?: Style): void {
    if (this.isTaken({ kind: "paragraph", lead, text, style: leadStyle })) return;
    let [prefix, line] = [lead, ""];
    const flush = (): void =>
      this.line(leadStyle !== undefined && prefix === lead ? [leadStyle, prefix] : prefix, line);
    for (const word of text.split(" ")) {
      if (line !== "" && lead.length + line.length + word.length >= this.terminal.columns) {
        flush();
        [prefix, line] = [" ".repeat(lead.length), word];
      } else line = line === "" ? word : `${line} ${word}`;
    }
    flush();
  }

  /** Columns as wide as their longest cell. */
  table(indent: string, header: readonly string[], rows: readonly (readonly string[])[]): void {
    if (this.isTaken({ kind: "table", header, rows })) return;
    const widths = header.map((name, at) =>
      rows.reduce((width, row) => Math.max(width, row[at]?.length ?? 0), name.length),
    );
    const text = (row: readonly string[]): string =>
      indent +
      row
        .map((cell, at) => cell.padEnd(widths[at] ?? 0))
        .join("  ")
        .trimEnd();
    this.line(["dim", text(header)]);
    for (const row of rows) this.line(text(row));
  }

  /** Says how many of a list's items were left out, if any. */
  more(leftOut: number, flag = "--json"): void {
    if (leftOut > 0 && !this.isTaken({ kind: "more", count: leftOut }))
      this.line(`  and ${grouped(leftOut)} more; ${flag} lists them all`);
  }

  toString(): string {
    return `${this.lines.join("\n")}\n`;
  }
}
