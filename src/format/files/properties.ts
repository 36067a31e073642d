import { latin1toString } from "@exodus/bytes/single-byte.js";
import { parseLines } from "dot-properties";

/** A `.properties` file as Java loads one from a stream: in Latin-1, with the last of a repeated key winning. */
export function parseProperties(bytes: Uint8Array): Map<string, string> {
  const pairs = parseLines(latin1toString(bytes)).filter((line) => Array.isArray(line));
  return new Map(pairs.map(([key = "", value = ""]) => [key, value]));
}
