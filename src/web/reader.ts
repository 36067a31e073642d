// What the page asks of the worker that looks inside segments. Each method is one request.

import { planRepair } from "../calls/plans.js";
import { fromFiles } from "../calls/portable-sources.js";
import { printRecords } from "../calls/print-records.js";
import { anatomyAt, headerBefore } from "../features/explain/anatomy.js";
import { type Focus, locate, type Spot } from "../features/explain/locate.js";
import { type Row, type RowKind, SegmentBrowser } from "../features/explain/segment-browser.js";
import type { SegmentStatistics } from "../features/explain/segment-statistics.js";
import type { RepairPlan } from "../features/repair/report.js";
import type { Finding } from "../findings/finding.js";
import type { Observation } from "../findings/observation.js";
import { isTrouble } from "../findings/verdict.js";
import type { BatchAnatomy } from "../format/batch/fields.js";
import { internalRecordsOf } from "../format/messages/plain.js";
import { ALL_AS_JSON } from "../log/record-printer.js";
import type { SegmentRange } from "../scan/order/evidence.js";
import { bytesAt } from "../storage/byte-source.js";
import { sourceOf } from "../storage/input.js";
import { type Output, OutputBuffer } from "../text/output-buffer.js";
import type { Files } from "./intake.js";

export interface SegmentHandle extends SegmentRange {
  path: string;
  file: Blob;
  topic: string | null;
  showsSecrets?: boolean;
}

export class Reader {
  private browsed: { path: string; browser: Promise<SegmentBrowser> } | null = null;
  private skipped = 0;
  private lines: AsyncGenerator<Output> | null = null;

  private browserOf({ path, file, baseOffset, endOffset }: SegmentHandle): Promise<SegmentBrowser> {
    if (this.browsed?.path !== path)
      this.browsed = { path, browser: SegmentBrowser.open(sourceOf(file), { baseOffset, endOffset }) };
    return this.browsed.browser;
  }

  async statistics(segment: SegmentHandle): Promise<SegmentStatistics> {
    return (await this.browserOf(segment)).statistics;
  }

  async rows(segment: SegmentHandle, kind: RowKind, from: number, to: number): Promise<Row[]> {
    return (await this.browserOf(segment)).rows(
      kind,
      from,
      to,
      internalRecordsOf(segment.topic, segment.showsSecrets ?? false),
    );
  }

  async locate(segment: SegmentHandle, findings: readonly Finding[], focus: Focus): Promise<Spot<Finding>> {
    return locate(await this.browserOf(segment), findings, focus, segment.file.size);
  }

  /** Some bytes, with the fields of the batch that holds `position`, found by following lengths from `start`. */
  async hex(
    { file }: SegmentHandle,
    start: number,
    position: number,
    sizeBytes: number,
  ): Promise<{ bytes: Uint8Array; anatomy: BatchAnatomy }> {
    const source = sourceOf(file);
    try {
      const anatomy = await anatomyAt(source, await headerBefore(source, start, position));
      const fields = anatomy.fields.filter(
        (field) =>
          field.value !== null ||
          (field.position < position + sizeBytes && field.position + field.sizeBytes > position),
      );
      return { bytes: await bytesAt(source, position, sizeBytes), anatomy: { ...anatomy, fields } };
    } finally {
      await source.close();
    }
  }

  async repairPlan(files: Files, paths: readonly string[]): Promise<RepairPlan> {
    return planRepair(fromFiles(files, { paths }));
  }

  async startExport(files: Files, paths: readonly string[]): Promise<void> {
    await this.lines?.return(undefined);

    this.skipped = 0;
    const report = (observation: Observation): void => {
      if (isTrouble(observation)) this.skipped++;
    };
    this.lines = printRecords(fromFiles(files, { paths }), { ...ALL_AS_JSON, report });
  }

  /** The next chunk of JSON Lines; at the end, how many places could not be read. */
  async nextExport(): Promise<Uint8Array<ArrayBuffer> | { skipped: number }> {
    const out = new OutputBuffer();
    while (out.roughBytes < 1024 * 1024) {
      const step = await this.lines?.next();
      if (step === undefined || step.done) break;
      out.add(step.value);
    }
    return out.roughBytes === 0 ? { skipped: this.skipped } : out.takeBytes().slice();
  }
}
