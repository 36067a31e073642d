// A partition as one log: a page of its records, with the damage in line.

import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { PartitionReport } from "../../features/check/report.js";
import type { Entry, LogFocus } from "../../features/explain/log-browser.js";
import type { Finding } from "../../findings/finding.js";
import { lossSentence } from "../../findings/text.js";
import { printable } from "../../text/escape.js";
import { formatSize } from "../../text/units.js";
import { useLoaded, useRemembered, useWork } from "../hooks.js";
import { go } from "../navigation.js";
import { useSession } from "../session.js";
import { FindingCard } from "./finding.js";
import { InPartition, Jump, showLog } from "./jump.js";
import { Badge, Scrollable, SecretsSwitch, StepButton, Title, WorkStatus } from "./parts.js";
import { OpeningRow, RECORD_COLUMNS, Table } from "./rows.js";
import { Timeline } from "./timeline.js";

/** The timeline reads the whole partition, so above this size it waits to be asked. */
const UNASKED_BYTES = 256 * 1024 * 1024;

function Volume({ partition: { path, findings } }: { partition: PartitionReport }): JSX.Element {
  const work = useWork(path, (ask) => ask("timeline", path));
  const onHole = ({ lostOffsets }: Finding): void =>
    showLog(path, { offset: lostOffsets?.first ?? lostOffsets?.last ?? 0n });
  return (
    <>
      <WorkStatus label="Reading the whole log" work={work} />
      {work.value && (
        <Timeline
          {...work.value}
          holes={findings.filter(({ lostOffsets }) => lostOffsets !== null)}
          onTime={(time) => showLog(path, { time })}
          onHole={onHole}
        />
      )}
    </>
  );
}

function bytesOf(
  partition: PartitionReport | undefined,
  { segment, finding }: { segment: number; finding: Finding },
): (() => void) | undefined {
  const [{ position }, own] = [finding, partition?.segments[segment]];
  if (partition === undefined || own?.file !== finding.file || position === null || position >= own.sizeBytes)
    return undefined;
  return () => go({ view: "segment", path: partition.path, segment, focus: { position }, tab: "Bytes" });
}

export function LogView({ path, focus }: { path: string; focus: LogFocus }): JSX.Element {
  const { showsSecrets } = useSession();
  const { value: partition } = useLoaded(path, (ask) => ask("partition", path));
  const [isDrawn, setDrawn] = useRemembered(`timeline ${path}`, false);
  const work = useWork([focus, showsSecrets], (ask) => ask("logPage", { path, showsSecrets }, focus));
  const { entries = [], marked = null, earlier = null, later = null, note = "", hasSecrets } = work.value ?? {};
  const found = entries[marked ?? -1];
  useEffect(() => {
    if (found !== undefined && !("finding" in found) && !document.activeElement?.closest(".rows"))
      document.querySelector(".rows .selected")?.scrollIntoView({ block: "nearest" });
  }, [found]);

  const row = (entry: Entry, at: number): JSX.Element => {
    const { segment } = entry;
    if ("record" in entry) {
      const place = { segment, row: entry.record.row };
      return (
        <OpeningRow
          key={at}
          id={`record-${segment}-${place.row}`}
          cells={entry.record.cells}
          isMarked={at === marked}
          onOpen={() => go({ view: "record", path, place })}
        />
      );
    }
    const { finding } = entry;
    const [loss, onInspect] = [lossSentence(finding), bytesOf(partition, entry)];
    return (
      <tr key={at} class={`damage ${finding.severity}`} aria-current={at === marked}>
        <td colSpan={RECORD_COLUMNS.length}>
          <div>
            <Badge kind={finding.severity} /> <code>{finding.code}</code>{" "}
            {loss !== null && <strong>Lost: {loss}. </strong>}
            {printable(finding.message)}{" "}
            {onInspect && (
              <button type="button" id={`damage-${segment}-${finding.position}`} class="link" onClick={onInspect}>
                Show the bytes
              </button>
            )}
          </div>
        </td>
      </tr>
    );
  };
  const end = { segment: partition?.segments.length ?? 0, entry: 0 };
  return (
    <>
      <InPartition path={path} />
      <Title>Records</Title>
      <section class="card" aria-label="Records over time">
        {partition && (isDrawn || partition.sizeBytes <= UNASKED_BYTES) && <Volume partition={partition} />}
        {partition && !isDrawn && partition.sizeBytes > UNASKED_BYTES && (
          <button type="button" onClick={() => setDrawn(true)}>
            Draw the timeline (reads {formatSize(partition.sizeBytes)})
          </button>
        )}
      </section>
      <Jump path={path} />
      {hasSecrets && <SecretsSwitch />}
      <WorkStatus label="Reading" work={work} />
      <p role="status">{note}</p>
      {found !== undefined && "finding" in found && (
        <FindingCard finding={found.finding} partition={partition} level="h2" onInspect={bytesOf(partition, found)} />
      )}
      <div class="actions paging">
        <StepButton onClick={earlier && (() => showLog(path))}>First</StepButton>
        <StepButton onClick={earlier && (() => showLog(path, { before: earlier }))}>Earlier</StepButton>
        <StepButton onClick={later && (() => showLog(path, { from: later }))}>Later</StepButton>
        <StepButton onClick={later && (() => showLog(path, { before: end }))}>Last</StepButton>
      </div>
      <Scrollable label="A page of records">
        <Table kind="records" columns={RECORD_COLUMNS}>
          {entries.map(row)}
        </Table>
      </Scrollable>
    </>
  );
}
