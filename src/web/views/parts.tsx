// Small components that several views use.

import type { ComponentChildren, JSX } from "preact";
import { useId, useState } from "preact/hooks";
import type { Severity } from "../../findings/observation.js";
import type { Verdict } from "../../findings/verdict.js";
import type { Command } from "../../text/commands.js";
import { printable } from "../../text/escape.js";
import { progressSentence } from "../../text/progress.js";
import { grouped } from "../../text/units.js";
import { useRemembered, type Working } from "../hooks.js";
import { PLACEHOLDER } from "../names.js";
import { useSession } from "../session.js";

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

/** A view's heading, which takes the focus when the view appears. */
export function Title({ children }: { children: ComponentChildren }): JSX.Element {
  return <h1 tabIndex={-1}>{children}</h1>;
}

/** Unlike a disabled button, it keeps the focus when it has nothing more to do. */
export function StepButton({
  onClick,
  children,
}: {
  onClick: (() => void) | false | null;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <button type="button" aria-disabled={!onClick} onClick={onClick || undefined}>
      {children}
    </button>
  );
}

export function FilePicker(props: {
  label: string;
  isFolder?: boolean;
  disabled?: boolean;
  onFiles(files: Iterable<File>): void;
}): JSX.Element {
  const { label, isFolder, disabled, onFiles } = props;
  const onChange = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    // A folder's list is long, and is read bit by bit.
    if (isFolder) return void onFiles(currentTarget.files ?? []);
    onFiles([...(currentTarget.files ?? [])]);
    // Otherwise the same file could not be chosen again, after it has been corrected.
    currentTarget.value = "";
  };
  return (
    <label class={isFolder ? "button primary" : "button"}>
      {label}
      <input
        class="unseen"
        type="file"
        multiple
        disabled={disabled}
        {...(isFolder ? { webkitdirectory: true } : {})}
        onChange={onChange}
      />
    </label>
  );
}

export function CopyButton({
  label = "Copy",
  text,
}: {
  label?: string;
  text(): Promise<string> | string;
}): JSX.Element {
  const [outcome, setOutcome] = useState<string | null>(null);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(await text());
      setOutcome("Copied");
    } catch {
      // A page on plain HTTP has no clipboard.
      setOutcome("Select it to copy");
    }
    setTimeout(() => setOutcome(null), 2500);
  };
  return (
    <button type="button" onClick={copy} aria-live="polite">
      {outcome ?? label}
    </button>
  );
}

export function CommandLine({ command: { note, line } }: { command: Command }): JSX.Element {
  // Every second piece is a placeholder.
  const pieces = line.split(PLACEHOLDER);
  const placeholders = [...new Set(pieces.filter((_, at) => at % 2 === 1))];
  const unbroken = (text: string): ComponentChildren =>
    text.split(/( )/).map((word, at) => (word.startsWith("--") ? <span key={at}>{word}</span> : word));
  return (
    <div class="command">
      {note !== undefined && <p>{printable(note)}</p>}
      <div>
        <code>{pieces.map((piece, at) => (at % 2 === 1 ? <var key={at}>{piece}</var> : unbroken(piece)))}</code>
        <CopyButton text={() => line} />
      </div>
      {placeholders.length > 0 && <p>Replace {placeholders.join(", ")}.</p>}
    </div>
  );
}

export function ProgressBar({
  label,
  work,
  cancelLabel = "Cancel",
}: {
  label: string;
  work: Pick<Working<unknown>, "progress" | "startedAt" | "cancel">;
  cancelLabel?: string;
}): JSX.Element {
  const { progress, startedAt } = work;
  return (
    <div class="working">
      <progress
        aria-label={label}
        {...(progress?.totalBytes ? { value: progress.doneBytes, max: progress.totalBytes } : {})}
      />
      <p class="figures">
        {label}
        {progress === null
          ? "…"
          : `: ${progressSentence(progress.doneBytes, progress.totalBytes, (performance.now() - startedAt) / 1000)}`}
      </p>
      <button type="button" onClick={() => work.cancel()}>
        {cancelLabel}
      </button>
    </div>
  );
}

/** The progress of a view's work, or why it has no result. Quick work over an earlier result shows nothing, so that the view stays still. */
export function WorkStatus({ label, work }: { label: string; work: Working<unknown> }): JSX.Element | null {
  if (work.isRunning)
    return work.value === undefined || work.progress !== null ? <ProgressBar label={label} work={work} /> : null;
  return work.failure === undefined ? null : (
    <div>
      <Notice text={work.failure} />
      <button type="button" onClick={work.retry}>
        Try again
      </button>
    </div>
  );
}

export function SecretsSwitch(): JSX.Element {
  const session = useSession();
  const toggle = (): void => {
    session.showsSecrets = !session.showsSecrets;
    session.onChange();
  };
  return (
    <label class="switch">
      <input type="checkbox" checked={session.showsSecrets} onChange={toggle} /> Show credentials and secret configs
    </label>
  );
}

/** Shows the first of many items, and more on request, so that no list can freeze the page. */
export function Paged<T>({
  items,
  step,
  what,
  name,
  children,
}: {
  /** With a name, it shows as many again when the user comes back. */
  name?: string;
  items: readonly T[];
  step: number;
  what: string;
  children(shown: readonly T[]): ComponentChildren;
}): JSX.Element {
  const own = useId();
  const [count, setCount] = useRemembered(name ?? own, step);
  return (
    <>
      {children(items.slice(0, count))}
      {items.length > step && (
        <p class="actions">
          <StepButton onClick={items.length > count && (() => setCount(count + step))}>Show more {what}</StepButton>
          <span class="muted">
            {grouped(Math.min(count, items.length))} of {grouped(items.length)} shown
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
      {rows.map(([label, text], at) => (
        <div key={at}>
          <dt>{printable(label)}</dt>
          <dd>{printable(text)}</dd>
        </div>
      ))}
      {children}
    </dl>
  );
}

export function Notice({ text }: { text: string | undefined }): JSX.Element | null {
  return !text ? null : (
    <p class="notice" role="alert">
      {printable(text)}
    </p>
  );
}
