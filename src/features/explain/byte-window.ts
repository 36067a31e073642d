// Some bytes of a segment for a hex view, with their fields, and without the metadata log's secrets.

import { HEADER_BYTES, LENGTH_AT, MIN_LENGTH } from "../../../assembly/kafka-format.js";
import { endOf, type Span } from "../../base/span.js";
import { DamageError } from "../../findings/damage-error.js";
import type { BatchAnatomy, ByteField } from "../../format/batch/fields.js";
import type { LogRecord } from "../../format/batch/records.js";
import { METADATA_TOPIC } from "../../format/files/names.js";
import { internalRecordsOf, isMetadataRecord, unnamedSecretOf } from "../../format/messages/plain.js";
import { decodeRecordBytes } from "../../log/decode-batches.js";
import { type ByteSource, bytesAt } from "../../storage/byte-source.js";
import { anatomyAt, headerBefore } from "./anatomy.js";

/** The offset and the length, which the length does not count. */
const PREFIX_BYTES = LENGTH_AT + 4;

const TRIED_RECORDS = 8;

/** A byte, or null where it is hidden. */
export type ShownByte = number | null;

/** `unnamed` hides only a record that decodes as a secret. `metadata` also hides what cannot be decoded. */
export type Hiding = "nothing" | "unnamed" | "metadata";

export const hidingFor = (topic: string | null, showsSecrets: boolean): Hiding =>
  showsSecrets ? "nothing" : topic === METADATA_TOPIC ? "metadata" : "unnamed";

export interface ByteWindow {
  position: number;
  bytes: ShownByte[];
  /** Of the batch that holds the first byte: its header's fields, and the others that are in the window. */
  anatomy: BatchAnatomy;
  /** Of every batch in the window. */
  fields: ByteField[];
}

/** Null unless the batch is intact and uncompressed, so that each record's value has a field. */
async function secretsIn(
  source: ByteSource,
  batch: Span,
  { fields, storedCrc, computedCrc }: BatchAnatomy,
  hiding: Hiding,
): Promise<Span[] | null> {
  if (storedCrc !== computedCrc) return null;
  const show = hiding === "metadata" ? internalRecordsOf(METADATA_TOPIC, false) : unnamedSecretOf;
  let records: LogRecord[];
  try {
    const [decoded] = decodeRecordBytes(await bytesAt(source, batch.position, batch.sizeBytes), {}, true).batches;
    if (decoded?.codec !== "none" || decoded.magic < 2) return null;
    records = decoded.control ? [] : decoded.records();
  } catch (error) {
    if (error instanceof DamageError) return null;
    throw error;
  }
  const names = new Set(
    records.filter((record) => show?.(record)?.hasSecret).map(({ offset }) => `record ${offset}: value`),
  );
  return fields.filter(({ name }) => names.has(name));
}

/** For a damaged batch of a file that nothing else shows to be the metadata log. */
async function hasMetadataRecord(source: ByteSource, { fields }: BatchAnatomy): Promise<boolean> {
  for (const { position, sizeBytes } of fields.filter(({ group }) => group === "value").slice(0, TRIED_RECORDS)) {
    const value = await bytesAt(source, position, sizeBytes);
    if (isMetadataRecord({ offset: 0n, timestamp: 0n, key: null, value, headers: [] })) return true;
  }
  return false;
}

/** @param start Where a batch, or a damaged span, is known to start at or before the window. */
export async function byteWindow(source: ByteSource, start: number, window: Span, hiding: Hiding): Promise<ByteWindow> {
  const { position } = window;
  const bytes: ShownByte[] = [...(await bytesAt(source, position, window.sizeBytes))];
  const end = position + bytes.length;
  const hide = (span: Span, keepsZeros: boolean): void => {
    for (let at = Math.max(span.position, position); at < Math.min(endOf(span), end); at++)
      if (!keepsZeros || bytes[at - position] !== 0) bytes[at - position] = null;
  };
  const isInView = (field: Span): boolean => field.position < end && endOf(field) > position;
  const anatomies: BatchAnatomy[] = [];
  let at = await headerBefore(source, start, position);
  do {
    const anatomy = await anatomyAt(source, at);
    anatomies.push(anatomy);
    const length = Number(anatomy.fields.find(({ name }) => name === "length")?.value ?? 0);
    const batch = { position: at, sizeBytes: length >= MIN_LENGTH ? PREFIX_BYTES + length : end - at };
    const secrets = hiding === "nothing" ? [] : await secretsIn(source, batch, anatomy, hiding);
    for (const span of secrets ?? []) hide(span, false);
    // Past damage, a length may lead anywhere, so only the first header is known to be one.
    if (secrets === null && (hiding === "metadata" || (await hasMetadataRecord(source, anatomy))))
      hide(
        {
          position: at === start ? at + HEADER_BYTES : at,
          sizeBytes: batch.sizeBytes - (at === start ? HEADER_BYTES : 0),
        },
        true,
      );
    at = endOf(batch);
  } while (at < end);
  const [first] = anatomies as [BatchAnatomy];
  return {
    position,
    bytes,
    anatomy: { ...first, fields: first.fields.filter((field) => field.value !== null || isInView(field)) },
    fields: anatomies.flatMap(({ fields }) => fields.filter(isInView)),
  };
}
