import { writeSync } from "node:fs";
import { codeOf } from "../base/errors.js";
import { printable } from "../text/escape.js";
import { jsonParts } from "../text/json.js";
import type { Terminal } from "../text/terminal.js";

const STANDARD_OUTPUT = 1;
const STANDARD_ERROR = 2;
const DEFAULT_COLUMNS = 100;
const CHARACTERS_PER_WRITE = 32 * 1024;

/** The reader of our output has closed it, as `head` does. */
export class OutputClosed extends Error {}

/** Blocks until all is written, which is what keeps memory flat when the pipe is slow. */
function writeAll(descriptor: number, data: string | Uint8Array): void {
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  for (let at = 0; at < bytes.length; ) {
    try {
      at += writeSync(descriptor, bytes, at);
    } catch (error) {
      const code = codeOf(error);
      if (code === "EPIPE" || code === "EOF" || code === "ECONNRESET") throw new OutputClosed();
      if (code !== "EAGAIN") throw error;
      // Another process has made the pipe non-blocking, and it is full.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

export function writeOutput(data: string | Uint8Array): void {
  writeAll(STANDARD_OUTPUT, data);
}

/** If standard error is closed, only remarks are lost, so carry on. */
export function writeError(text: string): void {
  try {
    writeAll(STANDARD_ERROR, text);
  } catch (error) {
    if (!(error instanceof OutputClosed)) throw error;
  }
}

export function complain(message: string): void {
  writeError(
    `${message
      .split("\n")
      .map((line) => `segscan: ${printable(line)}`)
      .join("\n")}\n`,
  );
}

export function terminalOf(stream: NodeJS.WriteStream): Terminal {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  const color = !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== "0" : stream.isTTY === true && TERM !== "dumb");
  return { color, columns: Math.max(Math.min(stream.columns || DEFAULT_COLUMNS, DEFAULT_COLUMNS), 60) };
}

function writeJson(value: unknown): void {
  let text = "";
  for (const part of jsonParts(value)) {
    text += part;
    if (text.length < CHARACTERS_PER_WRITE) continue;
    writeOutput(text);
    text = "";
  }
  writeOutput(`${text}\n`);
}

/** Prints a result as JSON, or else as text for a person. */
export function printResult<T>(
  result: T,
  json: boolean | undefined,
  format: (result: T, terminal: Terminal) => string,
): void {
  if (json) writeJson(result);
  else writeOutput(format(result, terminalOf(process.stdout)));
}
