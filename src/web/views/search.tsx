import type { JSX } from "preact";
import { printable } from "../../text/escape.js";
import type { Hit, Search } from "../desk/search.js";
import { useRemembered } from "../hooks.js";
import { go } from "../navigation.js";
import { useSession } from "../session.js";
import { Paged, ProgressBar, Scrollable, Title } from "./parts.js";
import { OpeningRow, RECORD_COLUMNS, Table } from "./rows.js";

const PLACES: Readonly<Record<Search["where"], string>> = {
  anywhere: "anywhere",
  key: "in keys",
  value: "in values",
  headers: "in headers",
  "exact-key": "as the whole key",
  "exact-header": "as a header, NAME=VALUE",
};

function hitRow({ path, place, labels, cells: [first = "", ...rest] }: Hit, at: number): JSX.Element {
  const where = printable(path) + (labels.length === 0 ? "" : ` (${labels.join(", ")})`);
  return (
    <OpeningRow
      key={at}
      id={`hit-${at}`}
      cells={[first, where, ...rest]}
      onOpen={() => go({ view: "record", path, place })}
    />
  );
}

export function SearchView(): JSX.Element {
  const session = useSession();
  const { hits, searching } = session;
  const [draft, setDraft] = useRemembered<Search>("search", {
    text: "",
    where: "anywhere",
    ignoresCase: false,
    topic: "",
  });
  const edit = (change: Partial<Search>): void => setDraft({ ...draft, ...change });
  const isExact = draft.where.startsWith("exact");
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    session.remembered.delete("hits");
    void session.search(draft);
  };
  const [offset = "", ...columns] = RECORD_COLUMNS;
  return (
    <>
      <Title>Search the records</Title>
      <form class="card search" onSubmit={submit}>
        <label>
          Text{" "}
          <input
            type="search"
            required
            value={draft.text}
            onInput={({ currentTarget }) => edit({ text: currentTarget.value })}
            autocomplete="off"
            spellcheck={false}
          />
        </label>
        <label>
          Where
          <select
            value={draft.where}
            onChange={({ currentTarget }) => edit({ where: currentTarget.value as Search["where"] })}
          >
            {Object.entries(PLACES).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </label>
        <label>
          Only the topic{" "}
          <input
            type="search"
            value={draft.topic}
            onInput={({ currentTarget }) => edit({ topic: currentTarget.value })}
            autocomplete="off"
            spellcheck={false}
          />
        </label>
        <label class="switch">
          <input
            type="checkbox"
            disabled={isExact}
            checked={draft.ignoresCase && !isExact}
            onChange={() => edit({ ignoresCase: !draft.ignoresCase })}
          />{" "}
          Ignore case
        </label>
        <button type="submit" class="primary">
          Search
        </button>
      </form>
      <section>
        {searching.isRunning && <ProgressBar label="Searching" work={searching} />}
        <p role="status">{printable(searching.outcome)}</p>
        <Paged name="hits" items={hits} step={50} what="matches">
          {(shown) =>
            shown.length > 0 && (
              <Scrollable label="Matches">
                <Table kind="hits" columns={[offset, "Partition", ...columns]}>
                  {shown.map(hitRow)}
                </Table>
              </Scrollable>
            )
          }
        </Paged>
      </section>
    </>
  );
}
