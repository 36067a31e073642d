// Restates what a scan finds for a remote segment, which nothing appends to and no broker recovers.

import { sum } from "../../base/collections.js";
import type { Offsets } from "../../base/ranges.js";
import { endOf } from "../../base/span.js";
import type { FactOf } from "../../findings/facts.js";
import { inBucket, type Observation, observe } from "../../findings/observation.js";
import { LONE_INPUT, type PartitionPlace } from "../places.js";
import { type Copy, storedBytesOf } from "./inventory.js";
import { observeObject, type RemoteSegment } from "./segment.js";

/** As after a clean stop, an unfinished tail is damage. */
export const REMOTE_PLACE: PartitionPlace = { ...LONE_INPUT, isLoneFile: false, cleanShutdown: true };

/** @param firstLost Null if no offset is known to be lost. */
export function observeCut(
  segment: RemoteSegment,
  firstLost: bigint | null,
  known: Partial<Observation> = {},
): Observation {
  const { copy, layout, endOffset, cutFromBytes: expectedBytes } = segment;
  const storedBytes = copy.objects.get(".log")?.sizeBytes ?? 0;
  const last = endOffset && endOffset - 1n;
  const lostOffsets = firstLost === null || firstLost > (last ?? firstLost) ? null : { first: firstLost, last };
  return observeObject(
    copy,
    ".log",
    { code: "cut-object", layout, storedBytes, expectedBytes },
    { ...known, lostOffsets },
  );
}

/** Where the records are not read, any offset of the segment may be past the cut. */
export function observeUnreadCut(segment: RemoteSegment): Observation[] {
  // No broker copies an empty segment.
  if (segment.cutFromBytes === null && (segment.state === "lost" || segment.copy.objects.get(".log")?.sizeBytes !== 0))
    return [];
  const found = observeCut(segment, segment.baseOffset);
  return [{ ...found, fact: { ...(found.fact as FactOf<"cut-object">), isUpperBound: true } }];
}

function chunkReason({ aiven }: RemoteSegment, chunks: readonly number[]): string {
  const which =
    chunks.length === 1 ? `its chunk ${chunks[0]}` : `${chunks.length} of its chunks, from chunk ${chunks[0]},`;
  return `${which} cannot be ${aiven?.manifest.encryption ? "decrypted" : "decompressed"}`;
}

/** Follows one scan of a remote segment. */
export class RemoteDamage {
  private isCutTold = false;
  private readonly toldChunks = new Set<number>();

  constructor(private readonly segment: RemoteSegment) {}

  private badChunksIn({ position, sizeBytes }: Observation): number[] {
    const { aiven } = this.segment;
    if (aiven === null || aiven.badChunks.size === 0 || position === null || !sizeBytes) return [];
    const { chunkBytes } = aiven.manifest;
    const [first, last] = [
      Math.floor(position / chunkBytes),
      Math.floor((endOf({ position, sizeBytes }) - 1) / chunkBytes),
    ];
    return Array.from({ length: last - first + 1 }, (_, at) => first + at).filter((chunk) =>
      aiven.badChunks.has(chunk),
    );
  }

  restate(found: Observation): Observation {
    const { segment } = this;
    const { fact, position, sizeBytes, lostOffsets, lostTime } = found;
    const chunks = this.badChunksIn(found);
    for (const chunk of chunks) this.toldChunks.add(chunk);
    if (chunks.length > 0) {
      const reason = chunkReason(segment, chunks);
      return observeObject(
        segment.copy,
        ".log",
        { code: "bad-object", reason },
        { position, sizeBytes, lostOffsets, lostTime },
      );
    }
    const isAtEnd =
      fact.code === "torn-tail" ||
      fact.code === "log-too-short" ||
      (fact.code === "offset-gap" && fact.evidence === "index");
    const isSizeKnown = segment.copy.record !== null || segment.aiven !== null;
    if (isAtEnd && (segment.cutFromBytes !== null || !isSizeKnown)) {
      this.isCutTold = true;
      return observeCut(segment, fact.code === "log-too-short" ? fact.logEndOffset : (lostOffsets?.first ?? null), {
        position,
        sizeBytes,
        lostTime,
      });
    }
    const sealed = "closure" in fact ? { ...fact, closure: "remote" as const } : fact;
    return inBucket({ ...found, fact: sealed, resumeOffset: null, seekOffset: null, skippedRecords: null });
  }

  /**
   * What the scan's own findings did not cover.
   * @param firstUnseen The offset after the last one that the scan read or reported lost. Null if it reported all.
   */
  atEnd(firstUnseen: bigint | null): Observation[] {
    const { segment } = this;
    const chunks = [...(segment.aiven?.badChunks ?? [])].filter((chunk) => !this.toldChunks.has(chunk));
    const reason = chunkReason(segment, chunks);
    return [
      ...(chunks.length === 0 ? [] : [observeObject(segment.copy, ".log", { code: "bad-object", reason })]),
      ...(segment.cutFromBytes === null || this.isCutTold ? [] : [observeCut(segment, firstUnseen)]),
    ];
  }
}

export function observeLocked(segments: readonly RemoteSegment[], hasKey: boolean): Observation[] {
  const keyIds = [...new Set(segments.flatMap(({ aiven }) => aiven?.manifest.encryption?.keyId ?? []))];
  const file = segments.length === 1 ? (segments[0] as RemoteSegment).file : null;
  if (segments.length === 0) return [];
  return [
    inBucket(observe({ code: "encrypted-objects", segments: segments.length, keyIds, hasKey }, "warning", { file })),
  ];
}

export function observeGap(first: bigint, last: bigint, isRecorded: boolean): Observation {
  const fact = { code: "remote-gap", firstOffset: first, lastOffset: last, isRecorded } as const;
  return inBucket(observe(fact, "error", { lostOffsets: { first, last } }));
}

export function observeUnconfirmed(
  why: FactOf<"unconfirmed-objects">["why"],
  offsets: Offsets[],
  file: string | null = null,
): Observation {
  return inBucket(observe({ code: "unconfirmed-objects", why, offsets }, "warning", { file }));
}

/** Ends a loss where another segment takes over. */
export function endingBefore(observation: Observation, offset: bigint | null): Observation {
  const { lostOffsets } = observation;
  if (offset === null || lostOffsets === null || (lostOffsets.last ?? offset) < offset) return observation;
  const { first } = lostOffsets;
  return { ...observation, lostOffsets: first !== null && first >= offset ? null : { first, last: offset - 1n } };
}

/** Why a segment's records cannot be read. Empty if they can. */
export function observeUnreadable(segment: RemoteSegment, hasKey: boolean): Observation[] {
  if (segment.state === "readable") return [];
  if (segment.state === "locked") return [...observeUnreadCut(segment), ...observeLocked([segment], hasKey)];
  return segment.faults.filter(({ fact, lostOffsets }) => lostOffsets !== null || fact.code === "unreadable-file");
}

export function observeCopies(code: "orphan-objects" | "unused-objects", copies: readonly Copy[]): Observation[] {
  const fact = {
    code,
    segmentIds: copies.map(({ id }) => id),
    segments: copies.length,
    storedBytes: sum(copies, storedBytesOf),
  };
  return copies.length === 0 ? [] : [inBucket(observe(fact, code === "orphan-objects" ? "warning" : "info"))];
}
