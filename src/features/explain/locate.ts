import type { Placement } from "../../findings/observation.js";
import type { Location, SegmentBrowser } from "./segment-browser.js";

/** The position or offset that the user asked to see. */
export type Focus = { position: number } | { offset: bigint };

export interface Spot<Found extends Placement = Placement> {
  /** Where its batch, or its damaged span, starts. */
  start: number;
  position: number;
  finding: Found | undefined;
  /** The intact batch that holds it, or else the next one. */
  next: Location | null;
  isIntact: boolean;
  /** For an offset: the first readable record from there on, and its row. */
  record: { row: number; offset: bigint } | null;
  isLost: boolean;
}

const spans = ({ position, sizeBytes }: Placement, at: number): boolean =>
  position !== null && at >= position && at < position + (sizeBytes ?? 0);
export const loses = ({ lostOffsets: lost }: Placement, offset: bigint): boolean =>
  lost !== null && offset >= (lost.first ?? 0n) && offset <= (lost.last ?? offset);

/** @param findings The findings about this segment. */
export async function locate<Found extends Placement>(
  browser: SegmentBrowser,
  findings: readonly Found[],
  focus: Focus,
  sizeBytes: number,
): Promise<Spot<Found>> {
  const record = "offset" in focus ? await browser.atOffset(focus.offset) : null;
  const loss = "offset" in focus ? findings.find((finding) => loses(finding, focus.offset)) : undefined;
  const position =
    "position" in focus ? focus.position : (loss?.position ?? record?.location.position ?? Math.max(sizeBytes - 1, 0));
  const next = await browser.atPosition(position);
  const finding = loss ?? findings.find((candidate) => spans(candidate, position));
  const isIntact = next !== null && next.position <= position;
  return {
    start: isIntact ? next.position : (finding?.position ?? position),
    position,
    finding,
    next,
    isIntact,
    record,
    isLost: loss !== undefined,
  };
}

/** A sentence explaining that the requested offset is not there, or null if it is. */
export function absenceOf(focus: Focus, { record, isLost }: Spot): string | null {
  if (!("offset" in focus) || record?.offset === focus.offset) return null;
  return `${isLost ? `Offset ${focus.offset} is lost.` : `No record here has offset ${focus.offset}.`}${record === null ? "" : ` The next readable one is ${record.offset}.`}`;
}
