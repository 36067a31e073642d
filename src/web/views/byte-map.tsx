import type { JSX } from "preact";
import type { SegmentReport } from "../../features/check/result.js";
import { mapCells, type Region, regionsOf } from "../../features/check/segment-map.js";
import type { Finding } from "../../findings/finding.js";
import { spanText } from "../../findings/text.js";

/** However many findings there are, the map has at most this many marks. */
const CELLS = 200;

interface Props {
  segment: SegmentReport;
  findings: readonly Finding[];
  onInspect(position: number): void;
}

export function ByteMap({ segment, findings, onInspect }: Props): JSX.Element {
  const regions = regionsOf(segment, findings);
  const visible = new Set(mapCells(segment, regions, CELLS));
  const share = (sizeBytes: number): string => `${(100 * sizeBytes) / segment.sizeBytes}%`;
  const mark = ({ kind, position, sizeBytes, finding }: Region): JSX.Element => {
    const label = `${finding.code}: ${spanText(finding)}`;
    // The style sheet gives every mark a minimum width, and this keeps one near the end inside the bar.
    const style = { left: `min(${share(position)}, 100% - var(--mark))`, width: share(sizeBytes) };
    return (
      <button
        key={label}
        id={`region-${segment.file}-${position}`}
        type="button"
        class={`region ${kind}`}
        style={style}
        title={label}
        aria-label={label}
        onClick={() => onInspect(position)}
      />
    );
  };
  const onClick = ({ offsetX, detail, currentTarget }: MouseEvent & { currentTarget: HTMLElement }): void =>
    onInspect(
      detail === 0
        ? 0
        : Math.min(Math.floor((offsetX / currentTarget.clientWidth) * segment.sizeBytes), segment.sizeBytes - 1),
    );
  return (
    <div class="map">
      <button
        type="button"
        class="region intact"
        id={`map-${segment.file}`}
        aria-label={`Browse ${segment.file}`}
        title="Intact. Click to see the bytes here."
        onClick={onClick}
      />
      {regions.filter((region) => visible.has(region)).map(mark)}
    </div>
  );
}

export function MapLegend(): JSX.Element {
  return (
    <ul class="legend" aria-label="Key to the maps">
      {["intact", "damaged", "suspect", "preallocated"].map((kind) => (
        <li key={kind}>
          <span class={`region ${kind}`} /> {kind}
        </li>
      ))}
    </ul>
  );
}
