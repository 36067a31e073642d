// Removes single records that are intact and must go, as compaction would: their batch keeps its offsets.
import { concatBytes } from "../codec/bytes.js";
import { withRecords } from "../format/encode-batch.js";
import { offsetFileName } from "../format/names.js";
import { HIGHEST_MAX_BATCH_BYTES, openBatch } from "../format/open-batch.js";
import { RawHeader } from "../format/raw-header.js";
import { recordPlacesOf } from "../format/records.js";
import type { Draft } from "./draft.js";
import { type Part, partOfBatch, readParts } from "./parts.js";
import { aboutFile, stepOf } from "./steps.js";

/** The part of one batch without the named records; itself if it has none of them. */
async function thinned(draft: Draft, part: Part, isNamed: (offset: bigint) => boolean): Promise<Part> {
  const bytes = await draft.reader.bytesOf(part.pieces);
  const opened = openBatch(bytes, { maxBatchBytes: HIGHEST_MAX_BATCH_BYTES, checkOffsets: true }, true);
  const places = "code" in opened ? [] : recordPlacesOf(opened);
  const dropped = places.filter(({ offset }) => isNamed(offset));
  if ("code" in opened || dropped.length === 0) return part;
  if (part.magic < 2 || new RawHeader(0, bytes).isControl) {
    draft.obstacles.add("cannot-drop-records");
    return part;
  }
  const payload = opened.workspace.stablePayload();
  const kept = places.flatMap(({ offset, start }, at) =>
    isNamed(offset) ? [] : [payload.subarray(start, places[at + 1]?.start)],
  );
  const file = offsetFileName(part.home, ".log");
  let range: { first: bigint; last: bigint } | undefined;
  for (const { offset } of dropped) {
    if (range?.last === offset - 1n) range.last = offset;
    else {
      range = { first: offset, last: offset };
      draft.steps.push(stepOf({ action: "drop-records" }, aboutFile(file), { lostOffsets: range }));
    }
  }
  draft.quarantine.set(`${file}.batch-${part.firstOffset}.bin`, part.pieces);
  return partOfBatch(withRecords(bytes, concatBytes(kept), kept.length), part.firstOffset, part.home);
}

export async function dropRecords(draft: Draft): Promise<void> {
  const { dropOffsets = [] } = draft.choices;
  const touches = (from: bigint, to: bigint): boolean =>
    dropOffsets.some(({ first, last }) => first <= to && last >= from);
  const parts: Part[] = [];
  for (const whole of draft.parts) {
    const cut = touches(whole.firstOffset, whole.lastOffset)
      ? await readParts(draft.reader, whole, (first, last) => (touches(first, last) ? first : null))
      : [whole];
    for (const part of cut) {
      const isTouched = part.batches === 1 && touches(part.firstOffset, part.lastOffset);
      parts.push(isTouched ? await thinned(draft, part, (offset) => touches(offset, offset)) : part);
    }
  }
  draft.parts = parts;
}
