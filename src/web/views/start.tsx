import type { JSX } from "preact";
import { type Choice, choiceOfPicked, choiceOfSample } from "../intake.js";
import { Notice } from "./parts.js";

interface Props {
  notice: string | undefined;
  disabled: boolean;
  deep: boolean;
  onDeep(deep: boolean): void;
  onChoice(choice: Choice): void;
}

export function Start({ notice, disabled, deep, onDeep, onChoice }: Props): JSX.Element {
  const picker = (label: string, isFolder: boolean): JSX.Element => (
    <label class={isFolder ? "button primary" : "button"}>
      {label}
      <input
        class="unseen"
        type="file"
        multiple
        disabled={disabled}
        {...(isFolder ? { webkitdirectory: true } : {})}
        onChange={({ currentTarget }) => onChoice(choiceOfPicked(currentTarget.files ?? []))}
      />
    </label>
  );
  return (
    <>
      <h1>Check a Kafka log for damage</h1>
      <p class="lead">See which bytes are bad, exactly which offsets are gone, and where to resume.</p>
      <Notice text={notice} />
      <section class="drop" aria-labelledby="drop-title">
        <h2 id="drop-title">Drop a segment, a partition, a log directory or an archive here</h2>
        <div class="actions">
          {picker("Choose a folder", true)}
          {picker("Choose files", false)}
        </div>
        <label class="switch">
          <input
            type="checkbox"
            checked={deep}
            disabled={disabled}
            onChange={({ currentTarget }) => onDeep(currentTarget.checked)}
          />
          Deep check: also decompress and verify every record
        </label>
      </section>
      <p class="actions">
        <button type="button" disabled={disabled} onClick={() => onChoice(choiceOfSample())}>
          Try a damaged sample
        </button>
        <span class="muted">
          Files are only read. Use a copy: a browser cannot read a file that a broker is changing.
        </span>
      </p>
    </>
  );
}
