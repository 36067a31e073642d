// Turns batches into the lines that `dump` and `wire` print.

import { hasAt } from "../base/bytes.js";
import { type Observation, observe } from "../findings/observation.js";
import type { Batch } from "../format/batch/batch.js";
import {
  type Encoding,
  encodeBytes,
  type Highlight,
  jsonLines,
  type Origin,
  textLines,
} from "../format/batch/record-text.js";
import type { LogRecord } from "../format/batch/records.js";
import { internalRecordsOf, mayBeMetadata, type ShownRecord, unnamedSecretOf } from "../format/messages/plain.js";
import type { Output } from "../text/output-buffer.js";
import { type Bounds, isUnbounded, mayHoldRecords, NO_BOUNDS, recordsIn } from "./bounds.js";

/** What to print, and how. */
export interface DumpOptions {
  json: boolean;
  encoding: Encoding;
  bounds: Bounds;
  /** The key to match, as text or as `encoding` prints it. */
  key: string | null;
  /** The most lines to print in total. */
  limit: number;
  batches: boolean;
  control: boolean;
  committed: boolean;
  showSecrets: boolean;
  maxBatchBytes?: number | undefined;
  /** Decodes the keys and values of topics that are not Kafka's own. Undefined for a record that names no schema. */
  decode?: ((record: LogRecord) => ShownRecord | undefined) | undefined;
  /** Only the records that pass it are printed. */
  matches?: ((record: LogRecord, shown: ShownRecord | undefined) => boolean) | undefined;
  highlight?: Highlight | undefined;
}

/** Takes each record that is to be printed, in place of the printer's output. */
export type LineTaker = (record: LogRecord, line: () => string) => void;

/** A batch that the fast path cannot print is opened twice, so the fast path is dropped after this many in a row. */
const MAX_SLOW_BATCHES = 100;

/** Turns batches into lines, and counts them against the limit. */
export class Printer {
  private lines = 0;
  private readonly keyBytes: Uint8Array | null;

  constructor(private readonly options: DumpOptions) {
    this.keyBytes = options.key === null ? null : new TextEncoder().encode(options.key);
  }

  get isFull(): boolean {
    return this.lines >= this.options.limit;
  }

  private hasWantedKey(key: Uint8Array | null): boolean {
    const {
      keyBytes,
      options: { encoding, key: text },
    } = this;
    if (keyBytes === null || key === null) return keyBytes === null;
    if (key.length === keyBytes.length && hasAt(key, 0, keyBytes)) return true;
    return encoding !== "auto" && encodeBytes(key, encoding) === (encoding === "hex" ? text?.toLowerCase() : text);
  }

  /** Returns a function that formats a batch from that origin. */
  from(origin: Origin, report?: (observation: Observation) => void): (batch: Batch, take?: LineTaker) => Output {
    const { json, encoding, bounds, batches, control, decode, matches, highlight } = this.options;
    const format = json ? jsonLines(origin, encoding) : textLines(origin, encoding, highlight);
    const internal = internalRecordsOf(origin.topic, this.options.showSecrets);
    let [show, isKindKnown] = [internal ?? decode, internal !== null || this.options.showSecrets];
    const takesAll = this.keyBytes === null && matches === undefined;
    let [isQuick, slowBatches] = [
      show === undefined && this.options.maxBatchBytes === undefined && takesAll && isUnbounded(bounds),
      0,
    ];
    return (batch, take) => {
      if (this.isFull || !mayHoldRecords(bounds, batch) || (batch.control && !batches && !control)) return "";
      if (batches && takesAll && bounds.until === null) {
        this.lines++;
        return format.batch(batch);
      }
      // One record is enough to clear a log of being a copy of the metadata under another name.
      const [first] = isKindKnown || batch.control ? [] : batch.records();
      isKindKnown ||= first !== undefined;
      if (first !== undefined && mayBeMetadata(first))
        [show, isQuick] = [(record) => unnamedSecretOf(record) ?? decode?.(record), false];
      if (isQuick && !batches && !batch.control && this.lines + batch.count <= this.options.limit) {
        const lines = format.allRecords?.(batch) ?? null;
        slowBatches = lines === null ? slowBatches + 1 : 0;
        isQuick = slowBatches < MAX_SLOW_BATCHES;
        this.lines += lines === null ? 0 : batch.count;
        if (lines !== null) return lines;
      }
      let text = "";
      for (const record of recordsIn(batch, bounds)) {
        if (this.isFull || !this.hasWantedKey(record.key)) continue;
        const shown = batch.control || (batches && matches === undefined) ? undefined : show?.(record);
        if (matches?.(record, shown) === false) continue;
        this.lines++;
        if (shown?.fault)
          report?.(observe({ code: "undecodable-record", offset: record.offset, reason: shown.fault }, "warning"));
        const line = (): string => (batches ? format.batch(batch) : format.record(record, batch, shown));
        if (take === undefined) text += line();
        else take(record, line);
        if (batches) break;
      }
      return text;
    };
  }
}

/** Every data record, as lossless JSON Lines. */
export const ALL_AS_JSON: DumpOptions = {
  json: true,
  encoding: "auto",
  bounds: NO_BOUNDS,
  key: null,
  limit: Number.POSITIVE_INFINITY,
  batches: false,
  control: false,
  committed: false,
  showSecrets: false,
};
