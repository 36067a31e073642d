import type { JSX } from "preact";
import type { SegmentStatistics, Tallied } from "../../features/explain/segment-statistics.js";
import { counted, formatSize, grouped } from "../../text/units.js";
import { Timeline } from "./timeline.js";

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
      <h2>{title}</h2>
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

export function Statistics({ statistics }: { statistics: SegmentStatistics }): JSX.Element {
  const { batches, records, codecs, magics, sizes } = statistics;
  if (batches === 0) return <p>This segment has no intact batch.</p>;
  return (
    <>
      <p>
        {counted(records, "record")} in {counted(batches, "intact batch", "intact batches")}.
      </p>
      <h2>Records over time</h2>
      <Timeline {...statistics} />
      <div class="columns">
        <Bars title="Batches by codec" items={codecs} labelOf={(codec) => codec} />
        <Bars title="Batches by format" items={magics} labelOf={(magic) => `magic ${magic}`} />
        <Bars title="Batches by size" items={sizes} labelOf={(sizeBytes) => `under ${formatSize(sizeBytes)}`} />
      </div>
    </>
  );
}
