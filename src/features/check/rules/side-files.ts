// Rules about the small files of a partition directory.

import { type Observation, observe } from "../../../findings/observation.js";
import { areInOrder, parseEpochCheckpoint } from "../../../format/files/checkpoint.js";
import { EPOCH_FILE, isLeftover, METADATA_FILE, METADATA_TOPIC, QUORUM_FILE } from "../../../format/files/names.js";
import { parseProducerSnapshot } from "../../../format/files/side-indexes.js";
import { parsePartitionMetadata, parseQuorumState } from "../../../format/files/text-files.js";
import type { ScannedSegment } from "../../../log/places.js";
import type { SegmentScan } from "../../../scan/summary.js";
import type { PartitionFacts, SideFiles } from "../facts.js";

export function observeEpochCheckpoint(
  segments: readonly ScannedSegment[],
  { cleanShutdown }: PartitionFacts,
  side: Pick<SideFiles, "contents">,
): Observation[] {
  const bytes = side.contents.get(EPOCH_FILE);
  const entries = bytes === undefined ? [] : parseEpochCheckpoint(bytes);
  if ("reason" in entries)
    return [observe({ code: "bad-epoch-checkpoint", ...entries }, "error", { file: EPOCH_FILE })];
  if (!areInOrder(entries)) {
    return [
      observe(
        {
          code: "bad-epoch-checkpoint",
          reason: "its epochs and offsets do not rise, so the broker drops some entries",
        },
        "warning",
        { file: EPOCH_FILE },
      ),
    ];
  }
  let entry = -1;
  for (const { file, scan } of segments) {
    for (const { magic, leaderEpoch, firstOffset, lastOffset, position, sizeBytes } of scan.epochRanges) {
      while ((entries[entry + 1]?.startOffset ?? lastOffset + 1n) <= lastOffset) entry++;
      const checkpointEpoch = entries[entry]?.epoch;
      // A leader writes its entry on election, and that can fall inside batches of the epoch before.
      const isBefore = entries[entry - 1]?.epoch === leaderEpoch && (entries[entry]?.startOffset ?? 0n) > firstOffset;
      if (magic < 2 || leaderEpoch < 0 || checkpointEpoch === undefined || checkpointEpoch === leaderEpoch || isBefore)
        continue;
      return [
        observe(
          { code: "epoch-mismatch", leaderEpoch, checkpointEpoch, lastOffset },
          cleanShutdown ? "error" : "warning",
          { file, position, sizeBytes },
        ),
      ];
    }
  }
  return [];
}

function observeTopicId(segments: readonly ScannedSegment[], { name }: PartitionFacts, side: SideFiles): Observation[] {
  const [bytes, place] = [side.contents.get(METADATA_FILE), { file: METADATA_FILE }];
  const isServed = name !== null && name.state === null && name.topic !== METADATA_TOPIC;
  const topicId = (isServed && side.topic?.id) || null;
  if (bytes === undefined) {
    const isMissed =
      side.isKraft &&
      isServed &&
      !side.names.has(METADATA_FILE) &&
      segments.some(({ scan, baseOffset }) => scan.batches > 0 || (baseOffset ?? 0n) > 0n);
    return isMissed ? [observe({ code: "missing-partition-metadata", topicId }, "error", place)] : [];
  }
  const stored = parsePartitionMetadata(bytes);
  if ("reason" in stored) return [observe({ code: "bad-partition-metadata", ...stored, topicId }, "error", place)];
  if (topicId === null || stored.topicId.startsWith(topicId)) return [];
  // On a running broker, the topic may have been recreated since its metadata was read.
  return [
    observe(
      { code: "wrong-topic-id", storedId: stored.topicId, topicId },
      side.cleanShutdown ? "error" : "warning",
      place,
    ),
  ];
}

export function observeSmallFiles(
  segments: readonly ScannedSegment[],
  partition: PartitionFacts,
  side: SideFiles,
): Observation[] {
  const found = observeTopicId(segments, partition, side);
  for (const [file, bytes] of side.contents) {
    const isSnapshot = file.endsWith(".snapshot");
    const parsed = isSnapshot ? parseProducerSnapshot(bytes) : file === QUORUM_FILE ? parseQuorumState(bytes) : null;
    if (parsed === null || !("reason" in parsed)) continue;
    const code = isSnapshot ? "bad-producer-snapshot" : "bad-quorum-state";
    found.push(observe({ code, reason: parsed.reason }, isSnapshot ? "warning" : "error", { file }));
  }
  const files = [...side.names].filter(isLeftover).sort();
  if (files.length > 0) found.push(observe({ code: "leftover-files", files }, "info"));
  if (partition.name?.state) found.push(observe({ code: "set-aside-directory", state: partition.name.state }, "info"));
  return found;
}

export function observeSwap(file: string, { damage: [first] }: SegmentScan): Observation[] {
  if (first === undefined) return [];
  const reason = `it is damaged at position ${first.position} (${first.shape.code})`;
  return [observe({ code: "damaged-swap", reason }, "error", { file })];
}
