import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { codeOf, messageOf } from "../../base/errors.js";
import type { Report } from "../../features/check/report.js";
import { allModules } from "../../kernel/all-modules.js";
import type { Progress } from "../../storage/options.js";
import { printable } from "../../text/escape.js";
import { type OpenedChoice, openChoice } from "../archives.js";
import { type Choice, choiceOfDropped } from "../intake.js";
import { checkChoice } from "../workers.js";
import { Result } from "./result.js";
import { Scanning } from "./scanning.js";
import { Start } from "./start.js";

type State =
  | { step: "start"; notice?: string }
  | { step: "scanning"; startedAt: number; progress: Progress | null }
  | { step: "result"; choice: OpenedChoice; report: Report };

const REDRAW_MS = 250;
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
  return codeOf(error) === "nothing-to-check"
    ? printable(lines[0] ?? "")
    : `The check could not finish: ${printable(lines.join(" "))}`;
}

export function App(): JSX.Element {
  const supported = useMemo(isSupported, []);
  const [state, setState] = useState<State>({ step: "start" });
  const [deep, setDeep] = useState(false);
  const [isDragging, setDragging] = useState(false);
  const running = useRef<AbortController | null>(null);

  const check = async (chosen: Choice | OpenedChoice | Promise<Choice>, isDeep = deep): Promise<void> => {
    running.current?.abort();
    running.current = new AbortController();
    const { signal } = running.current;
    const startedAt = performance.now();
    let redrawAt = 0;
    const onProgress = (progress: Progress): void => {
      if (performance.now() < redrawAt || signal.aborted) return;
      redrawAt = performance.now() + REDRAW_MS;
      setState({ step: "scanning", startedAt, progress });
    };
    setState({ step: "scanning", startedAt, progress: null });
    try {
      const choice = "logs" in chosen ? chosen : await openChoice(await chosen, { signal, onProgress });
      if (choice.paths.length === 0)
        setState({ step: "start", notice: "There are no files in that, so nothing was checked." });
      else
        setState({ step: "result", choice, report: await checkChoice(choice, { deep: isDeep, signal, onProgress }) });
    } catch (error) {
      if (!signal.aborted) setState({ step: "start", notice: noticeOf(error) });
    }
  };
  const restart = (notice?: string): void => {
    running.current?.abort();
    setState({ step: "start", notice });
  };

  // The whole window takes drops, so that a miss never makes the browser open a segment.
  useEffect(() => {
    const listening = new AbortController();
    const onDrag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setDragging(event.type === "dragover");
      if (event.type === "drop" && supported) void check(choiceOfDropped(event.dataTransfer));
    };
    for (const type of ["dragover", "dragleave", "drop"] as const)
      addEventListener(type, onDrag, { signal: listening.signal });
    return () => listening.abort();
  });

  return (
    <div class={isDragging ? "page dragging" : "page"}>
      <header>
        <span class="brand">segscan</span>
        <span class="muted">Runs in this tab. Your files never leave this machine.</span>
      </header>
      <main>
        {state.step === "start" && (
          <Start
            notice={supported ? state.notice : NO_SIMD}
            disabled={!supported}
            deep={deep}
            onDeep={setDeep}
            onChoice={check}
          />
        )}
        {state.step === "scanning" && (
          <Scanning {...state} onCancel={() => restart("The check was cancelled, so there is no verdict.")} />
        )}
        {state.step === "result" && (
          <Result {...state} onRestart={() => restart()} onDeep={() => check(state.choice, true)} />
        )}
      </main>
    </div>
  );
}
