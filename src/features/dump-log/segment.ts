// Dumps a .log file as kafka-dump-log does, but uses the scanner to continue past damage.

import { HEADER_BYTES, MIN_LENGTH } from "../../../assembly/kafka-format.js";
import { endOf, type Span } from "../../base/span.js";
import { type Finding, findingOf } from "../../findings/finding.js";
import { isAboutBytes, type Observation, observe } from "../../findings/observation.js";
import { isTrouble } from "../../findings/verdict.js";
import { DEFAULT_MAX_BATCH_BYTES, openBatch } from "../../format/batch/open-batch.js";
import { crcHolds, RawHeader } from "../../format/batch/raw-header.js";
import { type LogRecord, messageCrcsOf, recordsOf } from "../../format/batch/records.js";
import { logOfSource, readLog } from "../../log/record-stream.js";
import { type BoundedSource, bytesAt } from "../../storage/byte-source.js";
import { DumpedBatch } from "./lines.js";

export interface DumpLogOptions {
  deepIteration?: boolean;
  printDataLog?: boolean;
  skipRecordMetadata?: boolean;
  /** A record's key and payload, each after a space. */
  contentsOf(record: LogRecord): string;
  /** By default it reads all of each file. */
  maxBytes?: number;
  verifyIndexOnly?: boolean;
  indexSanityCheck?: boolean;
}

export interface DumpLogSink {
  /** Text for standard output, in whole lines. */
  write(text: string): void;
  /** Makes a record's text safe for where the output goes. */
  guard(text: string): string;
  /** A line under a heading of the summary that follows all files. */
  summarise(heading: string, line: string): void;
  /** `isFatal` says that the real tool would have stopped here. */
  report(finding: Finding, isFatal: boolean): void;
}

const OPEN_OPTIONS = { maxBatchBytes: DEFAULT_MAX_BATCH_BYTES, checkOffsets: false };

export class SegmentDumper {
  private previousOffset: bigint | null = null;

  constructor(
    private readonly file: { name: string; fullPath: string; baseOffset: bigint | null },
    private readonly options: DumpLogOptions,
    private readonly sink: DumpLogSink,
  ) {}

  async dump(whole: BoundedSource): Promise<void> {
    const source = whole.slice(0, this.options.maxBytes);
    const log = logOfSource(source, { baseOffset: this.file.baseOffset, endOffset: null }, this.file.name);
    for await (const item of readLog(log, { sniff: false })) {
      if ("batches" in item)
        for (const { position, bytes } of item.batches) this.dumpBatch(new RawHeader(position, bytes), true);
      else if (isAboutBytes(item.observation)) await this.dumpDamage(source, item.observation);
    }
  }

  /** Prints what still has a header as the real tool would, and reports the rest. */
  private async dumpDamage(source: BoundedSource, damage: Observation & Span): Promise<void> {
    const read = async (position: number, sizeBytes: number): Promise<RawHeader> =>
      new RawHeader(position, await bytesAt(source, position, sizeBytes));
    let at = damage.position;
    // A pipe cannot go back for the bytes.
    while (at < endOf(damage) && source.lookBackBytes === undefined) {
      const { length, end, magic } = await read(at, HEADER_BYTES);
      if (length < MIN_LENGTH || end > endOf(damage) || magic > 0x7f || end - at > DEFAULT_MAX_BATCH_BYTES) break;
      const batch = await read(at, end - at);
      this.dumpBatch(batch, crcHolds(batch.bytes));
      at = end;
    }

    const isAtEnd = endOf(damage) === (source.sizeBytes ?? endOf(damage));
    const isCutByUs = isAtEnd && this.options.maxBytes !== undefined;
    const where = isAtEnd ? "the end" : `position ${at}`;
    if (at < endOf(damage) && !isCutByUs)
      this.sink.write(`Found ${endOf(damage) - at} invalid bytes at ${where} of ${this.sink.guard(this.file.name)}\n`);
    if (isTrouble(damage)) this.sink.report(findingOf(damage), at < endOf(damage));
  }

  private dumpBatch(header: RawHeader, isValid: boolean): void {
    const { options, sink } = this;
    const batch = new DumpedBatch(header);
    let text = batch.line(isValid);
    const opened = options.deepIteration ? openBatch(header.bytes, OPEN_OPTIONS, true) : null;
    if (opened === null || "code" in opened) {
      sink.write(text);
      const place = { file: this.file.name, position: header.position, sizeBytes: header.bytes.length };
      if (opened !== null && isValid) sink.report(findingOf(observe(opened, "error", place)), true);
      return;
    }

    const records = recordsOf(opened, header.bytes, batch.batchTime);
    const crcs = batch.isLegacy ? messageCrcsOf(opened) : [];
    const showsContents = options.printDataLog && !header.isControl;
    for (const [index, record] of records.entries()) {
      this.noteOrder(record.offset);
      // A wrapper's messages have passed their own CRCs.
      const legacyCheck = batch.isLegacy
        ? { crc: crcs[index] ?? 0, isValid: isValid || opened.plainStart === null }
        : undefined;
      const contents = showsContents ? options.contentsOf(record) : "";
      const start = options.skipRecordMetadata
        ? contents === ""
          ? ""
          : "|"
        : batch.recordMetadata(record, legacyCheck);
      text += `${sink.guard(start + contents)}\n`;
    }
    sink.write(text);
  }

  private noteOrder(offset: bigint): void {
    const { previousOffset } = this;
    if (previousOffset !== null && offset !== previousOffset + 1n) {
      this.sink.summarise(
        `Non-consecutive offsets in ${this.file.fullPath}`,
        `  ${previousOffset} is followed by ${offset}`,
      );
    }
    this.previousOffset = offset;
  }
}
