// The first view of a result: the verdict, the partitions, the worst of them, and what to do.

import type { JSX } from "preact";
import { printable } from "../../text/escape.js";
import { counted, formatSize, grouped } from "../../text/units.js";
import { MAX_HELD_BYTES, saveBlob } from "../download.js";
import { useLoaded, useRemembered } from "../hooks.js";
import { go } from "../navigation.js";
import { useSession } from "../session.js";
import { Advice, FindingCard } from "./finding.js";
import { LongList, VISIBLE_ROWS } from "./long-list.js";
import { PartitionDetail } from "./partition.js";
import { Badge, Paged, ProgressBar, StepButton, Title } from "./parts.js";
import { Table } from "./rows.js";
import { START_TONES } from "./starts.js";

const HEADLINES = { healthy: "Healthy.", damaged: "Damaged.", incomplete: "Incomplete.", empty: "No records." };
const SHOWN_STARTS = 3;

function Verdict(): JSX.Element {
  const session = useSession();
  const { overview, checking, saving } = session;
  const { verdict, sentence, scope, hasBatches, depth, notes, starts } = overview;
  const limit = "showSaveFilePicker" in window ? "" : `, up to ${formatSize(MAX_HELD_BYTES)}`;
  // Without a config, only a start that goes wrong is worth a place beside the verdict.
  const notable = starts.filter(
    ({ outcome, hasConfig }) => hasConfig || (outcome !== "starts" && outcome !== "unknown"),
  );
  return (
    <section class={`card verdict ${verdict}`}>
      <Title>
        <strong>{HEADLINES[verdict]}</strong> {sentence}
      </Title>
      {notable.slice(0, SHOWN_STARTS).map((start) => (
        <p key={start.sentence} class={`callout ${START_TONES[start.outcome]}`}>
          {printable(start.sentence)}
        </p>
      ))}
      {notable.length > SHOWN_STARTS && (
        <p>"Will it start?" has {counted(notable.length - SHOWN_STARTS, "more node")}.</p>
      )}
      {hasBatches && <p class="muted">{scope}</p>}
      {notes.map((note) => (
        <p key={note} class="muted">
          {printable(note)}
        </p>
      ))}
      <div class="actions">
        {hasBatches && depth === "batches" && (
          <StepButton onClick={!checking.isRunning && (() => session.checkDeeply())}>Verify every record</StepButton>
        )}
        <button type="button" onClick={async () => saveBlob("segscan-report.json", await session.ask("reportFile"))}>
          Download report (JSON)
        </button>
        {hasBatches && (
          <StepButton onClick={!saving.isRunning && (() => session.save())}>
            Download records (JSON Lines{limit})
          </StepButton>
        )}
      </div>
      {checking.isRunning && <ProgressBar label="Checking" work={checking} />}
      {saving.isRunning && <ProgressBar label="Saving" work={saving} cancelLabel="Stop saving" />}
      <p role="status">{printable(`${checking.outcome} ${saving.outcome}`.trim())}</p>
    </section>
  );
}

function PartitionList(): JSX.Element {
  const { unit, partitions } = useSession().overview;
  const [{ filter, first }, setList] = useRemembered("partitions", { filter: "", first: 0 });
  const { value } = useLoaded([filter, first], (ask) => ask("partitionRows", filter, first, first + VISIBLE_ROWS));
  return (
    <section>
      <div class="title">
        <h2>{unit === "file" ? "Files" : "Partitions"}, worst first</h2>
        {partitions > VISIBLE_ROWS && (
          <label>
            Filter{" "}
            <input
              type="search"
              value={filter}
              onInput={({ currentTarget }) => setList({ filter: currentTarget.value, first: 0 })}
            />
          </label>
        )}
      </div>
      <LongList
        what={`${unit}s`}
        total={value?.total ?? partitions}
        first={first}
        onFirst={(row) => setList({ filter, first: row })}
      >
        <Table kind="partitions" columns={["Path", "Verdict", "Lost offsets", "Errors", "Warnings", "Size"]}>
          {value?.rows.map(({ path, verdict, figures }, at) => (
            <tr key={at}>
              <th scope="row" title={printable(path)}>
                <button
                  type="button"
                  id={`partition-${path}`}
                  class="link"
                  onClick={() => go({ view: "partition", path })}
                >
                  <bdi>{printable(path)}</bdi>
                </button>
              </th>
              <td>
                <Badge kind={verdict} />
              </td>
              {figures.map((figure, column) => (
                <td key={column}>{figure}</td>
              ))}
            </tr>
          ))}
        </Table>
      </LongList>
      {value?.total === 0 && <p role="status">No path has that text.</p>}
    </section>
  );
}

export function OverviewView(): JSX.Element {
  const { findings, findingCount, partitions, worstPath, verdict, advice } = useSession().overview;
  return (
    <>
      <Verdict />
      {findings.length > 0 && (
        <section>
          <h2>Directories and paths</h2>
          <Paged items={findings} step={10} what="findings">
            {(shown) => shown.map((finding, at) => <FindingCard key={at} finding={finding} level="h3" showsFile />)}
          </Paged>
          {findingCount > findings.length && <p>The report has all {grouped(findingCount)}.</p>}
        </section>
      )}
      {partitions > 1 && <PartitionList />}
      {worstPath !== undefined && (partitions === 1 || verdict === "damaged" || verdict === "incomplete") && (
        <PartitionDetail key={worstPath} path={worstPath} />
      )}
      <Advice steps={advice} />
    </>
  );
}
