// The copies of the metadata log that survive, and the newest sound state among them.

import { ascending } from "../../base/collections.js";
import { mapConcurrently } from "../../base/tasks.js";
import { INTERNAL_TOPICS, METADATA_TOPIC } from "../../format/files/names.js";
import { isServed, type Partition } from "../../log/partition.js";
import { type ClusterImage, METADATA_VERSION } from "../../state/metadata/image.js";
import { readMetadataLog } from "../../state/metadata/read-log.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { ReadControls } from "../../storage/options.js";
import type { Replica } from "./replicas.js";

export interface MetadataCopy {
  path: string;
  /** `whole` and `cut` are sound: `cut` up to its first damage. An `empty` one was formatted and never used. */
  state: "whole" | "cut" | "empty" | "unusable";
  /** The leader epoch, end and time of its sound part. */
  epoch: number;
  endOffset: bigint;
  timestamp: bigint | null;
}

export interface ReadCopy extends MetadataCopy {
  /** Of its sound part. Of an unusable copy, whatever could be replayed. */
  image: ClusterImage | null;
  /** The highest that any of its files has, sound or not. */
  highestEpoch: number;
  highestOffset: bigint;
}

export const isMetadataLog = (partition: Partition): boolean =>
  isServed(partition) && partition.name?.topic === METADATA_TOPIC;

async function readCopy(partition: Partition, { signal, maxBatchBytes }: ReadControls): Promise<ReadCopy> {
  const all = await readMetadataLog(partition, { signal, maxBatchBytes }).catch(nullIfUnreadable);
  const { epoch = 0, endOffset = 0n } = all?.sound ?? {};
  const copy = {
    path: partition.path,
    epoch,
    endOffset,
    highestEpoch: Math.max(epoch, all?.image.quorum.epoch ?? 0),
    highestOffset: all?.log.logEndOffset ?? 0n,
  };
  if (!all?.sound) return { ...copy, state: "unusable", timestamp: null, image: all?.image ?? null };
  const isWhole = all.log.isStartCovered && all.log.isContinuous && all.failure === null;
  const { image, timestamp } = isWhole
    ? all
    : await readMetadataLog(partition, { signal, maxBatchBytes, asOf: { offset: endOffset - 1n } });
  const states = image.features.has(METADATA_VERSION) ? (["whole", "cut"] as const) : (["empty", "unusable"] as const);
  return { ...copy, state: states[isWhole ? 0 : 1], timestamp, image };
}

export function readCopies(partitions: readonly Partition[], controls: ReadControls): Promise<ReadCopy[]> {
  return mapConcurrently(partitions.filter(isMetadataLog), 1, (partition) => readCopy(partition, controls));
}

export type SoundCopy = ReadCopy & { image: ClusterImage };

/**
 * Raft's own order: by epoch, and then by length. A log that was formatted after the loss is another history, whose epochs
 * mean nothing beside the old one's. So only the history that knows most of the topics on the disks counts.
 */
export function newestCopy(copies: readonly ReadCopy[], replicas: readonly Replica[]): SoundCopy | null {
  const ids = new Set(
    replicas.flatMap(({ topicId, partition }) =>
      INTERNAL_TOPICS.includes(partition.name.topic) ? [] : (topicId ?? []),
    ),
  );
  const sound = copies.filter((copy): copy is SoundCopy => copy.state === "whole" || copy.state === "cut");
  const knownTo = ({ image }: SoundCopy): string[] =>
    [...ids].filter((id) => image.topicsById.has(id) || image.removedTopicIds.has(id));
  const isRelated = (a: SoundCopy, b: SoundCopy): boolean =>
    [...a.image.topicsById.keys()].some((id) => b.image.topicsById.has(id) || b.image.removedTopicIds.has(id));
  const [fullest] = sound.toSorted((a, b) => knownTo(b).length - knownTo(a).length);
  if (fullest === undefined) return null;
  const related = sound.filter((copy) => copy === fullest || knownTo(fullest).length === 0 || isRelated(fullest, copy));
  return related.sort((a, b) => b.epoch - a.epoch || ascending(b.endOffset, a.endOffset))[0] ?? null;
}

export const copyReport = ({ path, state, epoch, endOffset, timestamp }: ReadCopy): MetadataCopy => ({
  path,
  state,
  epoch,
  endOffset,
  timestamp,
});
