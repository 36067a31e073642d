// The tables and notices of a plan, for a terminal.

import { groupBy } from "../base/collections.js";
import { writeCommand } from "./commands.js";
import type { Style, TerminalText } from "./terminal.js";

const SHOWN_OF_A_KIND = 10;

type Notices = readonly { code: string; message: string; command?: string }[];

/** What stops the plan comes last, next to the prompt. */
export function writeNotices(out: TerminalText, lists: Record<"cautions" | "losses" | "obstacles", Notices>): void {
  const sections: [string, Style, Notices][] = [
    ["Note", "yellow", lists.cautions],
    ["Loss", "red", lists.losses],
    ["Stop", "red", lists.obstacles],
  ];
  for (const [label, style, notices] of sections) {
    if (notices.length > 0) out.line();
    for (const alike of groupBy(notices, ({ code }) => code).values()) {
      for (const { message, command } of alike.slice(0, SHOWN_OF_A_KIND)) {
        out.paragraph(`  ${label}  `, message, style);
        if (command !== undefined) writeCommand(out, "        ", { line: command });
      }
      out.more(alike.length - SHOWN_OF_A_KIND);
    }
  }
}

export const SHOWN_ROWS = 30;

/** A table with its first rows, if it has any. The names in `header` are separated by bars. */
export function writeRows(
  out: TerminalText,
  header: string,
  rows: readonly (readonly string[])[],
  limit = SHOWN_ROWS,
): void {
  if (rows.length === 0) return;
  out.line();
  out.table("  ", header.split("|"), rows.slice(0, out.limit(limit)));
  out.more(rows.length - out.limit(limit));
}
