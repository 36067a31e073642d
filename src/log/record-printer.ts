// Turns batches into the lines that `dump` and `wire` print.

import { hasAt } from "../base/bytes.js";
import { type Observation, observe } from "../findings/observation.js";
import type { Batch } from "../format/batch/batch.js";
import { type Encoding, encodeBytes, jsonLines, type Origin, textLines } from "../format/batch/record-text.js";
import { internalRecordsOf } from "../format/messages/plain.js";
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
}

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
  from(origin: Origin, report?: (observation: Observation) => void): (batch: Batch) => Output {
    const { json, encoding, bounds, batches, control } = this.options;
    const format = (json ? jsonLines : textLines)(origin, encoding);
    const show = internalRecordsOf(origin.topic, this.options.showSecrets);
    let [isQuick, slowBatches] = [
      show === null && this.options.maxBatchBytes === undefined && this.keyBytes === null && isUnbounded(bounds),
      0,
    ];
    return (batch) => {
      if (this.isFull || !mayHoldRecords(bounds, batch) || (batch.control && !batches && !control)) return "";
      if (batches && this.keyBytes === null && bounds.until === null) {
        this.lines++;
        return format.batch(batch);
      }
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
        this.lines++;
        if (batches) return format.batch(batch);
        const shown = batch.control ? undefined : show?.(record);
        if (shown?.fault)
          report?.(observe({ code: "undecodable-record", offset: record.offset, reason: shown.fault }, "warning"));
        text += format.record(record, batch, shown);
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
