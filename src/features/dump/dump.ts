import { hasAt } from "../../base/bytes.js";
import { type Observation, observe } from "../../findings/observation.js";
import type { Batch } from "../../format/batch/batch.js";
import { type Encoding, encodeBytes, jsonLines, type Origin, textLines } from "../../format/batch/record-text.js";
import { isKraftSnapshot, METADATA_TOPIC } from "../../format/files/names.js";
import { internalRecordsOf } from "../../format/messages/plain.js";
import { isEverything, mayHoldRecords, type Range, recordsIn, selectBatches } from "../../log/bounds.js";
import { discover, type Target } from "../../log/discover.js";
import { LogDirectories } from "../../log/log-directory.js";
import { PartitionLog } from "../../log/seek.js";
import { failureOf, type Storage } from "../../storage/storage.js";
import { requireTargets } from "../check/check-logs.js";
import { observeFailure } from "../check/rules/segments.js";

/** What to print, and how. */
export interface DumpOptions {
  json: boolean;
  encoding: Encoding;
  range: Range;
  /** As text, or as `encoding` prints it. */
  key: string | null;
  /** Lines in all. */
  limit: number;
  batches: boolean;
  control: boolean;
  committed: boolean;
  showSecrets: boolean;
  maxBatchBytes?: number | undefined;
}

/** A batch that the quick way cannot print is opened twice, so after this many in a row that way is given up. */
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

  /** A function from a batch of that origin to its lines. */
  from(origin: Origin, report?: (observation: Observation) => void): (batch: Batch) => string {
    const { json, encoding, range, batches, control } = this.options;
    const format = (json ? jsonLines : textLines)(origin, encoding);
    const show = internalRecordsOf(origin.topic, this.options.showSecrets);
    let [isQuick, slowBatches] = [
      show === null && this.options.maxBatchBytes === undefined && this.keyBytes === null && isEverything(range),
      0,
    ];
    return (batch) => {
      if (this.isFull || !mayHoldRecords(range, batch) || (batch.control && !batches && !control)) return "";
      if (batches && this.keyBytes === null && range.until === null) {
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
      for (const record of recordsIn(batch, range)) {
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

export interface DumpTreeOptions extends DumpOptions {
  topics?: readonly string[] | undefined;
  signal?: AbortSignal | undefined;
  /** Is told of all that is skipped, once the text before it has been taken. `path` is its partition's, if it has one. */
  report(observation: Observation, path: string | null): void;
}

/** Text is handed over in pieces of about this many characters. */
const FLUSH_LENGTH = 64 * 1024;

async function* dumpTarget(
  log: PartitionLog,
  target: Target,
  printer: Printer,
  options: DumpTreeOptions,
): AsyncGenerator<string> {
  const { range, committed, maxBatchBytes, signal } = options;
  const skipped: Observation[] = [];
  // A copy such as `__cluster_metadata-0.bak` must keep its secrets too.
  const isMetadata =
    isKraftSnapshot(target.file ?? "") || (target.name === null && target.path.includes(METADATA_TOPIC));
  const topic = isMetadata ? METADATA_TOPIC : (target.name?.topic ?? null);
  const linesOf = printer.from({ topic, partition: target.name?.partition ?? null }, (found) => skipped.push(found));
  const tell = (): void => {
    for (const observation of skipped.splice(0)) options.report(observation, target.path);
  };
  const selection = {
    range,
    committed,
    maxBatchBytes,
    signal,
    copy: false,
    aborted: () => log.aborted(),
    report: (observation: Observation) => void skipped.push(observation),
  };
  try {
    for await (const batches of selectBatches(await log.logFor(range, committed), selection)) {
      tell();
      let text = "";
      for (const batch of batches) {
        text += linesOf(batch);
        if (text.length < FLUSH_LENGTH && skipped.length === 0) continue;
        yield text;
        text = "";
        tell();
      }
      yield text;
      if (printer.isFull) return;
    }
  } finally {
    tell();
  }
}

/** The lines for every wanted record under some paths, partition by partition. */
export async function* dumpTree(
  tree: Storage,
  paths: readonly string[],
  options: DumpTreeOptions,
): AsyncGenerator<string> {
  const discovery = discover(tree, paths, options.topics);
  requireTargets(discovery);
  for (const observation of discovery.observations) options.report(observation, null);
  const printer = new Printer(options);
  const logDirectories = new LogDirectories(tree);
  for (const target of discovery.targets) {
    if (printer.isFull) return;
    try {
      yield* dumpTarget(await PartitionLog.open(tree, target, logDirectories), target, printer, options);
    } catch (error) {
      options.report(observeFailure(null, failureOf(error)), target.path);
    }
  }
}
