import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { codeOf, messageOf } from "../../base/errors.js";
import { allModules } from "../../kernel/all-modules.js";
import { DeskClient } from "../client.js";
import { enterView } from "../focus.js";
import { type Found, foundOfDropped, foundOfSample } from "../intake.js";
import { isConfigName } from "../names.js";
import { currentPlace, go, goTo } from "../navigation.js";
import { Session, SessionContext } from "../session.js";
import { Task } from "../task.js";
import { ProgressBar, Title } from "./parts.js";
import { Start } from "./start.js";
import { identityOf, View } from "./view.js";

const NO_SIMD =
  "This browser cannot run segscan, which needs WebAssembly with SIMD. Use a current Chrome, Edge, Firefox or Safari.";

function isSupported(): boolean {
  try {
    return allModules().kernel !== undefined;
  } catch {
    return false;
  }
}

function noticeOf(error: unknown): string {
  const lines = messageOf(error).split("\n");
  if (codeOf(error) === "nothing-to-check" || codeOf(error) === "bad-usage") return lines[0] ?? "";
  return `The check could not finish: ${lines.join(" ")}`;
}

export function App(): JSX.Element {
  const [, setDrawn] = useState({});
  const redraw = (): void => setDrawn({});
  const supported = useMemo(isSupported, []);
  const opening = useMemo(() => new Task(redraw), []);
  const [deep, setDeep] = useState(false);
  const [isDragging, setDragging] = useState(false);
  /** `spare` is started while the user is still choosing. */
  const held = useRef<{ session?: Session; spare?: DeskClient }>({}).current;
  const place = currentPlace();
  const session = !opening.isRunning && place?.session === held.session?.id ? held.session : undefined;
  const shown = opening.isRunning
    ? "checking"
    : session && place
      ? `${session.id} ${identityOf(place.route)}`
      : "start";

  const open = (chosen: Iterable<Found> | Promise<Found[]>): Promise<void> =>
    opening.run(async (controls) => {
      const desk = held.spare ?? new DeskClient();
      held.spare = undefined;
      try {
        const found = await chosen;
        const next = await Session.open(desk, found, deep, controls, redraw);
        held.session?.saving.cancel();
        held.session?.desk.close();
        held.session = next;
        goTo({ session: next.id, route: { view: "check" } });
        return "";
      } catch (error) {
        desk.close();
        controls.signal.throwIfAborted();
        // The start is where the notice is shown. The earlier result is one step back.
        if (session !== undefined) goTo(null);
        return noticeOf(error);
      }
    }, "The check was cancelled, so there is no verdict.");

  const onDrop = (transfer: DataTransfer): void => {
    const isConfigs = transfer.files.length > 0 && [...transfer.files].every(({ name }) => isConfigName(name));
    const found = foundOfDropped(transfer);
    if (session === undefined || !isConfigs) return void open(found);
    go({ view: session.overview.starts.length > 0 ? "starts" : "check" });
    void found.then((configs) => session.addConfigs(configs));
  };

  // The whole window takes drops, so that a miss never makes the browser open a segment.
  // A layout effect, since a plain one would start to listen only after the page is on the screen.
  useLayoutEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    const onDrag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setDragging(event.type === "dragover");
      if (event.type === "drop" && supported) onDrop(event.dataTransfer);
    };
    for (const type of ["dragover", "dragleave", "drop"] as const) addEventListener(type, onDrag, { signal });
    const onMove = ({ isTrusted }: Event): void => {
      if (isTrusted) opening.cancel();
      redraw();
    };
    addEventListener("popstate", onMove, { signal });
    return () => listening.abort();
  });
  useLayoutEffect(() => {
    if (shown === "start" && supported && held.spare === undefined) {
      held.spare = new DeskClient();
      // The real check reports a worker that fails.
      held.spare.ask("warmUp", foundOfSample()).catch(() => undefined);
    }
    enterView(place?.focusedId);
  }, [shown]);

  return (
    <div class={isDragging ? "page dragging" : "page"}>
      <header>
        <span class="brand">segscan</span>
        <span class="muted">Runs in this tab. Your files never leave this machine.</span>
        {session !== undefined && (
          <button type="button" id="restart" onClick={() => goTo(null)}>
            Check something else
          </button>
        )}
      </header>
      {session !== undefined && place !== null ? (
        <SessionContext.Provider value={session}>
          <View key={session.id} route={place.route} />
        </SessionContext.Provider>
      ) : (
        <main>
          {opening.isRunning ? (
            <section class="card">
              <Title>Checking…</Title>
              <ProgressBar label="Checking" work={opening} />
            </section>
          ) : (
            <Start
              notice={supported ? opening.outcome : NO_SIMD}
              disabled={!supported}
              deep={deep}
              onDeep={setDeep}
              onChoice={open}
            />
          )}
        </main>
      )}
    </div>
  );
}
