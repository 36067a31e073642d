// Shows the plan of a repair. The page offers no repaired segment, since one next to its old indexes would be new
// damage.

import type { JSX } from "preact";
import type { DirectoryPlan } from "../../features/repair/report.js";
import {
  dividedSteps,
  planSentence,
  repairCommands,
  stepCommands,
  stepRows,
  stepSubject,
} from "../../features/repair/text.js";
import { printable } from "../../text/escape.js";
import { useWork } from "../hooks.js";
import { useSession } from "../session.js";
import { CommandLine, Paged, Rows, Title, WorkStatus } from "./parts.js";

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

function Plan(): JSX.Element {
  const work = useWork("", (ask) => ask("repairPlan"));
  if (work.value === undefined) return <WorkStatus label="Opening every record" work={work} />;
  const { plan, paths } = work.value;
  const { lossless, write } = repairCommands(plan, paths);
  return (
    <>
      <p class="card summary" role="status">
        From these files alone: <strong>{planSentence(plan)}</strong>
      </p>
      {lossless.length > 0 && (
        <section>
          <h2>First, the ways that may lose nothing</h2>
          <div class="card">
            {lossless.map((command) => (
              <CommandLine key={command.line} command={command} />
            ))}
          </div>
        </section>
      )}
      <section>
        <h2>The plan, from these files alone</h2>
        <div class="card">
          <Paged items={plan.directories} step={5} what="directories">
            {(shown) => shown.map((directory) => <Directory key={directory.path} directory={directory} />)}
          </Paged>
          {write !== null && <CommandLine command={write} />}
        </div>
      </section>
    </>
  );
}

export function RepairView(): JSX.Element {
  return (
    <>
      <Title>Repair</Title>
      <p class="muted">
        This page only plans. The command line writes a repair, since the indexes must change with the log. Run it in
        the folder that holds what you chose.
      </p>
      {useSession().overview.canRepair ? (
        <Plan />
      ) : (
        <p>An archive cannot be repaired. Unpack it, and choose its folder.</p>
      )}
    </>
  );
}
