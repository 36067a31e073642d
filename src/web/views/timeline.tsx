import type { JSX } from "preact";
import type { Timeline as Periods } from "../../features/explain/segment-statistics.js";
import type { Finding } from "../../findings/finding.js";
import { lossSentence } from "../../findings/text.js";
import { counted, formatDuration, formatTime } from "../../text/units.js";

const MAX_MARKS = 100;

interface Props extends Periods {
  /** Findings that lose offsets. */
  holes?: readonly Finding[];
  onTime?(time: bigint): void;
  onHole?(finding: Finding): void;
}

export function Timeline({ periods, periodMs, holes = [], onTime, onHole }: Props): JSX.Element {
  const [first, last] = [periods[0], periods.at(-1)];
  if (first === undefined || last === undefined) return <p class="muted">These records have no timestamps.</p>;
  const [start, end] = [first.key, last.key + periodMs];
  const most = Math.max(...periods.map(({ count }) => count), 1);
  const timeOf = (ms: number): string => formatTime(BigInt(ms));
  const shareOf = (time: bigint): number =>
    (100 * (Math.min(Math.max(Number(time), start), end) - start)) / (end - start);
  const marks = new Map<number, JSX.Element>();
  let untimed = 0;
  for (const finding of holes) {
    const [after, before] = [
      finding.lostTime?.after ?? finding.lostTime?.before,
      finding.lostTime?.before ?? finding.lostTime?.after,
    ];
    if (after == null || before == null) {
      untimed++;
      continue;
    }
    const [left, right] = [shareOf(after), shareOf(before)].sort((a, b) => a - b) as [number, number];
    const [label, cell] = [`Lost: ${lossSentence(finding)}`, Math.round((left * MAX_MARKS) / 100)];
    const style = { left: `min(${left}%, 100% - var(--mark))`, width: `${right - left}%` };
    if (!marks.has(cell))
      marks.set(
        cell,
        <button
          key={cell}
          type="button"
          class="region damaged"
          style={style}
          title={label}
          aria-label={label}
          onClick={() => onHole?.(finding)}
        />,
      );
  }
  const caption = [
    `Each bar is ${periodMs < 1000 ? `${periodMs} ms` : formatDuration(periodMs / 1000)}. The tallest has ${counted(most, "record")}.`,
    marks.size > 0 && "Stripes mark lost offsets.",
    untimed > 0 && `${counted(untimed, "loss has", "losses have")} no known time.`,
  ];
  return (
    <figure>
      <div class="timeline">
        {periods.map(({ key, count }) => {
          const label = `${timeOf(key)}: ${counted(count, "record")}`;
          const bar = <span style={{ height: count === 0 ? 0 : `max(${(100 * count) / most}%, 2px)` }} />;
          // The keyboard has "Go to time", and is spared a stop at each bar.
          return onTime === undefined ? (
            <div key={key} title={label}>
              {bar}
            </div>
          ) : (
            <button
              key={key}
              type="button"
              tabIndex={-1}
              title={label}
              aria-label={label}
              onClick={() => onTime(BigInt(key))}
            >
              {bar}
            </button>
          );
        })}
      </div>
      {marks.size > 0 && <div class="holes">{[...marks.values()]}</div>}
      <figcaption class="muted">
        <div class="title">
          <span>{timeOf(start)}</span>
          <span>{timeOf(end)}</span>
        </div>
        {caption.filter(Boolean).join(" ")}
      </figcaption>
    </figure>
  );
}
