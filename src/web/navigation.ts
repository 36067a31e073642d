// Which view is shown. It lives in the history's state and not in the address, so that no name from a log ends up in a URL.

import type { Focus } from "../features/explain/locate.js";
import type { LogFocus, RecordPlace } from "../features/explain/log-browser.js";
import type { Question } from "./desk/answers.js";
import type { Likeness } from "./desk/inspection.js";

export type SegmentTab = "Bytes" | "Batches" | "Summary";

export type Route =
  | { view: "check" | "search" | "starts" | "repair" | Question }
  | { view: "partition"; path: string }
  | { view: "log"; path: string; focus: LogFocus }
  | { view: "segment"; path: string; segment: number; focus: Focus; tab: SegmentTab }
  | { view: "record"; path: string; place: Likeness | RecordPlace };

export interface Place {
  /** The id of the session that it belongs to. */
  session: number;
  route: Route;
  /** The id of the element that had the focus when it was left. */
  focusedId?: string | undefined;
}

export const currentPlace = (): Place | null => history.state as Place | null;

/** Null goes to the start. */
export function goTo(place: Place | null): void {
  const left = currentPlace();
  if (left !== null) history.replaceState({ ...left, focusedId: document.activeElement?.id }, "");
  history.pushState(place, "");
  dispatchEvent(new PopStateEvent("popstate"));
}

export function go(route: Route): void {
  goTo({ session: currentPlace()?.session ?? 0, route });
}

/** The same for text whatever bigints it has. */
export const keyOf = (value: unknown): string =>
  JSON.stringify(value, (_, part: unknown) => (typeof part === "bigint" ? String(part) : part));
