import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** Decodes text saved by an editor or a shell redirection: UTF-8, unless a byte order mark says UTF-16. */
export function savedText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

/** The encoding that a byte order mark at the start names, if there is one. */
export function markedEncoding(bytes: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" | null {
  return getBOMEncoding(bytes);
}
