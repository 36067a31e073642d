import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { grouped } from "../../text/units.js";
import { StepButton } from "./parts.js";

export const VISIBLE_ROWS = 14;
const ROW_PIXELS = 32;
/** Browsers cap an element's height, so a long list scrolls by less than a row's height for each row. */
const MAX_SCROLL_PIXELS = 8_000_000;

interface Props {
  what: string;
  total: number;
  first: number;
  onFirst(first: number): void;
  /** A table of the rows from `first` on. */
  children: ComponentChildren;
}

/** Scrolls through a table of any length, of which only the rows in view exist. */
export function LongList({ what, total, first, onFirst, children }: Props): JSX.Element {
  const lastFirst = Math.max(total - VISIBLE_ROWS, 0);
  const travelPixels = Math.min(lastFirst * ROW_PIXELS, MAX_SCROLL_PIXELS);
  const scroller = useRef<HTMLElement>(null);
  const placed = useRef({ first: 0, top: 0 });
  useLayoutEffect(() => {
    if (placed.current.first === first) return;
    scroller.current?.scrollTo({ top: (first / (lastFirst || 1)) * travelPixels });
    placed.current = { first, top: scroller.current?.scrollTop ?? 0 };
  });
  const onScroll = ({ currentTarget: { scrollTop: top } }: { currentTarget: HTMLElement }): void => {
    // When one pixel covers many rows, a position that was set from a row would round to another.
    if (top === placed.current.top) return;
    placed.current = { first: Math.min(Math.round((top / (travelPixels || 1)) * lastFirst), lastFirst), top };
    onFirst(placed.current.first);
  };
  const viewPixels = (Math.min(total, VISIBLE_ROWS) + 1) * ROW_PIXELS;
  return (
    <>
      <section
        ref={scroller}
        class="scrollable list"
        tabIndex={0}
        aria-label={`All ${what}`}
        onScroll={onScroll}
        style={{ height: lastFirst > 0 ? `${viewPixels}px` : "auto" }}
      >
        <div style={{ height: `${viewPixels + travelPixels}px` }}>{children}</div>
      </section>
      {lastFirst > 0 && (
        <div class="actions">
          <StepButton onClick={first > 0 && (() => onFirst(Math.max(first - VISIBLE_ROWS, 0)))}>
            Previous {what}
          </StepButton>
          <StepButton onClick={first < lastFirst && (() => onFirst(Math.min(first + VISIBLE_ROWS, lastFirst)))}>
            Next {what}
          </StepButton>
          <span class="muted figures">
            {grouped(first + 1)} to {grouped(Math.min(first + VISIBLE_ROWS, total))} of {grouped(total)}
          </span>
        </div>
      )}
    </>
  );
}
