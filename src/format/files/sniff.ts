import { hasAt, uint32LittleAt } from "../../base/bytes.js";
import { markedEncoding } from "../../base/saved-text.js";
import { crc32c } from "../../kernel/checksums.js";

/** Enough to reach a tar header's magic. */
export const SNIFF_BYTES = 512;

/** What a file appears to be, when it is not a Kafka segment. */
export type FileKind =
  | "gzip"
  | "zip"
  | "tar"
  | "zstd"
  | "xz"
  | "bzip2"
  | "image"
  | "pdf"
  | "redpanda"
  | "text"
  | "zeros"
  | "empty"
  | "offset-index"
  | "time-index"
  | "transaction-index"
  | "producer-snapshot"
  | "remote-side-object"
  | "unknown";

const ascii = (text: string): number[] => Array.from(text, (character) => character.charCodeAt(0));

const SIGNATURES: readonly (readonly [FileKind, number, string])[] = [
  ["gzip", 0, "\x1f\x8b\x08"],
  ["zip", 0, "PK\x03\x04"],
  ["tar", 257, "ustar"],
  ["zstd", 0, "\x28\xb5\x2f\xfd"],
  ["xz", 0, "\xfd7zXZ"],
  ["bzip2", 0, "BZh"],
  ["image", 0, "\x89PNG"],
  ["image", 0, "\xff\xd8\xff"],
  ["image", 0, "GIF8"],
  ["image", 4, "ftyphei"],
  ["image", 8, "WEBP"],
  ["pdf", 0, "%PDF-"],
];

const REDPANDA_HEADER_BYTES = 61;

/** Identifies a file by the signature in its first bytes. */
export function kindBySignature(head: Uint8Array): FileKind | null {
  const signed = SIGNATURES.find(([, at, text]) => hasAt(head, at, ascii(text)));
  if (signed !== undefined) return signed[0];
  // Redpanda's header is little-endian, and starts with a CRC-32C of its other bytes.
  const isRedpanda =
    head.length >= REDPANDA_HEADER_BYTES && uint32LittleAt(head, 0) === crc32c(head.subarray(4, REDPANDA_HEADER_BYTES));
  return isRedpanda ? "redpanda" : null;
}

function looksLikeOffsetIndex(head: Uint8Array): boolean {
  const view = new DataView(head.buffer, head.byteOffset, head.byteLength);
  if (head.length % 8 !== 0 || view.getInt32(0) < 0 || view.getInt32(4) <= 0) return false;
  for (let at = 8; at < head.length; at += 8) {
    const rises = view.getInt32(at) > view.getInt32(at - 8) && view.getInt32(at + 4) > view.getInt32(at - 4);
    if (!rises) return head.subarray(at).every((byte) => byte === 0);
  }
  return true;
}

/** The best guess for a file in which no batch was found. */
export function kindByContent(head: Uint8Array): FileKind {
  if (head.length === 0) return "empty";
  if (head.every((byte) => byte === 0)) return "zeros";
  const isText =
    markedEncoding(head) !== null ||
    head.every((byte) => byte >= 0x20 || byte === 0x1b || (byte >= 0x09 && byte <= 0x0d));
  return kindBySignature(head) ?? (isText ? "text" : looksLikeOffsetIndex(head) ? "offset-index" : "unknown");
}

const SUFFIXES: Readonly<Record<string, FileKind>> = {
  ".index": "offset-index",
  ".timeindex": "time-index",
  ".txnindex": "transaction-index",
  ".snapshot": "producer-snapshot",
  ".indexes": "remote-side-object",
  ".rsm-manifest": "remote-side-object",
  ".leader_epoch_checkpoint": "remote-side-object",
};

export function kindByName(name: string): FileKind | null {
  return SUFFIXES[/\.[a-z_-]+$/.exec(name)?.[0] ?? ""] ?? null;
}
