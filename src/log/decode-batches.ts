import { LENGTH_AT, PREFIX_BYTES } from "../../assembly/kafka-format.js";
import { requireBytes } from "../base/arguments.js";
import { endOf } from "../base/span.js";
import { damageErrorOf } from "../findings/damage-error.js";
import { type Finding, findingOf } from "../findings/finding.js";
import { type Batch, type BatchContext, StoredBatch } from "../format/batch/batch.js";
import { DEFAULT_MAX_BATCH_BYTES } from "../format/batch/open-batch.js";
import { RawHeader } from "../format/batch/raw-header.js";
import { scanBytes } from "../scan/drive.js";
import { type Damage, isTail } from "../scan/summary.js";
import { requireControls, type ScanControls } from "../storage/options.js";
import { observeDamage } from "./damage-rules.js";
import { LONE_INPUT } from "./places.js";
import { observeBadBatch } from "./scan-log.js";

/** Options of {@link decodeBatches} and of the frame decoders. */
export interface DecodeOptions extends Pick<ScanControls, "maxBatchBytes"> {
  /** Verify every record now, so that a batch with bad ones is a finding and `records()` cannot throw. */
  deep?: boolean | undefined;
  /** False makes batches and records views of your bytes, which must then not change. */
  copy?: boolean | undefined;
}

/** The result of {@link decodeBatches}. */
export interface DecodedBatches {
  /** The intact batches, on both sides of any damage. */
  batches: Batch[];
  /** Where a partial last batch starts, or else the length of the bytes. */
  consumedBytes: number;
  /** Any damage. A partial last batch does not count as damage. */
  findings: Finding[];
}

const PLACE = { file: null, hasIndex: false, baseOffset: null, endOffset: null };

/** A broker that converts records for an old client fills the rest of the response with a batch at offset -1. */
function isPadding(bytes: Uint8Array, damage: Damage): boolean {
  const header = new RawHeader(damage.position, bytes.subarray(damage.position));
  const isTooLong = header.bytes.length < PREFIX_BYTES || header.end > bytes.length;
  return (
    endOf(damage) === bytes.length && isTooLong && header.bytes.subarray(0, LENGTH_AT).every((byte) => byte === 0xff)
  );
}

/** @param checkOffsets False for bytes on their way to a broker, which has yet to assign offsets. */
export function decodeRecordBytes(bytes: Uint8Array, options: DecodeOptions, checkOffsets: boolean): DecodedBatches {
  const { deep, maxBatchBytes = DEFAULT_MAX_BATCH_BYTES } = options;
  const context: BatchContext = {
    maxBatchBytes,
    checkOffsets,
    onFailure: (batch, failure) => {
      throw damageErrorOf(observeBadBatch(batch, failure, PLACE, LONE_INPUT));
    },
  };
  const decoded: DecodedBatches = { batches: [], consumedBytes: bytes.length, findings: [] };
  if (bytes.length === 0) return decoded;
  for (const event of scanBytes(bytes, { deep, maxBatchBytes, checkOffsets, emit: true, sniff: false })) {
    if (event.kind === "batches") {
      const { table } = event;
      for (let row = 0; row < table.count; row++) {
        decoded.batches.push(
          new StoredBatch(
            table,
            row,
            bytes.subarray(table.positionOf(row), table.positionOf(row) + table.sizeOf(row)),
            context,
          ),
        );
      }
    } else if (isTail(event.damage) || isPadding(bytes, event.damage)) {
      const observation = observeDamage(event.damage, PLACE, LONE_INPUT);
      decoded.consumedBytes = event.damage.position;
      // Enough zeros to cover a length field are not a partial batch, so report them, though a log may well end that
      // way.
      if (observation.fact.code === "preallocated-tail" && event.damage.sizeBytes >= PREFIX_BYTES)
        decoded.findings.push(findingOf(observation));
    } else decoded.findings.push(findingOf(observeDamage(event.damage, PLACE, LONE_INPUT)));
  }
  return decoded;
}

/** A plain view, or a copy: a Node Buffer's own methods would share memory and hand out Buffers. */
export function ownBytes(name: string, input: Uint8Array, options: DecodeOptions): Uint8Array {
  const { buffer, byteOffset, length } = requireBytes(name, input);
  requireControls(options);
  return options.copy === false ? new Uint8Array(buffer, byteOffset, length) : new Uint8Array(input);
}

/** Decodes the batches in some bytes of a log, synchronously and in every codec. It stops at a partial last batch. */
export function decodeBatches(bytes: Uint8Array, options: DecodeOptions = {}): DecodedBatches {
  return decodeRecordBytes(ownBytes("bytes", bytes, options), options, true);
}
