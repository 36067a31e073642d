import { savedText } from "../../base/saved-text.js";
import { kindByContent, SNIFF_BYTES } from "./sniff.js";

/**
 * A capture's bytes. It may be binary, or hex digits in any case, with any white space, commas, colons and `0x`
 * prefixes. A frame starts with a small size, so a binary one never looks like text.
 */
export function bytesOfCapture(capture: Uint8Array): Uint8Array | { reason: string } {
  if (kindByContent(capture.subarray(0, SNIFF_BYTES)) !== "text") return capture;
  const lines = savedText(capture).split(/\r\n|\r|\n/);
  const digits: string[] = [];
  for (const [at, line] of lines.entries()) {
    if (/^\s*(0x)?[0-9a-f]{4,}:\s/i.test(line))
      return {
        reason: `line ${at + 1} starts with a position, as a hex dump's lines do. Give the digits alone, as xxd -p writes them`,
      };
    const bare = line.replace(/\b0x|\\x|[\s,:]/gi, "");
    const [stray] = /[^0-9a-f]/iu.exec(bare) ?? [];
    if (stray !== undefined) return { reason: `line ${at + 1} has "${stray}", which is not a hex digit` };
    digits.push(bare);
  }
  const hex = digits.join("");
  if (hex.length % 2 === 1) return { reason: "it has an odd number of hex digits" };
  const bytes = new Uint8Array(hex.length / 2);
  for (let at = 0; at < bytes.length; at++) bytes[at] = Number.parseInt(hex.slice(2 * at, 2 * at + 2), 16);
  return bytes;
}
