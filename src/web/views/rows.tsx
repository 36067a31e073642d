import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Row, RowKind } from "../../features/explain/segment-browser.js";
import { grouped } from "../../text/units.js";
import { useLoaded } from "../hooks.js";
import type { SegmentHandle } from "../reader.js";
import type { ReaderClient } from "../workers.js";
import { Notice, Scrollable } from "./parts.js";

interface Source {
  reader: ReaderClient;
  segment: SegmentHandle;
  onShow(position: number): void;
}

const COLUMNS: Readonly<Record<RowKind, readonly string[]>> = {
  records: ["Offset", "Time", "Key", "Value", "Headers"],
  batches: ["Offsets", "Time", "Records", "Position", "Bytes", "Format"],
};
const VISIBLE_ROWS = 14;
const ROW_PIXELS = 32;
/** Browsers cap an element's height, so a long list scrolls by less than a row's height for each row. */
const MAX_SCROLL_PIXELS = 8_000_000;
const NEIGHBOURS = 3;

function RowTable({
  kind,
  rows,
  marked,
  onShow,
}: {
  kind: RowKind;
  rows: readonly Row[];
  marked?: number;
  onShow(position: number): void;
}): JSX.Element {
  return (
    <table class={`rows ${kind}`}>
      <thead>
        <tr>
          {COLUMNS[kind].map((name) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ position, cells: [first, ...cells] }, at) => (
          <tr key={at} class={at === marked ? "selected" : undefined} aria-current={at === marked}>
            <td>
              <button type="button" class="link" title="Show its batch's bytes" onClick={() => onShow(position)}>
                {first || "?"}
              </button>
            </td>
            {cells.map((cell, column) => (
              <td key={column} title={cell}>
                {cell}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** A table of any length, of which only the rows in view exist. */
export function RowList({
  reader,
  segment,
  onShow,
  kind,
  total,
  marked,
}: Source & { kind: RowKind; total: number; marked: number }): JSX.Element {
  const lastFirst = Math.max(total - VISIBLE_ROWS, 0);
  const travelPixels = Math.min(lastFirst * ROW_PIXELS, MAX_SCROLL_PIXELS);
  const [first, setFirst] = useState(Math.min(Math.max(marked - 3, 0), lastFirst));
  const scroller = useRef<HTMLElement>(null);
  const placedAt = useRef(0);
  const moveTo = (row: number): void => {
    const clamped = Math.min(Math.max(row, 0), lastFirst);
    setFirst(clamped);
    scroller.current?.scrollTo({ top: (clamped / (lastFirst || 1)) * travelPixels });
    placedAt.current = scroller.current?.scrollTop ?? 0;
  };
  useLayoutEffect(() => moveTo(marked - 3), [marked]);
  const onScroll = ({ currentTarget: { scrollTop } }: { currentTarget: HTMLElement }): void => {
    // When one pixel covers many rows, a position that `moveTo` set would round to another row.
    if (scrollTop !== placedAt.current)
      setFirst(Math.min(Math.round((scrollTop / (travelPixels || 1)) * lastFirst), lastFirst));
    placedAt.current = scrollTop;
  };
  const { value, failure } = useLoaded(String(first), async () => ({
    first,
    rows: await reader.call("rows", segment, kind, first, first + VISIBLE_ROWS),
  }));
  if (total === 0) return <p>This segment has no intact {kind}.</p>;

  const viewPixels = (Math.min(total, VISIBLE_ROWS) + 1) * ROW_PIXELS;
  return (
    <>
      <Notice text={failure} />
      <section
        ref={scroller}
        class="scrollable list"
        style={{ height: `${viewPixels}px` }}
        tabIndex={0}
        aria-label={`All ${kind}`}
        onScroll={onScroll}
      >
        <div style={{ height: `${viewPixels + travelPixels}px` }}>
          <RowTable kind={kind} rows={value?.rows ?? []} marked={marked - (value?.first ?? 0)} onShow={onShow} />
        </div>
      </section>
      <div class="actions">
        <button type="button" disabled={first === 0} onClick={() => moveTo(first - VISIBLE_ROWS)}>
          Earlier
        </button>
        <button type="button" disabled={first === lastFirst} onClick={() => moveTo(first + VISIBLE_ROWS)}>
          Later
        </button>
        <span class="muted figures">
          {grouped(first + 1)} to {grouped(Math.min(first + VISIBLE_ROWS, total))} of {grouped(total)} {kind}
        </span>
      </div>
    </>
  );
}

export function Neighbours({
  reader,
  segment,
  onShow,
  beforeRow,
  afterRow,
}: Source & { beforeRow: number; afterRow: number }): JSX.Element {
  const { value: sides = [] } = useLoaded(`${beforeRow} ${afterRow}`, async () => [
    {
      title: "The records before",
      rows: await reader.call("rows", segment, "records", Math.max(beforeRow - NEIGHBOURS, 0), beforeRow),
    },
    {
      title: "The records after",
      rows: await reader.call("rows", segment, "records", afterRow, afterRow + NEIGHBOURS),
    },
  ]);
  return (
    <>
      {sides.map(({ title, rows }) => (
        <div key={title}>
          <h3>{title}</h3>
          {rows.length === 0 ? (
            <p class="muted">None in this segment.</p>
          ) : (
            <Scrollable label={title}>
              <RowTable kind="records" rows={rows} onShow={onShow} />
            </Scrollable>
          )}
        </div>
      ))}
    </>
  );
}
