// A checked partition as one log: its records and its findings, in log order, across segments.

import { firstIndex, groupBy, sum } from "../../base/collections.js";
import { UsageError } from "../../base/errors.js";
import { mapConcurrently, unlessAborted } from "../../base/tasks.js";
import type { Finding } from "../../findings/finding.js";
import { TRAITS } from "../../findings/traits.js";
import { baseOffsetInName, isKraftSnapshot, isSegmentName, METADATA_TOPIC } from "../../format/files/names.js";
import { internalRecordsOf, unnamedSecretOf } from "../../format/messages/plain.js";
import { NO_BOUNDS, recordsIn } from "../../log/bounds.js";
import type { Partition } from "../../log/partition.js";
import { intactBatches, readPartition } from "../../log/record-stream.js";
import type { BoundedSource } from "../../storage/byte-source.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { ScanControls } from "../../storage/options.js";
import { formatTime } from "../../text/units.js";
import type { SegmentReport } from "../check/result.js";
import { originOf } from "../dump/dump.js";
import { loses } from "./locate.js";
import { remoteSegmentFor } from "./remote-segment.js";
import { type Row, SegmentBrowser, type Show } from "./segment-browser.js";
import { Periods, type Timeline } from "./segment-statistics.js";

/** A segment's records and findings are numbered together, as its entries. */
export interface Cursor {
  segment: number;
  entry: number;
}

export interface RecordPlace {
  segment: number;
  row: number;
}

export type LogFocus =
  { from: Cursor } | { before: Cursor } | { record: RecordPlace } | { offset: bigint } | { time: bigint };

export type Entry = { segment: number } & ({ record: Row } | { finding: Finding });

export interface LogPage {
  entries: Entry[];
  /** Null at the log's start, and at its end. */
  earlier: Cursor | null;
  later: Cursor | null;
  /** Which of the entries was asked for, and a sentence about it. */
  marked: number | null;
  note: string;
}

export interface Viewing extends ScanControls {
  showsSecrets?: boolean | undefined;
  /** For topics that are not Kafka's own. */
  decode?: Show | undefined;
}

interface OpenSegment {
  browser: SegmentBrowser;
  /** Its findings, each with its number among the entries. */
  placed: { finding: Finding; entry: number }[];
  entries: number;
}

const PAGE_ENTRIES = 50;
/** Shown before the entry that was asked for. */
const CONTEXT_ENTRIES = 2;
export const LOG_START: Cursor = { segment: 0, entry: 0 };

export class LogBrowser {
  private readonly opened = new Map<number, Promise<OpenSegment>>();
  /** By segment. Those about a segment that is absent or unreadable go to the end of the one before it. */
  private readonly findings: Map<number, { finding: Finding; position: number }[]>;

  constructor(
    readonly partition: Partition,
    readonly segments: readonly SegmentReport[],
    findings: readonly Finding[],
  ) {
    const numbers = new Map(segments.map(({ file }, at) => [file, at]));
    const placed = findings.flatMap((finding) => {
      const { file, position, code, lostOffsets, severity } = finding;
      const own = numbers.get(file);
      const isOfRecords =
        TRAITS[code].records !== "intact" || (own !== undefined && position !== null && severity !== "info");
      if (!isOfRecords) return [];
      if (own !== undefined) return { finding, segment: own, position: position ?? 0 };
      const offset = lostOffsets?.first ?? (isSegmentName(file ?? "") ? baseOffsetInName(file ?? "") : null);
      if (offset === null) return [];
      const before = segments.findLastIndex((segment) => (baseOffsetInName(segment.file ?? "") ?? 0n) <= offset);
      return { finding, segment: Math.max(before, 0), position: before < 0 ? 0 : Number.MAX_SAFE_INTEGER };
    });
    this.findings = groupBy(
      placed.sort((a, b) => a.position - b.position),
      ({ segment }) => segment,
    );
  }

  private async sourceOf({ file, sizeBytes, firstOffset }: SegmentReport): Promise<BoundedSource> {
    const { partition } = this;
    const { storage } = partition;
    const path = partition.file === null ? storage.join(partition.path, file ?? "") : partition.path;
    if (!partition.remote || (await storage.status(path).catch(nullIfUnreadable))?.sizeBytes === sizeBytes)
      return storage.open(path);
    // A compressed object is read through its manifest.
    const found = await remoteSegmentFor(partition, { offset: firstOffset ?? 0n });
    if (found?.segment.file !== file)
      throw new UsageError(`${file} overlaps another object. Give it to segscan dump by itself.`);
    return storage.open(found.segment.path);
  }

  private async read(at: number, onPosition: (position: number) => void): Promise<OpenSegment> {
    const [segment, next] = this.segments.slice(at) as [SegmentReport, SegmentReport?];
    const file = segment.file ?? "";
    const range = {
      baseOffset: isKraftSnapshot(file) ? 0n : baseOffsetInName(file),
      // Remote segments can overlap.
      endOffset: this.partition.remote ? null : baseOffsetInName(next?.file ?? ""),
    };
    const browser = await SegmentBrowser.open(() => this.sourceOf(segment), range, onPosition);
    const found = this.findings.get(at) ?? [];
    const placed = await mapConcurrently([...found.entries()], 1, async ([before, { finding, position }]) => ({
      finding,
      entry: before + (await browser.recordsBefore(position)),
    }));
    return { browser, placed, entries: browser.statistics.records + placed.length };
  }

  /** A segment is read once. A caller that cancels stops waiting for it, and the next caller gains from that. */
  open(at: number, { signal, onProgress }: ScanControls = {}): Promise<OpenSegment> {
    signal?.throwIfAborted();
    const totalBytes = this.segments[at]?.sizeBytes ?? 0;
    const opening = this.opened.get(at) ?? this.read(at, (doneBytes) => onProgress?.({ doneBytes, totalBytes }));
    this.opened.set(at, opening);
    return unlessAborted(opening, signal);
  }

  /** The metadata log is known by its records, whatever its file is called. */
  topicOf(browser: SegmentBrowser): string | null {
    return browser.looksLikeMetadata ? METADATA_TOPIC : originOf(this.partition).topic;
  }

  showIn(browser: SegmentBrowser, { showsSecrets = false, decode }: Viewing): Show {
    return (
      internalRecordsOf(this.topicOf(browser), showsSecrets) ??
      ((record) => (showsSecrets ? undefined : unnamedSecretOf(record)) ?? decode?.(record))
    );
  }

  private async back(from: Cursor, count: number, controls: ScanControls): Promise<{ cursor: Cursor; moved: number }> {
    let { segment, entry } = from;
    let left = count;
    while (left > entry && segment > 0) {
      left -= entry;
      entry = (await this.open(--segment, controls)).entries;
    }
    return { cursor: { segment, entry: Math.max(entry - left, 0) }, moved: count - Math.max(left - entry, 0) };
  }

  private async entriesOf(segment: number, from: number, count: number, viewing: Viewing): Promise<Entry[]> {
    const { browser, placed } = await this.open(segment, viewing);
    const before = firstIndex(placed.length, (at) => (placed[at]?.entry ?? 0) >= from);
    const findings = placed.slice(before, before + count).filter(({ entry }) => entry < from + count);
    const rows = await browser.rows(
      "records",
      from - before,
      from - before + count - findings.length,
      this.showIn(browser, viewing),
    );
    const entries: Entry[] = rows.map((record) => ({ segment, record }));
    for (const { finding, entry } of findings) entries.splice(entry - from, 0, { segment, finding });
    return entries;
  }

  /** The segments whose intact batches span an offset. Where they overlap, a broker looks in the last. */
  private segmentsWith(offset: bigint): number[] {
    const spans = ({ firstOffset, lastOffset }: SegmentReport): boolean =>
      (firstOffset ?? offset + 1n) <= offset && offset <= (lastOffset ?? -1n);
    return this.segments.flatMap((segment, at) => (spans(segment) ? at : [])).reverse();
  }

  /** The readable records that have an offset. Only overlapping segments give more than one. */
  async recordsWith(offset: bigint, controls: ScanControls): Promise<RecordPlace[]> {
    const places: RecordPlace[] = [];
    for (const segment of this.segmentsWith(offset)) {
      const found = await (await this.open(segment, controls)).browser.atOffset(offset);
      if (found?.offset === offset) places.push({ segment, row: found.row });
    }
    return places;
  }

  private async recordAfter(
    offset: bigint,
    controls: ScanControls,
  ): Promise<(RecordPlace & { offset: bigint }) | null> {
    for (const [segment, { lastOffset }] of this.segments.entries()) {
      if (lastOffset === null || lastOffset < offset) continue;
      const found = await (await this.open(segment, controls)).browser.atOffset(offset);
      if (found !== null) return { segment, row: found.row, offset: found.offset };
    }
    return null;
  }

  private async cursorOf({ segment, row }: RecordPlace, controls: ScanControls): Promise<Cursor> {
    const { placed } = await this.open(segment, controls);
    return { segment, entry: row + firstIndex(placed.length, (at) => (placed[at]?.entry ?? 0) - at > row) };
  }

  private async cursorAtOffset(
    offset: bigint,
    controls: ScanControls,
  ): Promise<{ cursor: Cursor | null; note: string }> {
    const [exact, other] = await this.recordsWith(offset, controls);
    if (exact !== undefined)
      return {
        cursor: await this.cursorOf(exact, controls),
        note: other ? `An earlier segment has offset ${offset} too.` : "",
      };
    const found = await this.recordAfter(offset, controls);
    const next = found === null ? "No readable record follows it." : `The next readable one is ${found.offset}.`;
    for (const [segment, own] of this.findings) {
      const at = own.findIndex(({ finding }) => loses(finding, offset));
      if (at < 0) continue;
      const { entry, finding } = (await this.open(segment, controls)).placed[at] as OpenSegment["placed"][number];
      const isBounded = finding.lostOffsets?.first !== null && finding.lostOffsets?.last !== null;
      return {
        cursor: { segment, entry },
        note: `Offset ${offset} is lost${isBounded ? "" : ", if the log had it"}. ${next}`,
      };
    }
    for (const segment of this.segmentsWith(offset)) {
      const unparsed = await (await this.open(segment, controls)).browser.unparsedAt(offset);
      if (unparsed !== null)
        return {
          cursor: await this.cursorOf({ segment, row: unparsed.row }, controls),
          note: `Offset ${offset} cannot be read. ${unparsed.reason} ${next}`,
        };
    }
    return {
      cursor: found && (await this.cursorOf(found, controls)),
      note: `No record here has offset ${offset}. ${next}`,
    };
  }

  private async cursorAtTime(since: bigint, controls: ScanControls): Promise<{ cursor: Cursor | null; note: string }> {
    const bounds = { ...NO_BOUNDS, since };
    const mayHaveIt = ({ finding: { lostTime } }: { finding: Finding }): boolean =>
      lostTime !== null && (lostTime.after ?? since) <= since && since <= (lostTime.before ?? since);
    const loss = [...this.findings.values()].flat().some(mayHaveIt) ? " Records from around that time are lost." : "";
    for await (const batch of intactBatches(readPartition(this.partition, { bounds, signal: controls.signal }))) {
      const [record] = recordsIn(batch, bounds);
      if (record === undefined) continue;
      const { cursor } = await this.cursorAtOffset(record.offset, controls);
      return {
        cursor,
        note: `The first readable record from ${formatTime(since)} on has offset ${record.offset}.${loss}`,
      };
    }
    return { cursor: null, note: `No readable record is from ${formatTime(since)} or later.${loss}` };
  }

  private async cursorAt(
    focus: Exclude<LogFocus, { from: Cursor }>,
    controls: ScanControls,
  ): Promise<{ cursor: Cursor | null; note: string }> {
    if ("offset" in focus) return this.cursorAtOffset(focus.offset, controls);
    if ("time" in focus) return this.cursorAtTime(focus.time, controls);
    return { cursor: "before" in focus ? focus.before : await this.cursorOf(focus.record, controls), note: "" };
  }

  private async startOf(
    focus: LogFocus,
    controls: ScanControls,
  ): Promise<Pick<LogPage, "marked" | "note"> & { cursor: Cursor }> {
    if ("from" in focus) return { cursor: focus.from, marked: null, note: "" };
    const { cursor, note } = await this.cursorAt(focus, controls);
    const isMarked = cursor !== null && !("before" in focus);
    const end = { segment: this.segments.length, entry: 0 };
    const start = await this.back(cursor ?? end, isMarked ? CONTEXT_ENTRIES : PAGE_ENTRIES, controls);
    return { cursor: start.cursor, marked: isMarked ? start.moved : null, note };
  }

  async page(focus: LogFocus, viewing: Viewing = {}): Promise<LogPage> {
    const { cursor, marked, note } = await this.startOf(focus, viewing);
    const entries: Entry[] = [];
    let { segment, entry } = cursor;
    while (entries.length < PAGE_ENTRIES && segment < this.segments.length) {
      const total = (await this.open(segment, viewing)).entries;
      const count = Math.min(PAGE_ENTRIES - entries.length, total - entry);
      entries.push(...(await this.entriesOf(segment, entry, count, viewing)));
      [segment, entry] = entry + count < total ? [segment, entry + count] : [segment + 1, 0];
    }
    const hasEntries = (at: number): boolean => (this.segments[at]?.batches ?? 0) > 0 || this.findings.has(at);
    const numbers = [...this.segments.keys()];
    return {
      entries,
      earlier: cursor.entry > 0 || numbers.slice(0, cursor.segment).some(hasEntries) ? cursor : null,
      later: numbers.slice(segment).some(hasEntries) ? { segment, entry } : null,
      marked,
      note,
    };
  }

  /** Reads every segment that has not been read yet. */
  async timeline({ signal, onProgress }: ScanControls = {}): Promise<Timeline> {
    const [periods, totalBytes] = [new Periods(), sum(this.segments, ({ sizeBytes }) => sizeBytes)];
    let startBytes = 0;
    for (const [at, { sizeBytes }] of this.segments.entries()) {
      const own: ScanControls = {
        signal,
        onProgress: ({ doneBytes }) => onProgress?.({ doneBytes: startBytes + doneBytes, totalBytes }),
      };
      const { statistics } = (await this.open(at, own)).browser;
      for (const { key, count } of statistics.periods) periods.add(key, count, statistics.periodMs);
      startBytes += sizeBytes;
    }
    return periods.result;
  }
}
