// Small components that several views use.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Severity } from "../../findings/observation.js";
import type { Verdict } from "../../findings/verdict.js";
import type { Command } from "../../text/commands.js";
import { printable } from "../../text/escape.js";
import { grouped } from "../../text/units.js";

const SIGNS: Readonly<Record<Verdict | Severity, string>> = {
  healthy: "✓",
  damaged: "✕",
  incomplete: "?",
  error: "✕",
  warning: "!",
  info: "i",
};

/** A sign and a word, so that colour never carries the meaning alone. */
export function Badge({ kind }: { kind: Verdict | Severity }): JSX.Element {
  return (
    <span class={`badge ${kind}`}>
      <span aria-hidden="true">{SIGNS[kind]}</span> {kind}
    </span>
  );
}

export function CommandLine({ command: { note, line } }: { command: Command }): JSX.Element {
  const [outcome, setOutcome] = useState<string | null>(null);
  const copy = async (): Promise<void> => {
    // A page on plain HTTP has no clipboard.
    setOutcome(
      (await (navigator.clipboard?.writeText(line).then(
        () => "Copied",
        () => null,
      ) ?? null)) ?? "Select it to copy",
    );
    setTimeout(() => setOutcome(null), 2500);
  };
  return (
    <div class="command">
      {note !== undefined && <p>{note}</p>}
      <div>
        <code>
          {line.split(/( )/).map((word, at) => (word.startsWith("--") ? <span key={at}>{word}</span> : word))}
        </code>
        <button type="button" onClick={copy} aria-live="polite">
          {outcome ?? "Copy"}
        </button>
      </div>
    </div>
  );
}

/** Shows the first of many items, and more on request, so that no list can freeze the page. */
export function Paged<T>({
  items,
  step,
  what,
  children,
}: {
  items: readonly T[];
  step: number;
  what: string;
  children(shown: readonly T[]): ComponentChildren;
}): JSX.Element {
  const [count, setCount] = useState(step);
  return (
    <>
      {children(items.slice(0, count))}
      {items.length > count && (
        <p class="actions">
          <button type="button" onClick={() => setCount(count + step)}>
            Show more {what}
          </button>
          <span class="muted">
            {grouped(count)} of {grouped(items.length)} shown
          </span>
        </p>
      )}
    </>
  );
}

/** Keyboard users must be able to reach what scrolls. */
export function Scrollable({ label, children }: { label: string; children: ComponentChildren }): JSX.Element {
  return (
    <section class="scrollable" tabIndex={0} aria-label={label}>
      {children}
    </section>
  );
}

/** Labelled lines of text, and any further rows as children. */
export function Rows({
  rows,
  children,
}: {
  rows: readonly (readonly [label: string, text: string])[];
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <dl>
      {rows.map(([label, text]) => (
        <div key={label + text}>
          <dt>{label}</dt>
          <dd>{printable(text)}</dd>
        </div>
      ))}
      {children}
    </dl>
  );
}

export function Notice({ text }: { text: string | undefined }): JSX.Element | null {
  return text === undefined ? null : (
    <p class="notice" role="alert">
      {text}
    </p>
  );
}
