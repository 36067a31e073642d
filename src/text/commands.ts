// Commands that are printed for the user to run.

import { shellWord } from "./escape.js";
import type { TerminalText } from "./terminal.js";

export interface Command {
  /** What the command does in this case. */
  note?: string;
  line: string;
}

export const SERVER = "--bootstrap-server HOST:9092";

/** A directory may be named anything, but only a legal topic name goes into a command. */
export function topicFlag(topic: string | null, suffix = ""): string {
  const name = topic !== null && /^[\w.-]+$/.test(topic) ? topic : "TOPIC";
  return `--topic${name.startsWith("-") ? "=" : " "}${shellWord(name + suffix)}`;
}

export function abortCommand(topic: string | null, partition: number | null, firstOffset: bigint): string {
  return `kafka-transactions ${SERVER} abort ${topicFlag(topic)} --partition ${partition ?? "PARTITION"} --start-offset ${firstOffset}`;
}

export function writeCommand(out: TerminalText, indent: string, { note, line }: Command): void {
  if (note !== undefined) out.paragraph(indent, note);
  out.command(`${indent}  `, line);
}

/** The sentences and commands that end a plan. */
export function writeClosing(out: TerminalText, closing: readonly (string | Command)[]): void {
  for (const item of closing) {
    if (typeof item === "string") out.paragraph("", item);
    else writeCommand(out, "", item);
  }
}
