// Shows the plan of a repair. The page offers no repaired segment, since one next to its old indexes would be new
// damage.

import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { sum } from "../../base/collections.js";
import { messageOf } from "../../base/errors.js";
import type { Report } from "../../features/check/report.js";
import type { DirectoryPlan, RepairPlan } from "../../features/repair/report.js";
import {
  dividedSteps,
  planSentence,
  repairCommand,
  stepCommands,
  stepRows,
  stepSubject,
} from "../../features/repair/text.js";
import { printable } from "../../text/escape.js";
import type { Choice } from "../intake.js";
import { ReaderClient } from "../workers.js";
import { CommandLine, Paged, Rows } from "./parts.js";

/** Planning opens every record again, so above this size it waits for the user to start it. */
const UNASKED_BYTES = 64 * 1024 * 1024;

function Directory({ directory }: { directory: DirectoryPlan }): JSX.Element {
  const { main, routine } = dividedSteps(directory);
  const card = (step: DirectoryPlan["steps"][number], at: number): JSX.Element => (
    <li key={at}>
      <code>{step.action}</code> <span class="muted">{printable(stepSubject(step))}</span>
      <p>{printable(step.message)}</p>
      <Rows rows={stepRows(step)} />
      {stepCommands(step).map((command) => (
        <CommandLine key={command.line} command={command} />
      ))}
    </li>
  );
  return (
    <div class="plan">
      <h3>{printable(directory.path)}</h3>
      <Paged items={main} step={10} what="steps">
        {(shown) => shown.length > 0 && <ul>{shown.map(card)}</ul>}
      </Paged>
      <Rows
        rows={[
          ...routine,
          ...directory.cautions.map(({ message }) => ["Caution", message] as const),
          ...directory.obstacles.map(({ message }) => ["Needs", message] as const),
        ]}
      />
    </div>
  );
}

export function Repair({ choice, report }: { choice: Choice; report: Report }): JSX.Element {
  const reader = useMemo(() => new ReaderClient(), []);
  const [isWanted, setWanted] = useState(sum(report.partitions, ({ sizeBytes }) => sizeBytes) <= UNASKED_BYTES);
  const [plan, setPlan] = useState<RepairPlan | string>("Opening every record to plan the repair…");
  useEffect(() => {
    if (isWanted)
      reader
        .call("repairPlan", choice.files, choice.paths)
        .then(setPlan, (error: unknown) => setPlan(`No repair could be planned. ${messageOf(error)}`));
    return () => reader.close();
  }, [reader, choice, isWanted]);

  const command = typeof plan === "string" ? null : repairCommand(plan, choice.paths);
  return (
    <section>
      <h2>Repair</h2>
      <div class="card">
        <p class="muted">
          This page only plans. The command line writes a repair, since the indexes must change with the log.
        </p>
        {!isWanted && (
          <button type="button" onClick={() => setWanted(true)}>
            Plan a repair
          </button>
        )}
        {isWanted && (
          <p aria-live="polite">{typeof plan === "string" ? plan : <strong>{planSentence(plan)}</strong>}</p>
        )}
        {typeof plan !== "string" && (
          <Paged items={plan.directories} step={5} what="directories">
            {(shown) => shown.map((directory) => <Directory key={directory.path} directory={directory} />)}
          </Paged>
        )}
        {command !== null && <CommandLine command={command} />}
      </div>
    </section>
  );
}
