// Everything that the page can ask of its worker. Each public method is one request.

import { UsageError } from "../../base/errors.js";
import { savedText } from "../../base/saved-text.js";
import { checkLogs } from "../../calls/check.js";
import { planRepair } from "../../calls/plans.js";
import { printRecords } from "../../calls/print-records.js";
import type { PartitionReport, Report } from "../../features/check/report.js";
import { worstFirst } from "../../features/check/summary-text.js";
import { originOf } from "../../features/dump/dump.js";
import { type ByteWindow, byteWindow, hidingFor } from "../../features/explain/byte-window.js";
import { type Focus, locate, type Spot } from "../../features/explain/locate.js";
import type { LogFocus, LogPage, RecordPlace } from "../../features/explain/log-browser.js";
import { preview } from "../../features/explain/record-cells.js";
import {
  batchFacts,
  type Facts,
  type FieldName,
  type Form,
  fieldIn,
  formsOf,
  openBytes,
  outcomeSentence,
  recordFacts,
} from "../../features/explain/record-detail.js";
import type { Row, RowKind } from "../../features/explain/segment-browser.js";
import type { SegmentStatistics, Timeline } from "../../features/explain/segment-statistics.js";
import type { RepairPlan } from "../../features/repair/report.js";
import type { Finding } from "../../findings/finding.js";
import { isTrouble } from "../../findings/verdict.js";
import { jsonLines } from "../../format/batch/record-text.js";
import { METADATA_TOPIC } from "../../format/files/names.js";
import { ALL_AS_JSON } from "../../log/record-printer.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { Progress } from "../../storage/options.js";
import { readFile } from "../../storage/read-file.js";
import { toJson } from "../../text/json.js";
import { type Output, OutputBuffer } from "../../text/output-buffer.js";
import type { Block } from "../../text/terminal.js";
import type { Found } from "../intake.js";
import { isConfigName } from "../names.js";
import { type Answer, answer, filtered, type Question } from "./answers.js";
import { ChosenSource } from "./chosen-source.js";
import { Inspection, type LogRef, type RecordRef, type SegmentRef } from "./inspection.js";
import { layoutOf } from "./layout.js";
import { type Overview, overviewOf, type PartitionRow, rowOf } from "./overview.js";
import { type Search, search } from "./search.js";
import { type ConfigFile, judgeStarts, type NodeStart } from "./starts.js";

export interface Job {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
  /** Passes on part of the result early. */
  send(items: unknown[]): void;
}

export interface RecordDetail {
  offset: bigint;
  place: RecordPlace;
  position: number;
  facts: Facts;
  batch: Facts;
  isInTransaction: boolean;
  isHidden: boolean;
  /** Which schemas decoded it, or why none did. */
  decoding: string;
  fields: Record<FieldName, { sizeBytes: number | null; forms: Form[] }>;
  headers: [name: string, value: string][];
}

/** A table has only its first rows, and says how many there are. */
export type ShownBlock = Block & { total?: number };

interface Checked {
  report: Report;
  ranked: PartitionReport[];
  inspection: Inspection;
}

const FIRST_ROWS = 20;
const HEADER_BYTES = 16 * 1024;
const EXPORT_CHUNK_BYTES = 1024 * 1024;

const jsonFile = (value: unknown): Blob => new Blob([`${toJson(value)}\n`], { type: "application/json" });
const controlsOf = ({ signal, onProgress }: Job): Pick<Job, "signal" | "onProgress"> => ({ signal, onProgress });

export class Desk {
  private found: Found[] = [];
  private notes: string[] = [];
  /** Those that came with the logs, and then those of each later drop. */
  private readonly configs: ConfigFile[][] = [[]];
  private nodes: NodeStart[] = [];
  private readonly answers = new Map<Question, Answer>();
  private plan: RepairPlan | undefined;
  private exporting = { skipped: 0, lines: null as AsyncGenerator<Output> | null };
  // The page asks nothing else before `check` has answered.
  private source!: ChosenSource;
  private checked!: Checked;

  /** Files come in parts, since passing many at once would stall the page. */
  take(_: Job, found: readonly Found[]): void {
    this.found.push(...found);
  }

  /** Checks some files and forgets them, so that the code is compiled by the time that the user has chosen. */
  async warmUp(job: Job, found: readonly Found[]): Promise<void> {
    const other = new Desk();
    other.take(job, found);
    await other.check(job, false);
  }

  /** A cancelled check leaves the earlier result in place. */
  async check(job: Job, deep: boolean): Promise<Overview> {
    if (this.source === undefined) await this.open(job);
    const report = await checkLogs(this.source, { ...controlsOf(job), deep });
    const { logs } = await this.source.open({ readsTiers: true, signal: job.signal });
    const checked = { report, ranked: worstFirst(report.partitions), inspection: new Inspection(logs, report) };
    return this.conclude(job, checked);
  }

  private async open(job: Job): Promise<void> {
    const layout = await layoutOf(this.found.splice(0));
    if (layout.paths.length === 0) throw new UsageError("There are no files in that, so nothing was checked.");
    this.notes = layout.notes;
    this.source = await ChosenSource.open(layout, controlsOf(job));
    for (const path of [...this.source.filePaths].filter(isConfigName)) {
      const bytes = await readFile(this.source.mounted.storage, path).catch(nullIfUnreadable);
      if (bytes === null) this.notes.push(`${path} could not be read.`);
      else this.configs[0]?.push({ path, bytes });
    }
  }

  private async conclude(job: Job, checked: Checked): Promise<Overview> {
    const starts = await judgeStarts(this.source, checked.report, this.configs, controlsOf(job));
    job.signal.throwIfAborted();
    [this.checked, this.nodes] = [checked, starts.nodes];
    return overviewOf(checked.report, checked.ranked, starts, this.notes);
  }

  async addConfigs(job: Job, found: readonly Found[]): Promise<Overview> {
    this.configs.push(
      await Promise.all(found.map(async ([path, file]) => ({ path, bytes: new Uint8Array(await file.arrayBuffer()) }))),
    );
    this.answers.delete("usage");
    return this.conclude(job, this.checked);
  }

  reportFile(): Blob {
    return jsonFile(this.checked.report);
  }

  starts(): NodeStart[] {
    return this.nodes;
  }

  partitionRows(_: Job, filter: string, from: number, to: number): { total: number; rows: PartitionRow[] } {
    const wanted = filter.trim().toLowerCase();
    const all = this.checked.ranked.filter(({ path }) => wanted === "" || path.toLowerCase().includes(wanted));
    return { total: all.length, rows: all.slice(from, to).map(rowOf) };
  }

  partition(_: Job, path: string): Report["partitions"][number] {
    return { ...this.checked.inspection.reportOf(path), digest: null };
  }

  private async answerTo(job: Job, question: Question): Promise<Answer> {
    // One broker's retention says nothing of another's.
    const config = this.nodes.length === 1 ? (this.nodes[0]?.config ?? undefined) : undefined;
    const found = this.answers.get(question) ?? (await answer(question, this.source, config, controlsOf(job)));
    this.answers.set(question, found);
    return found;
  }

  async blocks(
    job: Job,
    question: Question,
    filter: string,
    count: number,
  ): Promise<{ blocks: ShownBlock[]; total: number }> {
    const all = filtered((await this.answerTo(job, question)).blocks, filter);
    const shortened = (block: Block): ShownBlock =>
      block.kind === "table" ? { ...block, rows: block.rows.slice(0, FIRST_ROWS), total: block.rows.length } : block;
    return { blocks: all.slice(0, count).map(shortened), total: all.length };
  }

  async tableRows(
    job: Job,
    question: Question,
    filter: string,
    at: number,
    from: number,
    to: number,
  ): Promise<readonly (readonly string[])[]> {
    const block = filtered((await this.answerTo(job, question)).blocks, filter)[at];
    return block?.kind === "table" ? block.rows.slice(from, to) : [];
  }

  async answerFile(job: Job, question: Question): Promise<Blob> {
    return jsonFile((await this.answerTo(job, question)).result);
  }

  async repairPlan(job: Job): Promise<{ plan: RepairPlan; paths: readonly string[] }> {
    this.plan ??= await planRepair(this.source, controlsOf(job));
    return { plan: this.plan, paths: this.source.paths };
  }

  async search(job: Job, wanted: Search): Promise<string> {
    return search(this.source, wanted, (await this.checked.inspection.schemas()) !== null, job);
  }

  async logPage(job: Job, ref: LogRef, focus: LogFocus): Promise<LogPage & { hasSecrets: boolean }> {
    const { inspection } = this.checked;
    const log = inspection.logOf(ref.path);
    const page = await log.page(focus, await inspection.viewing(ref, controlsOf(job)));
    const [first] = page.entries;
    return {
      ...page,
      hasSecrets: first !== undefined && log.topicOf((await log.open(first.segment)).browser) === METADATA_TOPIC,
    };
  }

  timeline(job: Job, path: string): Promise<Timeline> {
    return this.checked.inspection.logOf(path).timeline(controlsOf(job));
  }

  async locate(
    job: Job,
    { path, segment }: SegmentRef,
    focus: Focus,
  ): Promise<{ spot: Spot<Finding>; statistics: SegmentStatistics; hasSecrets: boolean }> {
    const { inspection } = this.checked;
    const [log, { findings, segments }] = [inspection.logOf(path), inspection.reportOf(path)];
    const { browser } = await log.open(segment, controlsOf(job));
    const own = findings.filter(({ file }) => file === segments[segment]?.file);
    const spot = await locate(browser, own, focus, segments[segment]?.sizeBytes ?? 0);
    return { spot, statistics: browser.statistics, hasSecrets: log.topicOf(browser) === METADATA_TOPIC };
  }

  async rows(job: Job, ref: SegmentRef, kind: RowKind, from: number, to: number): Promise<Row[]> {
    const { inspection } = this.checked;
    const log = inspection.logOf(ref.path);
    const { browser } = await log.open(ref.segment, controlsOf(job));
    return browser.rows(kind, from, to, log.showIn(browser, await inspection.viewing(ref, {})));
  }

  async bytes(job: Job, ref: SegmentRef, start: number, position: number, sizeBytes: number): Promise<ByteWindow> {
    const log = this.checked.inspection.logOf(ref.path);
    const { browser } = await log.open(ref.segment, controlsOf(job));
    return browser.read((source) =>
      byteWindow(source, start, { position, sizeBytes }, hidingFor(log.topicOf(browser), ref.showsSecrets)),
    );
  }

  async record(job: Job, ref: RecordRef): Promise<RecordDetail> {
    const found = await this.checked.inspection.record(ref, controlsOf(job));
    const { record, batch, shown, place, position } = found;
    const field = (name: FieldName): RecordDetail["fields"][FieldName] => ({
      sizeBytes: record[name]?.length ?? null,
      forms: formsOf(record, name, shown),
    });
    const schema = shown !== undefined && "valueSchema" in shown.decoded ? shown.decoded.valueSchema : undefined;
    const used = schema && `Decoded as ${schema.format}${schema.id === null ? "" : `, with schema ${schema.id}`}.`;
    return {
      offset: record.offset,
      place,
      position,
      facts: recordFacts(found),
      batch: batchFacts(found, found.file),
      isInTransaction: batch.transactional && !batch.control,
      isHidden: shown?.hasSecret ?? false,
      decoding: shown?.decoded.problem ?? used ?? "",
      fields: { key: field("key"), value: field("value") },
      headers: record.headers.map(({ key, value }) => [key, preview(value, HEADER_BYTES)]),
    };
  }

  /** The start of a field in one form, and its whole length. */
  async fieldText(
    job: Job,
    ref: RecordRef,
    field: FieldName,
    form: Form,
    maxLength: number,
  ): Promise<{ text: string; length: number }> {
    const { record, shown } = await this.checked.inspection.record(ref, controlsOf(job));
    const text = fieldIn(form, record, field, shown);
    return { text: text.slice(0, maxLength), length: text.length };
  }

  /** A field's bytes, or the record's line of `dump --json`. */
  async recordFile(job: Job, ref: RecordRef, part: FieldName | "record"): Promise<Blob> {
    const { record, batch, shown, log } = await this.checked.inspection.record(ref, controlsOf(job));
    if (part !== "record") return new Blob([openBytes(record, part, shown)?.slice() ?? ""]);
    return new Blob([jsonLines(originOf(log.partition), "auto").record(record, batch, shown)], {
      type: "application/json",
    });
  }

  async outcome(job: Job, ref: RecordRef): Promise<string> {
    const found = await this.checked.inspection.record(ref, controlsOf(job));
    const { findings } = this.checked.inspection.reportOf(ref.path);
    const hasGaps = findings.some(({ code, severity }) => code === "offset-gap" && severity !== "info");
    return outcomeSentence(found.log.partition, found.file, found, hasGaps, job.signal);
  }

  async useSchemas(_: Job, path: string, files: readonly File[]): Promise<void> {
    const texts = await Promise.all(
      files.map(async (file) => ({ name: file.name, text: savedText(new Uint8Array(await file.arrayBuffer())) })),
    );
    await this.checked.inspection.useSchemas(path, texts);
  }

  /** Starts an export of every record, or with false ends one early. */
  async export(_: Job, starts: boolean): Promise<void> {
    await this.exporting.lines?.return(undefined);
    const own: typeof this.exporting = { skipped: 0, lines: null };
    if (starts)
      own.lines = printRecords(this.source, {
        ...ALL_AS_JSON,
        report: (observation) => (own.skipped += Number(isTrouble(observation))),
      });
    this.exporting = own;
  }

  /** The next chunk of JSON Lines; at the end, how many places could not be read. */
  async nextExport(): Promise<Uint8Array<ArrayBuffer> | { skipped: number }> {
    const [out, own] = [new OutputBuffer(), this.exporting];
    while (out.roughBytes < EXPORT_CHUNK_BYTES) {
      const step = await own.lines?.next();
      if (step === undefined || step.done) break;
      out.add(step.value);
    }
    return out.roughBytes === 0 ? { skipped: own.skipped } : out.takeBytes().slice();
  }
}
