import { hasAt } from "./bytes.js";

/** Text as an editor or a shell's redirection saves it: UTF-8, or UTF-16 with a byte order mark. */
export function savedText(bytes: Uint8Array): string {
  const encoding = hasAt(bytes, 0, [0xff, 0xfe]) ? "utf-16le" : hasAt(bytes, 0, [0xfe, 0xff]) ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding).decode(bytes);
}
