import type { JSX } from "preact";
import { type Found, foundOfPicked, foundOfSample } from "../intake.js";
import { FilePicker, Notice, Title } from "./parts.js";

interface Props {
  notice: string | undefined;
  disabled: boolean;
  deep: boolean;
  onDeep(deep: boolean): void;
  onChoice(found: Iterable<Found>): void;
}

export function Start({ notice, disabled, deep, onDeep, onChoice }: Props): JSX.Element {
  const picker = (label: string, isFolder: boolean): JSX.Element => (
    <FilePicker
      label={label}
      isFolder={isFolder}
      disabled={disabled}
      onFiles={(files) => onChoice(foundOfPicked(files))}
    />
  );
  return (
    <>
      <Title>Check a Kafka log for damage</Title>
      <p class="lead">
        See which bytes are bad, exactly which offsets are gone, and where to resume. Then read and search the records,
        and ask about groups, transactions and replicas.
      </p>
      <Notice text={notice} />
      <section class="drop" aria-labelledby="drop-title">
        <h2 id="drop-title">Drop a segment, a partition, log directories or an archive here</h2>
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
        <button type="button" disabled={disabled} onClick={() => onChoice(foundOfSample())}>
          Try a damaged sample
        </button>
        <span class="muted">
          Files are only read. Use a copy: a browser cannot read a file that a broker is changing.
        </span>
      </p>
    </>
  );
}
