// Lays out a command's answer from its blocks.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../../text/escape.js";
import { BAR_CELLS, type Part, type Style } from "../../text/terminal.js";
import { grouped } from "../../text/units.js";
import type { Question } from "../desk/answers.js";
import type { ShownBlock } from "../desk/desk.js";
import { saveBlob } from "../download.js";
import { useRemembered, useWork } from "../hooks.js";
import { useSession } from "../session.js";
import { CommandLine, Rows, Scrollable, StepButton, Title, WorkStatus } from "./parts.js";

const TITLES: Readonly<Record<Question, string>> = {
  groups: "Consumer groups",
  transactions: "Open transactions",
  topics: "Topics and configs",
  usage: "Disk usage",
  replicas: "Replicas side by side",
};
const TONES: Readonly<Record<Style, string>> = {
  red: "damaged",
  yellow: "incomplete",
  green: "healthy",
  cyan: "info",
  dim: "info",
  bold: "info",
};
const [STEP_BLOCKS, STEP_ROWS] = [60, 100];

type TextRows = readonly (readonly string[])[];

function partOf(part: Part, at: number): JSX.Element | string {
  if (typeof part === "string") return printable(part);
  return part[1] === "" ? (
    ""
  ) : (
    <span key={at} class={`badge ${TONES[part[0]]}`}>
      {printable(part[1].trim())}
    </span>
  );
}

function BlockTable(props: {
  block: Extract<ShownBlock, { kind: "table" }>;
  at: number;
  load(from: number, to: number): Promise<TextRows>;
}): JSX.Element {
  const {
    block: { header, rows: first, total = 0 },
    at,
    load,
  } = props;
  const [further, setFurther] = useState<TextRows>([]);
  const rows = [...first, ...further];
  const showMore = async (): Promise<void> =>
    setFurther([...further, ...(await load(rows.length, rows.length + STEP_ROWS))]);
  return (
    <>
      <Scrollable label={`Table ${at}: ${header.filter(Boolean).join(", ").toLowerCase()}`}>
        <table class="plain">
          <thead>
            <tr>
              {header.map((name, column) => (
                <th key={column}>{name === "" ? <span class="unseen">Share</span> : printable(name)}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, number) => (
              <tr key={number}>
                {row.map((cell, column) => (
                  <td key={column}>
                    {header[column] === "" ? (
                      <span class="bar" style={{ width: `${(8 * cell.length) / BAR_CELLS}rem` }} />
                    ) : (
                      printable(cell)
                    )}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scrollable>
      {total > first.length && (
        <p class="actions">
          <StepButton onClick={rows.length < total && showMore}>Show more rows</StepButton>
          <span class="muted">
            {grouped(rows.length)} of {grouped(total)} shown
          </span>
        </p>
      )}
    </>
  );
}

export function AnswerView({ question }: { question: Question }): JSX.Element {
  const { ask } = useSession();
  const [{ filter, count }, setWanted] = useRemembered(question, { filter: "", count: STEP_BLOCKS });
  const work = useWork([filter, count], async (own) => ({ filter, ...(await own("blocks", question, filter, count)) }));
  const { blocks = [], total = 0, filter: shownFilter = "" } = work.value ?? {};

  const blockOf = (block: ShownBlock, at: number): JSX.Element => {
    switch (block.kind) {
      case "heading":
        return (
          <h2 key={at}>
            {block.parts.map((part, index) =>
              index > 0 && typeof part === "string" ? (
                <span key={index} class="muted">
                  {printable(part.replace(/(?<=\S) {2}(?=\S)/g, " · "))}
                </span>
              ) : (
                partOf(part, index)
              ),
            )}
          </h2>
        );
      case "line":
        return <p key={at}>{block.parts.map(partOf)}</p>;
      case "command":
        return <CommandLine key={at} command={block} />;
      case "more":
        return <p key={at}>And {grouped(block.count)} more, which the download has.</p>;
      case "table":
        return (
          <BlockTable
            key={`${at} ${shownFilter}`}
            block={block}
            at={at}
            load={(from, to) => ask("tableRows", question, shownFilter, at, from, to)}
          />
        );
      case "paragraph": {
        const [lead, text] = [block.lead.trim(), printable(block.text)];
        if (at === 0)
          return (
            <p key={at} class={`card verdict summary ${TONES[block.style ?? "bold"]}`}>
              <strong>{lead}</strong> {text}
            </p>
          );
        return lead === "" ? <p key={at}>{text}</p> : <Rows key={at} rows={[[lead, text]]} />;
      }
    }
  };
  return (
    <>
      <div class="title">
        <Title>{TITLES[question]}</Title>
        {work.value && (
          <div class="actions">
            <label>
              Filter{" "}
              <input
                type="search"
                value={filter}
                onInput={({ currentTarget }) => setWanted({ filter: currentTarget.value, count: STEP_BLOCKS })}
              />
            </label>
            <button
              type="button"
              onClick={async () => saveBlob(`segscan-${question}.json`, await ask("answerFile", question))}
            >
              Download (JSON)
            </button>
          </div>
        )}
      </div>
      <WorkStatus label="Reading" work={work} />
      <section class="answer">
        {blocks.map(blockOf)}
        {shownFilter.trim() !== "" && (
          <p role="status" class="muted">
            {total === 1
              ? "No heading or row has that text."
              : "Only the headings and rows that have that text are shown."}
          </p>
        )}
        {total > STEP_BLOCKS && (
          <p class="actions">
            <StepButton onClick={count < total && (() => setWanted({ filter, count: count + STEP_BLOCKS }))}>
              Show more
            </StepButton>
          </p>
        )}
      </section>
    </>
  );
}
