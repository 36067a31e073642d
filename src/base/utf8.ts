// A byte order mark is data here, so both decoders keep it.
let strict: TextDecoder | undefined;
let lossy: TextDecoder | undefined;

/** Up to this many ASCII characters are quicker to join than to decode. */
const SHORT_BYTES = 12;

/** The text, or null if the bytes are not UTF-8. */
export function decodeStrictly(bytes: Uint8Array): string | null {
  if (bytes.length <= SHORT_BYTES) {
    let text = "";
    for (let at = 0; at < bytes.length && (bytes[at] as number) < 0x80; at++)
      text += String.fromCharCode(bytes[at] as number);
    if (text.length === bytes.length) return text;
  }
  // The strict decoder throws, which is too slow for a log of binary values. Only a stored U+FFFD needs it.
  const decoded = decodeLossily(bytes);
  if (!decoded.includes("\ufffd")) return decoded;
  if (!bytes.some((byte, at) => byte === 0xef && bytes[at + 1] === 0xbf && bytes[at + 2] === 0xbd)) return null;
  strict ??= new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  try {
    return strict.decode(bytes);
  } catch {
    return null;
  }
}

export function decodeLossily(bytes: Uint8Array): string {
  lossy ??= new TextDecoder("utf-8", { ignoreBOM: true });
  return lossy.decode(bytes);
}
