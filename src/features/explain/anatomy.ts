import { HEADER_BYTES, MIN_LENGTH } from "../../../assembly/kafka-format.js";
import { anatomyOf, type BatchAnatomy } from "../../format/batch/fields.js";
import { RawHeader } from "../../format/batch/raw-header.js";
import { MAX_EXPLAINED_BYTES } from "../../scan/limits.js";
import { type ByteSource, bytesAt } from "../../storage/byte-source.js";

/** The fields of the batch that starts at `position`, or of what is left of one. */
export async function anatomyAt(source: ByteSource, position: number): Promise<BatchAnatomy> {
  const header = new RawHeader(position, await bytesAt(source, position, HEADER_BYTES));
  const isReadable = header.length >= MIN_LENGTH && header.end - position <= MAX_EXPLAINED_BYTES;
  return anatomyOf(
    isReadable ? new RawHeader(position, await bytesAt(source, position, header.end - position)) : header,
  );
}

/** Damaged batches often keep their lengths. Follows those from `from` to the last header at or before `position`. */
export async function headerBefore(source: ByteSource, from: number, position: number): Promise<number> {
  for (let at = from; ; ) {
    const { length, end } = new RawHeader(at, await bytesAt(source, at, HEADER_BYTES));
    if (length < MIN_LENGTH || end > position) return at;
    at = end;
  }
}
