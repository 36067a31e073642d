// Reads a node's copy of the metadata log: its latest intact snapshot, and the records after that.

import { ascending } from "../base/collections.js";
import { higher } from "../base/longs.js";
import { controlTypeOf } from "../format/batch/control-records.js";
import { parseKraftSnapshotName } from "../format/files/names.js";
import { NO_BOUNDS } from "../log/bounds.js";
import { kraftSnapshotFile, listFiles, onlySegment, type Partition } from "../log/partition.js";
import { readPartition } from "../log/record-stream.js";
import { nullIfUnreadable } from "../storage/failures.js";
import type { ReadControls } from "../storage/options.js";
import { MetadataReplay, type TopicFacts } from "./metadata-replay.js";
import { replayLog } from "./replay-log.js";

export interface MetadataLog {
  path: string;
  logStartOffset: bigint;
  logEndOffset: bigint;
  /** The snapshot that the replay starts from. */
  snapshot: { file: string; endOffset: bigint } | null;
  /** Whether that snapshot, or the log itself, goes back to offset 0. */
  isStartCovered: boolean;
  /** Whether every offset from there to the end is in the log, intact, and decodes. */
  isContinuous: boolean;
  topics: TopicFacts[];
}

async function replaySnapshot<Replay extends MetadataReplay>(
  partition: Partition,
  names: ReadonlySet<string>,
  controls: ReadControls,
  newReplay: () => Replay,
): Promise<{ replay: Replay; snapshot: MetadataLog["snapshot"] }> {
  for (const file of [...names].sort().reverse()) {
    const endOffset = parseKraftSnapshotName(file)?.endOffset;
    if (endOffset === undefined) continue;
    const snapshot = onlySegment(
      { ...partition, name: null },
      kraftSnapshotFile(partition.storage, partition.path, file),
    );
    const replay = newReplay();
    let hasFooter = false;
    const skipped = await replayLog(readPartition(snapshot, controls), (batch) => {
      hasFooter = batch.control && batch.records().some((record) => controlTypeOf(record) === "snapshot-footer");
      replay.add(batch);
    });
    if (hasFooter && skipped.length === 0) return { replay, snapshot: { file, endOffset } };
  }
  return { replay: newReplay(), snapshot: null };
}

async function replayMetadataLog<Replay extends MetadataReplay>(
  partition: Partition,
  { signal, maxBatchBytes }: ReadControls,
  newReplay: () => Replay,
): Promise<{ log: MetadataLog; replay: Replay }> {
  const { names, segments } = await listFiles(partition);
  const logStartOffset = segments[0]?.baseOffset ?? 0n;
  const { replay, snapshot } = await replaySnapshot(partition, names, { signal, maxBatchBytes }, newReplay);
  const fromOffset = snapshot?.endOffset ?? 0n;
  let [next, hasGap] = [higher(fromOffset, logStartOffset), false];
  const items = readPartition(partition, { signal, maxBatchBytes, bounds: { ...NO_BOUNDS, fromOffset } });
  const skipped = await replayLog(items, (batch) => {
    hasGap ||= batch.baseOffset > next;
    next = batch.lastOffset + 1n;
    replay.add(batch);
  });
  const log = {
    path: partition.path,
    logStartOffset,
    logEndOffset: next,
    snapshot,
    isStartCovered: fromOffset >= logStartOffset,
    isContinuous: skipped.length === 0 && !hasGap && replay.undecodableOffset === null,
    topics: [...replay.topics.values()].sort((a, b) => ascending(a.name, b.name)),
  };
  return { log, replay };
}

export async function readMetadataLog(partition: Partition, controls: ReadControls): Promise<MetadataLog> {
  return (await replayMetadataLog(partition, controls, () => new MetadataReplay())).log;
}

/** Null if the log lacks a record, since then nothing that it says can be relied on. */
export async function replayIfComplete<Replay extends MetadataReplay>(
  partition: Partition,
  controls: ReadControls,
  newReplay: () => Replay,
): Promise<Replay | null> {
  const { log, replay } = await replayMetadataLog(partition, controls, newReplay);
  return log.isStartCovered && log.isContinuous ? replay : null;
}

/** By name. */
export type Topics = ReadonlyMap<string, TopicFacts>;

/** Looks up the topics of a partition's cluster, and reads each metadata log once. */
export class ClusterTopics {
  private readonly known = new Map<Partition, Promise<Topics | null>>();

  constructor(private readonly controls: ReadControls) {}

  /** Null unless its node's metadata log is present and complete. */
  async of({ logDirectory, file }: Partition): Promise<Topics | null> {
    const log = file === null ? logDirectory?.metadataLog : null;
    if (!log) return null;
    const topics = this.known.get(log) ?? this.read(log).catch(nullIfUnreadable);
    this.known.set(log, topics);
    return topics;
  }

  private async read(log: Partition): Promise<Topics | null> {
    return (await replayIfComplete(log, this.controls, () => new MetadataReplay()))?.topics ?? null;
  }
}
