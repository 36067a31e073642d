import type { Finding } from "../../findings/finding.js";
import { TRAITS } from "../../findings/traits.js";
import type { SegmentReport } from "./result.js";

export type RegionKind = "damaged" | "suspect" | "unchecked" | "preallocated";

export interface Region {
  kind: RegionKind;
  position: number;
  sizeBytes: number;
  finding: Finding;
}

/** Least important first, so that even one bad batch is painted over everything else. */
const PAINT_ORDER: readonly RegionKind[] = ["preallocated", "unchecked", "suspect", "damaged"];

function kindOf({ code, severity }: Finding): RegionKind | null {
  if (code === "preallocated-tail") return "preallocated";
  if (TRAITS[code].records === "unread") return "unchecked";
  return severity === "error" ? "damaged" : severity === "warning" ? "suspect" : null;
}

/** The parts of a segment that are not simply intact, in painting order. `findings` are those about its file. */
export function regionsOf(segment: Pick<SegmentReport, "sizeBytes">, findings: readonly Finding[]): Region[] {
  const regions = findings.flatMap((finding): Region[] => {
    const { position } = finding;
    const kind = kindOf(finding);
    if (kind === null || position === null) return [];
    return [{ kind, position, sizeBytes: finding.sizeBytes ?? segment.sizeBytes - position, finding }];
  });
  return regions.sort((a, b) => PAINT_ORDER.indexOf(a.kind) - PAINT_ORDER.indexOf(b.kind));
}

/** The region shown in each of `width` equal cells; null where all is intact. Every region takes at least one. */
export function mapCells(segment: SegmentReport, regions: readonly Region[], width: number): (Region | null)[] {
  const cells = new Array<Region | null>(width).fill(null);
  const cellOf = (position: number): number =>
    Math.min(Math.floor((position * width) / Math.max(segment.sizeBytes, 1)), width - 1);
  for (const region of regions) {
    const { position, sizeBytes, kind } = region;
    // Zeros must not paint over the few batches that start a preallocated file.
    const from = kind === "preallocated" && position > 0 ? Math.max(cellOf(position), 1) : cellOf(position);
    cells.fill(region, from, Math.max(cellOf(position + Math.max(sizeBytes, 1) - 1), from) + 1);
  }
  return cells;
}
