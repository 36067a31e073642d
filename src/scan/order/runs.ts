// A run is adjacent valid batches with consecutive offsets. They confirm each other's offsets, so a run belongs to the
// log as a whole or not at all.

import { ascending, firstIndex, sum } from "../../base/collections.js";
import { lower } from "../../base/longs.js";
import { BatchTable } from "../../kernel/batch-table.js";
import type { Fault } from "../summary.js";
import type { ScanItem } from "./order.js";

/** Some rows of a batch table. */
export interface Rows {
  table: BatchTable;
  from: number;
  to: number;
}

/** One row of a batch table. */
export interface Row {
  table: BatchTable;
  row: number;
}

/** The evidence that a run does not belong where it lies. */
export type Objection = "order" | "range" | "index" | "epoch" | "repeat";

export class Run {
  /** The damage just before it, and just after it. */
  faultBefore: Fault | null = null;
  faultAfter: Fault | null = null;
  /** Something fixes its place: the batches before it, the end of the file, or an index entry. */
  anchors = { start: false, knownEnd: false, fileEnd: false, index: false };
  /** Intact headers lead from it to a run with an anchor. `edge`: and it is one batch, which no other run relies on. */
  link: "inner" | "edge" | null = null;
  /** Its only link is to the file's start, across a gap. The first block of any other segment would look the same. */
  opensByGap = false;
  /** Its end repeats another run and breaks off, so all of it may have been moved here. */
  endsInCopy = false;
  isKept = false;
  /** Null until something rules it out. */
  objection: Objection | null = null;
  isUndecided = false;

  constructor(readonly parts: Rows[]) {}

  get head(): Row {
    const { table, from } = this.parts[0] as Rows;
    return { table, row: from };
  }

  get tail(): Row {
    const { table, to } = this.parts.at(-1) as Rows;
    return { table, row: to - 1 };
  }

  get first(): bigint {
    return this.head.table.firstOffset(this.head.row);
  }

  get last(): bigint {
    return this.tail.table.lastOffset(this.tail.row);
  }

  get position(): number {
    return this.head.table.positionOf(this.head.row);
  }

  get end(): number {
    const { table, row } = this.tail;
    return table.positionOf(row) + table.sizeOf(row);
  }

  get sizeBytes(): number {
    return this.end - this.position;
  }

  get batches(): number {
    return sum(this.parts, ({ from, to }) => to - from);
  }

  get isAnchored(): boolean {
    return Object.values(this.anchors).includes(true);
  }

  /** Whether nothing but the order of offsets says where it belongs. */
  get isFloating(): boolean {
    return this.link === null && !this.isAnchored;
  }

  /** The first batch for which `isPast` is true. It must be true from there on. */
  find(isPast: (table: BatchTable, row: number) => boolean): Row | null {
    const part = this.parts.find(({ table, to }) => isPast(table, to - 1));
    if (part === undefined) return null;
    const { table, from, to } = part;
    return { table, row: from + firstIndex(to - from, (at) => isPast(table, from + at)) };
  }

  /** Cuts it after `offset`, and returns the rest. That must have a batch. */
  splitAfter(offset: bigint): Run {
    const { table, row } = this.find((found, at) => found.firstOffset(at) > offset) as Row;
    const rest = new Run(this.parts.splice(this.parts.findIndex((part) => part.table === table)));
    const cut = rest.parts[0] as Rows;
    if (row > cut.from) this.parts.push({ table, from: cut.from, to: row });
    rest.parts[0] = { ...cut, from: row };
    [rest.faultAfter, this.faultAfter] = [this.faultAfter, null];
    return rest;
  }
}

/** @param faultBefore The damage just before the first item, if any. */
export function runsOf(items: readonly ScanItem[], faultBefore: Fault | null): Run[] {
  const runs: Run[] = [];
  let fault = faultBefore;
  for (const item of items) {
    if (!(item instanceof BatchTable)) {
      const latest = runs.at(-1);
      if (latest !== undefined) latest.faultAfter ??= item;
      fault = item;
      continue;
    }
    for (let from = 0, to = 1; from < item.count; from = to++) {
      while (to < item.count && item.gapBefore(to) === 0) to++;
      const [latest, rows] = [runs.at(-1), { table: item, from, to }];
      if (fault === null && latest?.last === item.firstOffset(from) - 1n) latest.parts.push(rows);
      else runs.push(Object.assign(new Run([rows]), { faultBefore: fault }));
      fault = null;
    }
  }
  return runs;
}

/** Whether two runs that share offsets hold the same batch at the highest of those. */
export function holdSameBatch(a: Run, b: Run): boolean {
  const offset = lower(a.last, b.last);
  const [ours, theirs] = [a, b].map((run) => {
    const { table, row } = run.find((found, at) => found.lastOffset(at) >= offset) as Row;
    return [table.firstOffset(row), table.lastOffset(row), table.maxTimestamp(row), table.sizeOf(row)].join();
  });
  return ours === theirs;
}

/** Each run that shares offsets with one that starts no later, paired with the one of those that reaches furthest. */
export function overlapsOf(runs: readonly Run[]): [earlier: Run, later: Run][] {
  const pairs: [Run, Run][] = [];
  let furthest: Run | undefined;
  for (const run of runs.toSorted((a, b) => ascending(a.first, b.first) || ascending(b.last, a.last))) {
    if (furthest !== undefined && run.first <= furthest.last) pairs.push([furthest, run]);
    if (furthest === undefined || run.last > furthest.last) furthest = run;
  }
  return pairs;
}
