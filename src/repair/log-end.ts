// A log's end offset must not fall: the broker would give the same offsets to other records.
import { MAX_TIMESTAMP_AT } from "../../assembly/layout.js";
import { int64At } from "../codec/bytes.js";
import { emptyBatch } from "../format/encode-batch.js";
import { greatestOf } from "../format/longs.js";
import { offsetsNaming } from "../format/names.js";
import type { Draft } from "./draft.js";
import { slotAt } from "./lost-markers.js";
import { edgeOf, partOfBatch } from "./parts.js";
import { aboutFile, stepOf, subjectOf } from "./steps.js";

const endOfParts = (draft: Draft): bigint => (draft.parts.at(-1)?.lastOffset ?? -1n) + 1n;
const lastBaseOf = (draft: Draft): bigint => draft.partition.segments.at(-1)?.baseOffset ?? 0n;

/**
 * The highest log end that any file records. After a crash most can be ahead of what reached the disk, so those
 * count only where the log's last bytes are damaged.
 */
export function recordedLogEnd(draft: Draft): bigint {
  const { side, segments } = draft.partition;
  const lastHole = draft.holes.findLast(({ from, loss }) => loss.isDamage && from >= endOfParts(draft));
  const certain = [side.logStartOffset, side.cleanShutdown ? side.recoveryPoint : null, lastHole?.to];
  const indexed = segments.at(-1)?.scan.indexes.indexedBeyond ?? null;
  const likely = [
    side.recoveryPoint,
    side.highWatermark,
    offsetsNaming(side.names, ".snapshot").at(-1),
    draft.epochs.at(-1)?.startOffset,
    indexed === null ? null : indexed + 1n,
  ];
  const endsDamaged = lastHole !== undefined && lastHole.from >= lastBaseOf(draft);
  return greatestOf(
    [...certain, ...(endsDamaged ? likely : [])].map((offset) => offset ?? 0n),
    0n,
  );
}

/** Makes a hole of the offsets that the log should end with, and has neither batches nor damaged bytes for. */
export function addEndHole(draft: Draft, recordedEnd: bigint): void {
  const last = draft.holes.at(-1);
  const from = greatestOf([endOfParts(draft), last?.to ?? 0n], lastBaseOf(draft));
  const tooShort = draft.partition.observations.find(({ fact }) => fact.code === "log-too-short");
  if (last?.to === null && recordedEnd > from) last.loss.missingBytes = null;
  if (last?.to === null || recordedEnd <= from) return;
  if (tooShort !== undefined) draft.answered.add(tooShort);
  const file = draft.partition.segments.at(-1)?.file ?? null;
  const subject = tooShort === undefined ? aboutFile(file) : subjectOf(tooShort);
  const loss = { subject, missingBytes: null, isDamage: true, mayHoldMarker: true, wouldHelp: null };
  draft.holes.push({ from, to: recordedEnd, home: lastBaseOf(draft), loss });
}

/**
 * Ends the log with an empty batch, which also carries consumers and followers up to the end. Legacy formats have
 * none, so there the result is the base offset of an empty segment to add.
 */
export async function keepLogEnd(draft: Draft, logEndOffset: bigint): Promise<bigint | null> {
  const last = draft.parts.at(-1);
  const isOpenEnded = draft.holes.at(-1)?.to === null;
  if (isOpenEnded)
    draft.cautions.push({
      code: "log-end-unknown",
      logEndOffset: greatestOf([endOfParts(draft), lastBaseOf(draft)], logEndOffset),
    });
  if (logEndOffset <= endOfParts(draft)) return null;
  const offset = logEndOffset - 1n;
  const holder = draft.partition.segments.findLast(({ baseOffset }) => (baseOffset ?? 0n) <= offset);
  const header = last?.magic === 2 ? await edgeOf(draft.reader, last, "last") : null;
  const slot = slotAt(draft, offset, header === null ? -1n : int64At(header.bytes, MAX_TIMESTAMP_AT));
  const isEmptySegment = holder === undefined || slot.leaderEpoch < 0 || (last !== undefined && header === null);
  if (isEmptySegment && logEndOffset <= lastBaseOf(draft)) return null;
  draft.steps.push(stepOf({ action: "keep-log-end", logEndOffset, isEmptySegment }, aboutFile(holder?.file ?? null)));
  if (isEmptySegment) return logEndOffset;
  draft.parts.push(partOfBatch(emptyBatch(slot), offset, draft.homeOf(holder.file)));
  return null;
}
