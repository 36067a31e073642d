// Turns one damaged span into an observation: its severity, and the offsets that it costs.

import { endOf } from "../base/span.js";
import type { Fact, TailEvidence } from "../findings/facts.js";
import { type Observation, observe } from "../findings/observation.js";
import { OFFSETS_TOPIC } from "../format/files/names.js";
import { type Damage, isTail } from "../scan/summary.js";
import type { PartitionPlace, SegmentPlace } from "./places.js";

function tailEvidenceOf(tail: Damage, segment: SegmentPlace, partition: PartitionPlace): TailEvidence | null {
  if (segment.endOffset !== null) return "sealed";
  if (segment.isComplete) return "declared";
  if (partition.cleanShutdown) return "clean-shutdown";
  const { recoveryPoint } = partition;
  return recoveryPoint !== null && tail.fromOffset !== null && recoveryPoint > tail.fromOffset
    ? "recovery-point"
    : null;
}

/** Merges a damaged tail with the damage just before it, since the offset between them is unknown. */
export function joinClosedTail(
  damage: readonly Damage[],
  segment: SegmentPlace,
  partition: PartitionPlace,
): readonly Damage[] {
  const [before, tail] = [damage.at(-2), damage.at(-1)];
  if (before === undefined || tail === undefined || !isTail(tail) || endOf(before) !== tail.position) return damage;
  const closure = tailEvidenceOf(tail, segment, partition);
  // A flushed batch that is damaged says nothing about the bytes after it.
  if (closure === null || closure === "recovery-point") return [...damage.slice(0, -1), { ...tail, fromOffset: null }];
  const sizeBytes = before.sizeBytes + tail.sizeBytes;
  const zeros = { position: tail.position, sizeBytes: tail.sizeBytes };
  const shape =
    tail.shape.code === "preallocated-tail" && tail.sizeBytes > before.sizeBytes
      ? ({ code: "zero-hole", zeros } as const)
      : before.shape;
  return [
    ...damage.slice(0, -2),
    { ...before, shape, sizeBytes, batches: null, highestOffset: null, claimedLast: null, proven: false },
  ];
}

/** The offset after the damage, if it can be determined. */
function resumeOffsetOf(damage: Damage, segment: SegmentPlace, partition: PartitionPlace): bigint | null {
  const { claimedLast, fromOffset } = damage;
  const bound = damage.toOffset ?? segment.endOffset;
  if (bound !== null) return bound;
  // A clean shutdown flushes everything, so then the recovery point is the log's end.
  const logEnd = partition.log?.cleanEnd ?? null;
  // Damage that starts like the next batch shows that the log went further than that.
  const mayBeEmpty =
    isTail(damage) || damage.misplaced !== null || (damage.shape.code === "foreign-bytes" && !damage.undecided);
  if (logEnd !== null && logEnd >= (fromOffset ?? 0n) + (mayBeEmpty ? 0n : 1n)) return logEnd;
  // No CRC covers the offsets in its headers, so trust them only if they continue from the previous batch.
  const continues = fromOffset === null || damage.claimedFirst === fromOffset;
  return continues && claimedLast !== null && claimedLast >= (fromOffset ?? 0n) ? claimedLast + 1n : null;
}

const knownTime = (timestamp: bigint | null): bigint | null =>
  timestamp !== null && timestamp >= 0n ? timestamp : null;

export function observeDamage(damage: Damage, segment: SegmentPlace, partition: PartitionPlace): Observation {
  const { shape, position, sizeBytes, batches, undecided, untestedHeaders } = damage;
  const place = { file: segment.file, position, sizeBytes, doubts: { batches, undecided, untestedHeaders } };
  if (shape.code === "batch-too-large") return observe(shape, "warning", place);

  let fact: Fact;
  if (shape.code === "preallocated-tail" || shape.code === "torn-tail") {
    const closure = tailEvidenceOf(damage, segment, partition);
    const isOffsetsTopic = partition.name?.topic === OFFSETS_TOPIC;
    if (closure === null && shape.code === "torn-tail") return observe(shape, "warning", place);
    if (closure === null)
      return observe({ code: "preallocated-tail", isOffsetsTopic }, isOffsetsTopic ? "warning" : "info", place);
    fact =
      shape.code === "torn-tail"
        ? { ...shape, closure }
        : { code: "zero-hole", zeros: { position, sizeBytes }, closure };
  } else fact = shape;

  const resumeOffset = resumeOffsetOf(damage, segment, partition);
  const first =
    damage.fromOffset ??
    (resumeOffset !== null && (damage.claimedFirst ?? 0n) >= resumeOffset ? null : damage.claimedFirst);
  if (resumeOffset !== null && resumeOffset <= (first ?? 0n)) return observe(fact, "error", { ...place, resumeOffset });
  const lostOffsets = { first, last: resumeOffset === null ? null : resumeOffset - 1n };
  const [after, before] = [knownTime(damage.timestampBefore), knownTime(damage.timestampAfter)];
  return observe(fact, "error", {
    ...place,
    resumeOffset,
    lostOffsets,
    lostTime: (after ?? before) === null ? null : { after, before },
  });
}
