// Finds the replicas that a repair may take batches from, and reads them.

import { MAX_INT64 } from "../../base/longs.js";
import type { Offsets } from "../../base/ranges.js";
import { appendOffsets, touches } from "../../base/ranges.js";
import { mapConcurrently } from "../../base/tasks.js";
import { isNotable } from "../../findings/verdict.js";
import { METADATA_FILE } from "../../format/files/names.js";
import { topicIdIn } from "../../format/files/text-files.js";
import { NO_BOUNDS } from "../../log/bounds.js";
import { checkpointsOf } from "../../log/log-directory.js";
import { openLogs, requirePartitions } from "../../log/open-logs.js";
import type { Partition } from "../../log/partition.js";
import { readLog } from "../../log/record-stream.js";
import { logOfPartition } from "../../log/seek.js";
import type { SegmentScan, Unconfirmed } from "../../scan/summary.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { readFile } from "../../storage/read-file.js";
import type { Storage } from "../../storage/storage.js";
import type { OffsetWindow, Replica } from "./replica-pass.js";
import type { Caution, ReplicaRefusal } from "./steps.js";
import { offsetsOf } from "./working-log.js";

const isSamePartition = ({ name: a }: Partition, { name: b }: Partition): boolean =>
  a?.topic === b?.topic && a?.partition === b?.partition;

async function topicIdOf({ storage, path, file }: Partition): Promise<string | null> {
  return file === null
    ? topicIdIn(await readFile(storage, storage.join(path, METADATA_FILE)).catch(nullIfUnreadable))
    : null;
}

async function* readWindows(partition: Partition, windows: readonly OffsetWindow[]): ReturnType<Replica["read"]> {
  const log = await logOfPartition(partition, { ...NO_BOUNDS, fromOffset: windows[0]?.from ?? null });
  const wanted: Offsets[] = [];
  for (const { from, to } of windows) appendOffsets(wanted, from, (to ?? MAX_INT64) - 1n);
  const segments = log.segments.filter(({ baseOffset, endOffset }) =>
    touches(wanted, { first: baseOffset ?? 0n, last: (endOffset ?? MAX_INT64) - 1n }),
  );
  const unconfirmed: Unconfirmed[][] = [];
  const onScanned = (scan: SegmentScan): void => void unconfirmed.push(scan.unconfirmed);
  yield { unreadable: { from: 0n, to: segments[0]?.baseOffset ?? null } };
  for await (const item of readLog({ ...log, segments }, { deep: true, onScanned })) {
    const { file, baseOffset, endOffset } = item.segment;
    if ("batches" in item) {
      const path = partition.file === null ? partition.storage.join(partition.path, file ?? "") : partition.path;
      yield { path, batches: item.batches };
    } else if (isNotable(item.observation)) {
      const { first = null, last = null } = item.observation.lostOffsets ?? {};
      yield { unreadable: { from: first ?? baseOffset ?? 0n, to: last === null ? endOffset : last + 1n } };
    }
  }
  for (const found of unconfirmed.flat()) if (found.mayBeForeign) yield { unconfirmed: offsetsOf(found) };
}

async function openReplica(partition: Partition, hasSameTopicId: boolean): Promise<Replica> {
  const { highWatermark, cleanerOffset, isWholeCopy } = await checkpointsOf(partition);
  const cleanedUpTo = cleanerOffset ?? (isWholeCopy || highWatermark !== null ? 0n : null);
  return {
    path: partition.path,
    hasSameTopicId,
    highWatermark,
    cleanedUpTo,
    read: (windows) => readWindows(partition, windows),
  };
}

/** @param all Every partition of the repair, since a replica that was given may be meant for another partition. */
export async function replicasFor(
  own: Partition,
  candidates: readonly Partition[] | undefined,
  all: readonly Partition[],
): Promise<{ replicas: Replica[]; cautions: Caution[] }> {
  const [replicas, cautions] = [[] as Replica[], [] as Caution[]];
  if (candidates === undefined) return { replicas, cautions };
  const identityOf = async ({ storage, path }: Partition): Promise<string> => (await storage.status(path)).identity;
  const ownId = await topicIdOf(own);
  for (const candidate of candidates) {
    const { path, name, isGiven } = candidate;
    if (name?.state && !isGiven) continue;
    // A copy may have been renamed, in which case its batches must prove that it is a replica.
    const fits = isSamePartition(candidate, own) || (isGiven && (name === null || own.name === null));
    if (!fits && (!isGiven || all.some((other) => isSamePartition(candidate, other)))) continue;
    const topicId = await topicIdOf(candidate);
    let reason: ReplicaRefusal | null = null;
    if (!fits) reason = "other-partition";
    else if ((await identityOf(candidate)) === (await identityOf(own))) reason = "same-directory";
    else if (ownId !== null && topicId !== null && ownId !== topicId) reason = "other-topic-id";
    if (reason !== null) cautions.push({ code: "replica-refused", replica: path, reason, offset: null });
    else
      replicas.push(
        await openReplica(candidate, topicId !== null && topicId === ownId && isSamePartition(candidate, own)),
      );
  }
  if (replicas.length + cautions.length === 0) cautions.push({ code: "no-replica" });
  return { replicas, cautions };
}

/** Throws if any path holds nothing to read, since the user is relying on each of them. */
export async function openReplicas(storage: Storage, paths: readonly string[] = []): Promise<Partition[] | undefined> {
  const opened = await mapConcurrently(paths, 1, (path) => openLogs(storage, [path]));
  for (const logs of opened) requirePartitions(logs);
  return paths.length === 0 ? undefined : opened.flatMap(({ partitions }) => partitions);
}
