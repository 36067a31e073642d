// Inside one segment: the bytes at a position, its batches, and its statistics.

import type { JSX } from "preact";
import type { Spot } from "../../features/explain/locate.js";
import type { Finding } from "../../findings/finding.js";
import { lossSentence, spanText } from "../../findings/text.js";
import { printable } from "../../text/escape.js";
import type { SegmentRef } from "../desk/inspection.js";
import { useLoaded, useRemembered, useWork } from "../hooks.js";
import { go, type Route, type SegmentTab } from "../navigation.js";
import { useSession } from "../session.js";
import { HexView } from "./hex-view.js";
import { InPartition } from "./jump.js";
import { LongList, VISIBLE_ROWS } from "./long-list.js";
import { Notice, Scrollable, SecretsSwitch, Title, WorkStatus } from "./parts.js";
import { OpeningRow, RECORD_COLUMNS, Table } from "./rows.js";
import { Statistics } from "./statistics.js";

const TABS: readonly SegmentTab[] = ["Bytes", "Batches", "Summary"];
const NEIGHBOURS = 3;

function captionOf({ finding, start }: Spot<Finding>): string {
  if (finding === undefined) return `The batch at position ${start}.`;
  const loss = lossSentence(finding);
  return `${finding.code}, ${spanText(finding)}. ${finding.message}${loss === null ? "" : ` Lost: ${loss}.`}`;
}

function Batches({
  segmentRef,
  total,
  marked,
}: {
  segmentRef: SegmentRef;
  total: number;
  marked: number;
}): JSX.Element {
  const { path, segment } = segmentRef;
  const [first, setFirst] = useRemembered(
    `batches ${path} ${segment} ${marked}`,
    Math.max(Math.min(marked - 3, total - VISIBLE_ROWS), 0),
  );
  const { value = [], failure } = useLoaded(first, (ask) =>
    ask("rows", segmentRef, "batches", first, first + VISIBLE_ROWS),
  );
  if (total === 0) return <p>This segment has no intact batch.</p>;
  return (
    <>
      <Notice text={failure} />
      <LongList what="batches" total={total} first={first} onFirst={setFirst}>
        <Table kind="batches" columns={["Offsets", "Time", "Records", "Position", "Bytes", "Format"]}>
          {value.map(({ row, position, cells }, at) => (
            <OpeningRow
              key={at}
              id={`batch-${row}`}
              cells={cells}
              isMarked={row === marked}
              onOpen={() => go({ view: "segment", path, segment, focus: { position }, tab: "Bytes" })}
            />
          ))}
        </Table>
      </LongList>
    </>
  );
}

function Neighbours({
  segmentRef,
  title,
  from,
  to,
}: {
  segmentRef: SegmentRef;
  title: string;
  from: number;
  to: number;
}): JSX.Element {
  const { path, segment } = segmentRef;
  const { value: rows } = useLoaded([segmentRef, from, to], (ask) =>
    ask("rows", segmentRef, "records", Math.max(from, 0), to),
  );
  return (
    <>
      <h2>{title}</h2>
      {rows?.length === 0 && <p class="muted">None in this segment.</p>}
      {rows !== undefined && rows.length > 0 && (
        <Scrollable label={title}>
          <Table kind="records" columns={RECORD_COLUMNS}>
            {rows.map(({ row, cells }) => (
              <OpeningRow
                key={row}
                id={`record-${row}`}
                cells={cells}
                onOpen={() => go({ view: "record", path, place: { segment, row } })}
              />
            ))}
          </Table>
        </Scrollable>
      )}
    </>
  );
}

export function SegmentView(route: Extract<Route, { view: "segment" }>): JSX.Element {
  const { path, segment, focus, tab } = route;
  const segmentRef = { path, segment, showsSecrets: useSession().showsSecrets };
  const { value: partition } = useLoaded(path, (ask) => ask("partition", path));
  const work = useWork(focus, (ask) => ask("locate", segmentRef, focus));
  const own = partition?.segments[segment];

  const body = (): JSX.Element | null => {
    if (work.value === undefined || own === undefined) return null;
    const { spot, statistics, hasSecrets } = work.value;
    const { next, isIntact, start, finding } = spot;
    if (tab === "Summary") return <Statistics statistics={statistics} />;
    if (tab === "Batches")
      return (
        <Batches segmentRef={segmentRef} total={statistics.batches} marked={next?.batches ?? statistics.batches} />
      );
    const beforeRow = next?.records ?? statistics.records;
    const [position, afterRow] = isIntact ? [start, beforeRow + (next?.count ?? 0)] : [spot.position, beforeRow];
    const findings = partition?.findings.filter(({ file }) => file === own.file) ?? [];
    return (
      <>
        <p role="status" class={finding && `callout ${finding.severity}`}>
          {printable(captionOf(spot))}
        </p>
        {hasSecrets && <SecretsSwitch />}
        <HexView
          key={position}
          segmentRef={segmentRef}
          segment={own}
          findings={findings}
          start={start}
          position={position}
          finding={finding}
        />
        <Neighbours segmentRef={segmentRef} title="The records before" from={beforeRow - NEIGHBOURS} to={beforeRow} />
        <Neighbours segmentRef={segmentRef} title="The records after" from={afterRow} to={afterRow + NEIGHBOURS} />
      </>
    );
  };
  return (
    <>
      <InPartition path={path} />
      <Title>
        <code>{printable(own?.file ?? "A segment")}</code>
      </Title>
      <div class="choices">
        {TABS.map((name) => (
          <button
            key={name}
            type="button"
            aria-pressed={name === tab}
            onClick={() => go({ view: "segment", path, segment, focus, tab: name })}
          >
            {name}
          </button>
        ))}
      </div>
      <WorkStatus label="Reading the segment" work={work} />
      <section>{body()}</section>
    </>
  );
}
