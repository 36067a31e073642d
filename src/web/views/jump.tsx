// The ways into a partition's log.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../../base/errors.js";
import type { LogFocus } from "../../features/explain/log-browser.js";
import { printable } from "../../text/escape.js";
import { parseTypedTime } from "../../text/time.js";
import { go } from "../navigation.js";
import { Notice } from "./parts.js";

export function showLog(path: string, focus: LogFocus = { from: { segment: 0, entry: 0 } }): void {
  go({ view: "log", path, focus });
}

/** Other tools print offsets with separators, such as 1,234,567. */
function parseOffset(text: string): bigint {
  if (!/^(\d{1,19}|\d{1,3}([,._ '\u00a0\u202f]\d{3}){1,6})$/.test(text))
    throw new Error("An offset is a whole number from 0 up.");
  return BigInt(text.replace(/\D/g, ""));
}

export function Jump({ path, children }: { path: string; children?: ComponentChildren }): JSX.Element {
  const [problem, setProblem] = useState("");
  const form = (
    name: "offset" | "time",
    label: string,
    example: string,
    focusOf: (text: string) => LogFocus,
  ): JSX.Element => {
    const submit = (event: SubmitEvent & { currentTarget: HTMLFormElement }): void => {
      event.preventDefault();
      try {
        const focus = focusOf(String(new FormData(event.currentTarget).get(name)).trim());
        setProblem("");
        showLog(path, focus);
      } catch (error) {
        setProblem(messageOf(error));
      }
    };
    return (
      <form class="actions" onSubmit={submit}>
        <label>
          {label} <input name={name} id={`go-to-${name}`} required placeholder={example} autocomplete="off" />
        </label>
        <button type="submit">Go to {name}</button>
      </form>
    );
  };
  return (
    <>
      <div class="actions jumps">
        {children}
        {form("offset", "Offset", "", (text) => ({ offset: parseOffset(text) }))}
        {form("time", "Time", "2025-03-10T08:30Z", (text) => ({ time: parseTypedTime(text, false) }))}
      </div>
      <Notice text={problem} />
    </>
  );
}

/** Says which partition a view is inside, and leads to it. */
export function InPartition({ path }: { path: string }): JSX.Element {
  return (
    <p class="crumb">
      <button type="button" class="link" onClick={() => go({ view: "partition", path })}>
        {printable(path)}
      </button>
    </p>
  );
}
