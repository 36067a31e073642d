// Tests whether bytes are a valid message, without decoding it. It handles only messages with no arrays or structs, and
// only the usual encoding of lengths, so false means that MessageReader must decide.

import { int16At } from "../../base/bytes.js";
import { FIXED_BYTES, type FieldType, inVersions, type MessageSchema } from "./schema.js";

export type MessageTest = (bytes: Uint8Array, from: number, to: number) => boolean;

const STRING = -1;
const UNKNOWN = Number.POSITIVE_INFINITY;
const SIZES: Readonly<Partial<Record<string, number>>> = { ...FIXED_BYTES, string: STRING };

const sizeOf = (type: FieldType): number => (typeof type === "string" ? SIZES[type] : undefined) ?? UNKNOWN;

export function flatMessageTest({ fields, flexible }: MessageSchema, version: number): MessageTest {
  const present = fields.filter(({ versions }) => inVersions(versions, version));
  const sizes = present.filter(({ tag }) => tag === undefined).map(({ type }) => sizeOf(type));
  const tagSizes: (number | undefined)[] = [];
  for (const { tag, type } of present) if (tag !== undefined) tagSizes[tag] = sizeOf(type);
  const isFlexible = inVersions(flexible, version);
  return (bytes, from, to) => {
    let at = from;
    for (const size of sizes) {
      if (size !== STRING) {
        at += size;
        continue;
      }
      const length = isFlexible ? (bytes[at] ?? 0) - 1 : int16At(bytes, at);
      if (length < 0 || (isFlexible && length >= 0x7f)) return false;
      at += length + (isFlexible ? 1 : 2);
    }
    if (!isFlexible) return at <= to;
    for (let count = bytes[at++] ?? 0; count > 0 && at <= to; count--) {
      const size = tagSizes[bytes[at] ?? 0];
      if (size === undefined || size !== bytes[at + 1]) return false;
      at += 2 + size;
    }
    return at <= to;
  };
}
