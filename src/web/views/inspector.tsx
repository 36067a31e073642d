import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { absenceOf, type Focus, type Spot } from "../../features/explain/locate.js";
import type { Finding } from "../../findings/finding.js";
import { spanText } from "../../findings/text.js";
import { METADATA_TOPIC } from "../../format/files/names.js";
import { printable } from "../../text/escape.js";
import { useLoaded } from "../hooks.js";
import type { SegmentHandle } from "../reader.js";
import type { ReaderClient } from "../workers.js";
import { HexView } from "./hex-view.js";
import { Notice } from "./parts.js";
import { Neighbours, RowList } from "./rows.js";
import { Statistics } from "./statistics.js";

interface Props {
  reader: ReaderClient;
  segment: SegmentHandle;
  findings: readonly Finding[];
  focus: Focus;
  onClose(): void;
}

const TABS = ["Bytes", "Records", "Batches", "Summary"] as const;

function captionOf(focus: Focus, spot: Spot<Finding>): string {
  const { finding } = spot;
  const what =
    finding === undefined
      ? `The batch at position ${spot.start}.`
      : `${finding.code}, ${spanText(finding)}. ${finding.message}`;
  return `${absenceOf(focus, spot) ?? ""} ${what}`.trimStart();
}

export function Inspector(props: Props): JSX.Element {
  const { reader, findings, onClose } = props;
  const [showsSecrets, setShowsSecrets] = useState(false);
  const segment = { ...props.segment, showsSecrets };
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  const [focus, setFocus] = useState(props.focus);
  const [tab, setTab] = useState<(typeof TABS)[number]>("offset" in focus ? "Records" : "Bytes");
  const { value: spot, failure } = useLoaded(String(Object.entries(focus)), () =>
    reader.call("locate", segment, findings, focus),
  );
  const { value: statistics } = useLoaded(segment.path, () => reader.call("statistics", segment));
  const show = (position: number): void => {
    setFocus({ position });
    setTab("Bytes");
  };

  const body = (): JSX.Element => {
    if (failure !== undefined) return <Notice text={failure} />;
    if (spot === undefined || statistics === undefined) return <p role="status">Reading the segment…</p>;
    if (tab === "Summary") return <Statistics statistics={statistics} />;
    const caption = <p role="status">{printable(captionOf(focus, spot))}</p>;
    const { next, isIntact, start, finding } = spot;
    const beforeRow = next?.records ?? statistics.records;
    const position = isIntact ? start : spot.position;
    const source = { reader, segment, onShow: show };
    if (tab !== "Bytes") {
      const kind = tab === "Records" ? "records" : "batches";
      const marked = kind === "records" ? (spot.record?.row ?? beforeRow) : (next?.batches ?? statistics.batches);
      return (
        <>
          {caption}
          <RowList key={`${kind} ${showsSecrets}`} {...source} kind={kind} total={statistics[kind]} marked={marked} />
        </>
      );
    }
    return (
      <>
        {caption}
        <HexView key={position} reader={reader} segment={segment} start={start} position={position} finding={finding} />
        <Neighbours
          key={String(showsSecrets)}
          {...source}
          beforeRow={beforeRow}
          afterRow={beforeRow + (isIntact ? (next?.count ?? 0) : 0)}
        />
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
      {segment.topic === METADATA_TOPIC && (
        <label>
          <input type="checkbox" checked={showsSecrets} onChange={() => setShowsSecrets(!showsSecrets)} /> Show
          credentials and secret configs in the records
        </label>
      )}
      {body()}
    </dialog>
  );
}
