import type { JSX } from "preact";
import { skipCommand } from "../../features/check/advice-text.js";
import type { Step } from "../../features/check/replica-advice.js";
import type { PartitionReport } from "../../features/check/report.js";
import { isDamageFinding } from "../../features/check/summary-text.js";
import type { Finding } from "../../findings/finding.js";
import { findingRows, spanText } from "../../findings/text.js";
import { printable } from "../../text/escape.js";
import { Badge, CommandLine, Rows } from "./parts.js";

interface Props {
  finding: Finding;
  level: "h2" | "h3" | "h4";
  /** For the button, so that the way back finds it. */
  id?: string;
  partition?: PartitionReport;
  showsFile?: boolean;
  onInspect?: (() => void) | undefined;
}

export function FindingCard({ finding, level: Heading, id, partition, showsFile, onInspect }: Props): JSX.Element {
  const skip = partition !== undefined && isDamageFinding(finding) ? skipCommand(partition, finding) : null;
  return (
    <article class={`finding ${finding.severity}`}>
      <div class="title">
        <Heading>
          <Badge kind={finding.severity} /> <code>{finding.code}</code>
        </Heading>
        <span class="muted">{showsFile && finding.file !== null ? printable(finding.file) : spanText(finding)}</span>
        {onInspect !== undefined && (
          <button type="button" id={id} onClick={onInspect}>
            Show the bytes
          </button>
        )}
      </div>
      <p>{printable(finding.message)}</p>
      <Rows rows={findingRows(finding)}>
        {skip !== null && (
          <div>
            <dt>Next</dt>
            <dd>
              Copy the files and check the other replicas first. Skip only if none is intact.
              <CommandLine command={skip} />
            </dd>
          </div>
        )}
      </Rows>
    </article>
  );
}

export function Advice({ steps }: { steps: readonly Step[] }): JSX.Element | null {
  return steps.length === 0 ? null : (
    <section>
      <h2>What to do, in this order</h2>
      <p class="muted">Run the commands in the folder that holds what you chose.</p>
      <ol class="card steps">
        {steps.map(({ title, text, commands }) => (
          <li key={title}>
            <strong>{title}</strong> {printable(text)}
            {commands.map((command) => (
              <CommandLine key={command.line + command.note} command={command} />
            ))}
          </li>
        ))}
      </ol>
    </section>
  );
}
