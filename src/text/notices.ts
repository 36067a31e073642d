// The notices of a plan, for a terminal.

import { groupBy } from "../base/collections.js";
import type { Style, TerminalText } from "./terminal.js";

const SHOWN_OF_A_KIND = 10;

type Notices = readonly { code: string; message: string }[];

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
      for (const { message } of alike.slice(0, SHOWN_OF_A_KIND)) out.paragraph(`  ${label}  `, message, style);
      out.more(alike.length - SHOWN_OF_A_KIND);
    }
  }
}
