import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.js";
import { adviceFor } from "../../features/check/advice-text.js";
import type { PartitionReport, Report } from "../../features/check/report.js";
import { scopeSentence, unitOf, verdictSentence, worstFirst } from "../../features/check/summary-text.js";
import { totalLoss } from "../../findings/text.js";
import { printable } from "../../text/escape.js";
import { toJson } from "../../text/json.js";
import { formatSize, grouped } from "../../text/units.js";
import type { OpenedChoice } from "../archives.js";
import { MAX_HELD_BYTES, saveBlob, saveRecords } from "../download.js";
import { useFocus } from "../hooks.js";
import { ReaderClient } from "../workers.js";
import { FindingCard } from "./finding.js";
import { Partition } from "./partition.js";
import { Badge, CommandLine, Paged, Scrollable } from "./parts.js";
import { Repair } from "./repair.js";

const HEADLINES = { healthy: "Healthy.", damaged: "Damaged.", incomplete: "Incomplete." };

function RecordsDownload({ choice }: { choice: OpenedChoice }): JSX.Element {
  const reader = useMemo(() => new ReaderClient(), []);
  useEffect(() => () => reader.close(), [reader]);
  const [{ isSaving, text }, setStatus] = useState({ isSaving: false, text: "" });
  const save = async (): Promise<void> => {
    setStatus({ isSaving: true, text: "" });
    const saved = saveRecords(reader, choice, (sizeBytes) =>
      setStatus({ isSaving: true, text: `${formatSize(sizeBytes)} so far` }),
    );
    setStatus({
      isSaving: false,
      text: await saved.catch(
        (error: unknown) =>
          `Nothing was saved. ${error instanceof DOMException && error.name === "AbortError" ? "" : messageOf(error)}`,
      ),
    });
  };
  const limit = "showSaveFilePicker" in window ? "" : `, up to ${formatSize(MAX_HELD_BYTES)}`;
  return (
    <>
      <button type="button" onClick={isSaving ? () => reader.close() : save}>
        {isSaving ? "Stop saving" : `Download records (JSON Lines${limit})`}
      </button>
      <span role="status" aria-busy={isSaving}>
        {text}
      </span>
    </>
  );
}

function PartitionTable({
  partitions,
  unit,
  selected,
  onSelect,
}: {
  partitions: PartitionReport[];
  unit: string;
  selected: PartitionReport;
  onSelect(partition: PartitionReport): void;
}): JSX.Element {
  const row = (partition: PartitionReport): JSX.Element => {
    const { offsets, isOpen } = totalLoss(partition.findings);
    const count = (wanted: string): string =>
      grouped(partition.findings.filter(({ severity }) => severity === wanted).length);
    return (
      <tr key={partition.path} class={partition === selected ? "selected" : undefined}>
        <th scope="row">
          <button type="button" class="link" aria-current={partition === selected} onClick={() => onSelect(partition)}>
            {printable(partition.path)}
          </button>
        </th>
        <td>
          <Badge kind={partition.verdict} />
        </td>
        <td class="number">{isOpen ? `${grouped(offsets)} or more` : grouped(offsets)}</td>
        <td class="number">{count("error")}</td>
        <td class="number">{count("warning")}</td>
        <td class="number">{formatSize(partition.sizeBytes)}</td>
      </tr>
    );
  };
  return (
    <Paged items={partitions} step={12} what={`${unit}s`}>
      {(shown) => (
        <Scrollable label={`Table of ${unit}s`}>
          <table>
            <thead>
              <tr>
                <th>Path</th>
                <th>Verdict</th>
                {["Lost offsets", "Errors", "Warnings", "Size"].map((name) => (
                  <th key={name} class="number">
                    {name}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>{shown.map(row)}</tbody>
          </table>
        </Scrollable>
      )}
    </Paged>
  );
}

export function Result({
  choice,
  report,
  onRestart,
  onDeep,
}: {
  choice: OpenedChoice;
  report: Report;
  onRestart(): void;
  onDeep(): void;
}): JSX.Element {
  const partitions = useMemo(() => worstFirst(report.partitions), [report]);
  const summary = useMemo(
    () => ({ verdict: verdictSentence(report), scope: scopeSentence(report), unit: unitOf(report) }),
    [report],
  );
  const [selected = partitions[0], select] = useState<PartitionReport>();
  const hasBatches = partitions.some(({ batches }) => batches > 0);
  const advice = useMemo(() => adviceFor(partitions.filter(({ verdict }) => verdict === "damaged")), [partitions]);
  return (
    <>
      <section class={`card verdict ${report.verdict}`}>
        <h1 tabIndex={-1} ref={useFocus<HTMLHeadingElement>()}>
          <strong>{HEADLINES[report.verdict]}</strong> {summary.verdict}
        </h1>
        {hasBatches && <p class="muted">{summary.scope}</p>}
        <div class="actions">
          <button type="button" class="primary" onClick={onRestart}>
            Check something else
          </button>
          {hasBatches && report.depth === "batches" && (
            <button type="button" onClick={onDeep}>
              Verify every record
            </button>
          )}
          <button
            type="button"
            onClick={() =>
              saveBlob("segscan-report.json", new Blob([`${toJson(report)}\n`], { type: "application/json" }))
            }
          >
            Download report (JSON)
          </button>
          {hasBatches && <RecordsDownload choice={choice} />}
        </div>
      </section>
      {report.findings.length > 0 && (
        <section>
          <h2>The log directory</h2>
          <Paged items={report.findings} step={10} what="findings">
            {(shown) => shown.map((finding, at) => <FindingCard key={at} finding={finding} level="h3" showsFile />)}
          </Paged>
        </section>
      )}
      {selected !== undefined && partitions.length > 1 && (
        <section>
          <h2>{summary.unit === "file" ? "Files" : "Partitions"}, worst first</h2>
          <PartitionTable partitions={partitions} unit={summary.unit} selected={selected} onSelect={select} />
        </section>
      )}
      {selected !== undefined && <Partition key={selected.path} partition={selected} files={choice.files} />}
      {advice.length > 0 && (
        <section>
          <h2 id="advice">What to do, in this order</h2>
          <ol class="card steps">
            {advice.map(({ title, text, commands }) => (
              <li key={title}>
                <strong>{title}</strong> {text}
                {commands.map((command) => (
                  <CommandLine key={command.line + command.note} command={command} />
                ))}
              </li>
            ))}
          </ol>
        </section>
      )}
      {report.verdict === "damaged" && choice.logs.archives.length === 0 && <Repair choice={choice} report={report} />}
    </>
  );
}
