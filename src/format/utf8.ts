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
