// Valid batches that claim the same offsets. No byte says which belongs to the log, so the user chooses.
import { sameBytes } from "../codec/bytes.js";
import { leastOf } from "../format/longs.js";
import { offsetFileName } from "../format/names.js";
import type { Span } from "../scan/summary.js";
import { type Draft, rangeOf } from "./draft.js";
import { indexFrom, type Part, readParts, unreadableIn } from "./parts.js";
import { sizeOfPieces, slicePieces } from "./pieces.js";
import { type Subject, stepOf } from "./steps.js";
import { intactPartsOf } from "./survey.js";

/** Each conflict can cost a reading of a segment. */
export const MAX_CONFLICTS = 200;
const COMPARED_BYTES = 1024 * 1024;

interface Challenger {
  part: Part;
  finding: "offset-regression" | "segment-overlap";
}

/** Where a part that is still unchanged lies. */
function placeOf({ home, pieces: [piece], sizeBytes }: Part): { file: string } & Span {
  const position = piece !== undefined && "path" in piece ? piece.position : 0;
  return { file: offsetFileName(home, ".log"), position, sizeBytes };
}

async function haveSameBytes(draft: Draft, parts: readonly Part[], other: Part): Promise<boolean> {
  const pieces = parts.flatMap((part) => part.pieces);
  if (sizeOfPieces(pieces) !== other.sizeBytes) return false;
  for (let at = 0; at < other.sizeBytes; at += COMPARED_BYTES) {
    const ours = await draft.reader.bytesOf(slicePieces(pieces, at, at + COMPARED_BYTES));
    if (!sameBytes(ours, await draft.reader.bytesOf(slicePieces(other.pieces, at, at + COMPARED_BYTES)))) return false;
  }
  return true;
}

/** Cuts the standing parts so that those which share offsets with `part` are whole ones, and returns these. */
async function incumbentsOf(draft: Draft, { firstOffset, lastOffset }: Part): Promise<Part[]> {
  const sideOf = (first: bigint, last: bigint): number => (last < firstOffset ? -1 : first > lastOffset ? 1 : 0);
  const from = indexFrom(draft.parts, firstOffset);
  const touched = draft.parts.slice(from).filter((part) => part.firstOffset <= lastOffset);
  const cut: Part[] = [];
  for (const part of touched) cut.push(...(await readParts(draft.reader, part, sideOf)));
  draft.parts.splice(from, touched.length, ...cut);
  return cut.filter((part) => sideOf(part.firstOffset, part.lastOffset) === 0);
}

function admit(draft: Draft, part: Part): void {
  draft.fill([{ ...part, home: draft.neighboursOf(part.firstOffset).before?.home ?? part.home }]);
}

async function settle(draft: Draft, { part, finding }: Challenger): Promise<void> {
  const place = placeOf(part);
  const subject: Subject = { finding, ...place };
  const incumbents = await incumbentsOf(draft, part);
  const [incumbent] = incumbents;
  const { keep = null, keepUndecided } = draft.choices;
  if (incumbent === undefined) {
    if (finding === "segment-overlap") return draft.fill([part]);
    if (keepUndecided) admit(draft, part);
    return void draft.steps.push(
      keepUndecided
        ? stepOf({ action: "keep-undecided" }, subject, { restoredOffsets: rangeOf(part) })
        : stepOf({ action: "drop", wouldHelp: "keep-undecided" }, subject, { lostOffsets: rangeOf(part) }),
    );
  }
  if (await haveSameBytes(draft, incumbents, part)) {
    if (finding === "segment-overlap") draft.setAside(place.file, place);
    return void draft.steps.push(stepOf({ action: "drop-repeat" }, subject));
  }

  const other = placeOf(incumbent);
  const isFirst = part.home === incumbent.home ? place.position < other.position : part.home < incumbent.home;
  const [first, last] = isFirst ? [place, other] : [other, place];
  const wins = keep === (isFirst ? "first" : "last");
  const losers = wins ? incumbents : [part];
  const lostOffsets = { first: losers[0]?.firstOffset ?? null, last: losers.at(-1)?.lastOffset ?? null };
  draft.steps.push(stepOf({ action: "choose", first, last, kept: keep }, subject, { lostOffsets }));
  if (keep === null) draft.obstacles.add("needs-keep");
  draft.sideFilesStaleFrom = leastOf([part.firstOffset], draft.sideFilesStaleFrom ?? part.firstOffset);
  for (const loser of wins || finding === "segment-overlap" ? losers.map(placeOf) : [])
    draft.setAside(loser.file, loser);
  if (!wins) return;
  draft.parts = draft.parts.filter((standing) => !incumbents.includes(standing));
  admit(draft, part);
}

/** The scan opens no batch that is out of order, so some may have bad records. Those are dropped, and never chosen. */
async function readableRivalsOf(draft: Draft, file: string | null, span: Span): Promise<Part[]> {
  const [pieces, home] = [draft.piecesOf(file, span), draft.homeOf(file)];
  const parts: Part[] = [];
  const take = async (from: number, to: number): Promise<void> => {
    for (const part of await readParts(draft.reader, { pieces: slicePieces(pieces, from, to), home })) parts.push(part);
  };
  let from = 0;
  for (const { position, sizeBytes, shape, claimedFirst, claimedLast } of await unreadableIn(draft.reader, pieces)) {
    await take(from, position);
    from = position + sizeBytes;
    const subject = { finding: shape.code, file, position: span.position + position, sizeBytes };
    const first = claimedFirst !== null && claimedFirst <= (claimedLast ?? claimedFirst) ? claimedFirst : null;
    const lostOffsets = { first, last: claimedLast };
    draft.steps.push(stepOf({ action: "drop", wouldHelp: null }, subject, { lostOffsets }));
  }
  await take(from, span.sizeBytes);
  return parts;
}

/** Gathers the partition's valid batches into the draft, so that no two share an offset. */
export async function gatherParts(draft: Draft): Promise<void> {
  const challengers: Challenger[] = [];
  for (const segment of draft.partition.segments) {
    const highest = draft.parts.at(-1)?.lastOffset ?? -1n;
    for (const whole of await intactPartsOf(draft, segment)) {
      const cut =
        whole.firstOffset > highest ? [whole] : await readParts(draft.reader, whole, (first) => first > highest);
      for (const part of cut) {
        if (part.firstOffset > highest) draft.parts.push(part);
        else challengers.push({ part, finding: "segment-overlap" });
      }
    }
    for (const span of segment.scan.rivals) {
      for (const part of await readableRivalsOf(draft, segment.file, span))
        challengers.push({ part, finding: "offset-regression" });
    }
  }
  if (challengers.length > MAX_CONFLICTS) draft.obstacles.add("too-many-conflicts");
  else for (const challenger of challengers) await settle(draft, challenger);
}
