// Every offset that a partition is known to have held, from what the check read. The planner has no part in this.

import { ascending } from "../../../base/collections.js";
import { greatestOf, higher, MAX_INT64 } from "../../../base/longs.js";
import type { Offsets } from "../../../base/ranges.js";
import type { Span } from "../../../base/span.js";
import type { Observation } from "../../../findings/observation.js";
import { isDamagedSpan } from "../../../findings/verdict.js";
import { baseOffsetInName, METADATA_TOPIC } from "../../../format/files/names.js";
import type { ScannedSegment } from "../../../log/places.js";

import type { FilePart } from "../file-parts.js";
import { joinParts } from "../file-parts.js";
import type { RepairInput } from "../input.js";
import { indexedOffsetsOf } from "../input.js";

/** Offsets that damage has cost. An unknown end is `MAX_INT64`. */
export interface Claim extends Offsets {
  /** If batches of exactly this many bytes come back, nothing else was there. Null if the bytes show nothing. */
  sizeBytes: number | null;
}

/** What the account cannot read from the partition's own files. */
export interface Testimony {
  /** Where a replica of the same log has shown that valid batches here were not its own. */
  overruled: Claim[];
  /** Where two valid batches claimed the same offsets, and a replica has shown which is the log's. */
  outvoted: Offsets[];
  /** The damaged spans whose valid batches a replica has shown not to belong, by `spanKey`. */
  settledSpans: Set<string>;
  /** Offsets at which a replica shows that there was a gap, or whose effect a metadata snapshot holds. */
  excused: Offsets[];
  /** Records that the user has had removed. They may have come from a replica. */
  removed: Offsets[];
  /** The offsets of new batches that stand for no lost one. */
  placeholders: Set<bigint>;
}

export interface Ledger extends Testimony {
  /** Valid batches of the files that change. Offsets rise within each list. */
  batches: FilePart[][];
  /** Of damaged spans, in offset order. */
  claims: Claim[];
  /** Of offsets that have left no bytes, in order. */
  gaps: Claim[];
  /** The offsets between the last intact batch and the recorded log end. */
  end: Claim[];

  /** Offsets that an index names, in order. A gap that has one did hold records. */
  indexed: bigint[];
  /** Whether the log can never have had a gap. */
  isGapless: boolean;
}

export const spanKey = (file: string | null, { position }: Pick<Span, "position">): string => `${file} ${position}`;

/** The highest log end that a checkpoint or a producer snapshot records. */
function recordedEndOf({ facts }: RepairInput): bigint {
  return greatestOf(
    facts.recordedEnds.map(({ offset }) => offset),
    0n,
  );
}

/** The end that the last index or leader epoch implies. Either can outlive a truncation, so a clean stop overrules it. */
function hintedEndOf({ segments, facts: { log } }: RepairInput): bigint {
  const indexed = segments.at(-1)?.scan.indexes.indexedBeyond ?? -1n;
  return log?.cleanEnd == null ? higher(indexed + 1n, log?.epochs.at(-1)?.startOffset ?? 0n) : 0n;
}

function claimsOf(input: RepairInput, observations: readonly Observation[]): Claim[] {
  const recordedEnd = recordedEndOf(input);
  const claims = observations.flatMap((observation): Claim[] => {
    const { lostOffsets, file, fact, sizeBytes } = observation;
    if (lostOffsets === null) return [];
    const first = lostOffsets.first ?? baseOffsetInName(file ?? "") ?? 0n;
    const isSizeKnown = !("missingBytes" in fact) && sizeBytes !== 0 && !input.shiftedSpans.has(observation);
    // A cut file has no size to go by, so only a recorded end shows how far it went.
    if (
      fact.code === "torn-tail" &&
      lostOffsets.last === null &&
      recordedEnd > first &&
      recordedEnd >= hintedEndOf(input)
    )
      return [{ first, last: recordedEnd - 1n, sizeBytes: null }];
    return [{ first, last: lostOffsets.last ?? MAX_INT64, sizeBytes: isSizeKnown ? sizeBytes : null }];
  });
  return claims.sort((a, b) => ascending(a.first, b.first));
}

function endClaimOf(input: RepairInput): Claim[] {
  const ends = input.segments.map(({ scan, baseOffset }) =>
    higher(baseOffset ?? 0n, (scan.ends?.lastOffset ?? -1n) + 1n),
  );
  const first = greatestOf(ends, 0n);
  const endsInDamage = input.observations.some(({ lostOffsets }) => (lostOffsets?.first ?? -1n) >= first);
  const last = higher(endsInDamage ? hintedEndOf(input) : 0n, recordedEndOf(input)) - 1n;
  return first <= last ? [{ first, last, sizeBytes: null }] : [];
}

function batchesOf(input: RepairInput, { file, scan }: ScannedSegment, settled: ReadonlySet<string>): FilePart[][] {
  const partOf = ({ position, sizeBytes }: Span): FilePart => ({ path: input.pathOf(file ?? ""), position, sizeBytes });
  const rivals = (input.misplaced.get(file) ?? []).filter(
    ({ damage, isStray }) => !isStray && !settled.has(spanKey(file, damage)),
  );
  return [joinParts(scan.epochRanges.map(partOf)), ...rivals.map((span) => [partOf(span)])];
}

/** @param changed The names of the files that the repair replaces or removes. */
export function ledgerOf(input: RepairInput, changed: ReadonlySet<string>, testimony: Testimony): Ledger {
  const segments = input.segments.filter(({ file }) => changed.has(file ?? ""));
  return {
    ...testimony,
    batches: segments.flatMap((segment) => batchesOf(input, segment, testimony.settledSpans)),
    claims: claimsOf(input, input.observations.filter(isDamagedSpan)),
    gaps: claimsOf(
      input,
      input.observations.filter((observation) => !isDamagedSpan(observation)),
    ),
    end: endClaimOf(input),

    indexed: indexedOffsetsOf(input),
    isGapless: input.facts.name?.topic === METADATA_TOPIC,
  };
}
