import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { printable } from "../../report/escape.js";
import type { Finding } from "../../report/finding.js";
import { lossSentence, spanText } from "../../report/summary.js";
import { useLoaded } from "../hooks.js";
import type { SegmentHandle } from "../reader.js";
import type { ReaderClient } from "../workers.js";
import { HexView } from "./hex-view.js";
import { Neighbours, RowList } from "./rows.js";
import { Statistics } from "./statistics.js";

export type Focus = { position: number } | { offset: bigint };

interface Props {
  reader: ReaderClient;
  segment: SegmentHandle;
  findings: readonly Finding[];
  focus: Focus;
  onClose(): void;
}

/** A batch or a damaged span, and where it falls in the tables. */
interface Spot {
  start: number;
  position: number;
  caption: string;
  batchRow: number;
  recordRow: number;
  /** The rows of the records just after it. */
  afterRow: number;
  beforeRow: number;
}

const TABS = ["Bytes", "Records", "Batches", "Summary"] as const;

const holds = ({ position, sizeBytes }: Finding, at: number): boolean =>
  position !== null && at >= position && at < position + (sizeBytes ?? 0);
const loses = ({ lostOffsets: lost }: Finding, offset: bigint): boolean =>
  lost !== null && offset >= (lost.first ?? 0n) && offset <= (lost.last ?? offset);

async function spotOf({ reader, segment, findings }: Props, focus: Focus): Promise<Spot> {
  const totals = await reader.call("statistics", segment);
  const byOffset = "offset" in focus ? await reader.call("atOffset", segment, focus.offset) : null;
  const loss = "offset" in focus ? findings.find((finding) => loses(finding, focus.offset)) : undefined;
  const position =
    "position" in focus ? focus.position : (loss?.position ?? byOffset?.location.position ?? segment.file.size - 1);
  const next = await reader.call("atPosition", segment, position);
  const finding = findings.find((candidate) => holds(candidate, position));
  const isIntact = next !== null && next.position <= position;
  const [batchRow, beforeRow] = [next?.batches ?? totals.batches, next?.records ?? totals.records];

  const what =
    finding === undefined
      ? `The batch at position ${next?.position ?? position}.`
      : `${finding.code}, ${spanText(finding)}. ${finding.message}`;
  let caption = what;
  if ("offset" in focus && loss !== undefined) caption = `Offset ${focus.offset} is lost, among ${lossSentence(loss)}.`;
  else if ("offset" in focus && byOffset?.offset !== focus.offset)
    caption = `No record here has offset ${focus.offset}.${byOffset === null ? "" : ` The next is ${byOffset.offset}.`}`;
  const start = isIntact ? next.position : (finding?.position ?? position);
  const rows = {
    batchRow,
    beforeRow,
    afterRow: beforeRow + (isIntact ? next.count : 0),
    recordRow: byOffset?.row ?? beforeRow,
  };
  return { start, position: isIntact ? start : position, caption, ...rows };
}

export function Inspector(props: Props): JSX.Element {
  const { reader, segment, findings, onClose } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  const [focus, setFocus] = useState(props.focus);
  const [tab, setTab] = useState<(typeof TABS)[number]>("offset" in focus ? "Records" : "Bytes");
  const { value: spot, failure } = useLoaded(String(Object.entries(focus)), () => spotOf(props, focus));
  const { value: statistics } = useLoaded(segment.path, () => reader.call("statistics", segment));
  const show = (position: number): void => {
    setFocus({ position });
    setTab("Bytes");
  };

  const body = (): JSX.Element => {
    if (failure !== undefined)
      return (
        <p class="notice" role="alert">
          {failure}
        </p>
      );
    if (spot === undefined || statistics === undefined) return <p role="status">Reading the segment…</p>;
    if (tab === "Summary") return <Statistics statistics={statistics} />;
    const caption = <p role="status">{printable(spot.caption)}</p>;
    const source = { reader, segment, onShow: show };
    if (tab === "Records")
      return (
        <>
          {caption}
          <RowList key="records" {...source} kind="records" total={statistics.records} marked={spot.recordRow} />
        </>
      );
    if (tab === "Batches")
      return (
        <>
          {caption}
          <RowList key="batches" {...source} kind="batches" total={statistics.batches} marked={spot.batchRow} />
        </>
      );
    return (
      <>
        {caption}
        <HexView
          key={spot.position}
          reader={reader}
          segment={segment}
          start={spot.start}
          position={spot.position}
          finding={findings.find((finding) => holds(finding, spot.position))}
        />
        <Neighbours {...source} beforeRow={spot.beforeRow} afterRow={spot.afterRow} />
      </>
    );
  };
  return (
    <dialog ref={dialog} aria-labelledby="inspector-title" onClose={onClose}>
      <div class="title">
        <h2 id="inspector-title">
          <code>{printable(segment.path)}</code>
        </h2>
        <button type="button" onClick={() => dialog.current?.close()}>
          Close
        </button>
      </div>
      <div class="tabs">
        {TABS.map((name) => (
          <button key={name} type="button" aria-pressed={name === tab} onClick={() => setTab(name)}>
            {name}
          </button>
        ))}
      </div>
      {body()}
    </dialog>
  );
}
