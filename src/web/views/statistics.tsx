import type { JSX } from "preact";
import type { SegmentStatistics, Tallied } from "../../features/explain/segment-statistics.js";
import { counted, formatDuration, formatSize, formatTime, grouped } from "../../text/units.js";

function Bars<Key>({
  title,
  items,
  labelOf,
}: {
  title: string;
  items: readonly Tallied<Key>[];
  labelOf(key: Key): string;
}): JSX.Element {
  const most = Math.max(...items.map(({ count }) => count));
  return (
    <div>
      <h3>{title}</h3>
      <table class="bars">
        <tbody>
          {items.map(({ key, count }) => (
            <tr key={key}>
              <th scope="row">{labelOf(key)}</th>
              <td class="number">{grouped(count)}</td>
              <td>
                <span style={{ width: `${(100 * count) / most}%` }} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Timeline({ periods, periodMs }: SegmentStatistics): JSX.Element {
  const [first, last] = [periods[0], periods.at(-1)];
  if (first === undefined || last === undefined) return <p class="muted">These records have no timestamps.</p>;
  const most = Math.max(...periods.map(({ count }) => count), 1);
  const timeOf = (ms: number): string => formatTime(BigInt(ms));
  const caption = `Each bar is ${periodMs < 1000 ? `${periodMs} ms` : formatDuration(periodMs / 1000)}. The tallest has ${counted(most, "record")}.`;
  return (
    <figure>
      <div class="timeline" role="img" aria-label={caption}>
        {periods.map(({ key, count }) => (
          <span
            key={key}
            title={`${timeOf(key)}: ${counted(count, "record")}`}
            style={{ height: `${(100 * count) / most}%` }}
          />
        ))}
      </div>
      <figcaption class="title muted">
        <span>{timeOf(first.key)}</span>
        <span>{caption}</span>
        <span>{timeOf(last.key + periodMs)}</span>
      </figcaption>
    </figure>
  );
}

export function Statistics({ statistics }: { statistics: SegmentStatistics }): JSX.Element {
  const { batches, records, codecs, magics, sizes } = statistics;
  if (batches === 0) return <p>This segment has no intact batch.</p>;
  return (
    <>
      <p>
        {counted(records, "record")} in {counted(batches, "intact batch", "intact batches")}.
      </p>
      <h3>Records over time</h3>
      <Timeline {...statistics} />
      <div class="columns">
        <Bars title="Batches by codec" items={codecs} labelOf={(codec) => codec} />
        <Bars title="Batches by format" items={magics} labelOf={(magic) => `magic ${magic}`} />
        <Bars title="Batches by size" items={sizes} labelOf={(sizeBytes) => `under ${formatSize(sizeBytes)}`} />
      </div>
    </>
  );
}
