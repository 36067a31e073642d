// Finds the committed offsets that their logs do not hold.

import { higher, leastOf, MAX_INT64 } from "../../base/longs.js";
import { mapConcurrently } from "../../base/tasks.js";
import { type Observation, observe } from "../../findings/observation.js";
import { baseOffsetInName } from "../../format/files/names.js";
import { NO_BOUNDS, recordsIn } from "../../log/bounds.js";
import { checkpointsOf } from "../../log/log-directory.js";
import type { Partition } from "../../log/partition.js";
import { intactBatches, readPartition } from "../../log/record-stream.js";
import { type ClusterImage, completeReplicas } from "../../state/metadata/image.js";
import type { ReadControls } from "../../storage/options.js";
import type { LogEnds } from "./log-ends.js";
import type { GroupOffset, GroupReport } from "./result.js";

/** 0 where that is not known. A tiered log starts below its first local segment, and its checkpoint says where. */
async function startOf(replica: Partition, isTiered: boolean | undefined): Promise<bigint> {
  const { logStartOffset } = await checkpointsOf(replica);
  const first = replica.mayLackFiles || isTiered ? null : baseOffsetInName(replica.segmentNames[0] ?? "");
  // A checkpoint can also be stale, which only the metadata log can tell from that.
  return isTiered === false ? higher(logStartOffset ?? 0n, first ?? 0n) : (logStartOffset ?? first ?? 0n);
}

/** A replica that is out of sync ends early by design. */
function showsEnd(
  { topic, partition }: GroupOffset,
  replicas: readonly Partition[],
  image: ClusterImage | null,
): boolean {
  const state = image?.topics.get(topic)?.states.get(partition);
  const complete = state === undefined ? [] : completeReplicas(state);
  return (
    complete.length === 0 || replicas.some(({ logDirectory }) => complete.includes(logDirectory?.node?.nodeId ?? -1))
  );
}

/** The group cannot have read a record that is newer than its commit, so it goes back to the first of those. */
async function firstUnread(
  { commitTimestamp: since }: GroupOffset,
  replicas: readonly Partition[],
  controls: ReadControls,
): Promise<bigint[]> {
  const bounds = { ...NO_BOUNDS, since };
  const found = await mapConcurrently(replicas, 1, async (replica) => {
    for await (const batch of intactBatches(
      readPartition(replica, { signal: controls.signal, maxBatchBytes: controls.maxBatchBytes, bounds }),
    )) {
      const [record] = batch.control ? [] : recordsIn(batch, bounds);
      if (record !== undefined) return [record.offset];
    }
    return [];
  });
  return found.flat();
}

export async function observeRanges(
  groups: readonly GroupReport[],
  logEnds: LogEnds,
  image: ClusterImage | null,
  controls: ReadControls,
): Promise<Observation[]> {
  const found: Observation[] = [];
  for (const { id: group, offsets } of groups)
    for (const entry of offsets) {
      const { topic, partition, offset, logEndOffset } = entry;
      const replicas = logEnds.replicasOf(entry);
      if (offset < 0n || replicas.length === 0) continue;
      const start = leastOf(
        await Promise.all(replicas.map((replica) => startOf(replica, image?.isTiered(topic)))),
        MAX_INT64,
      );
      const known = { code: "offset-out-of-range", group, topic, partition, offset } as const;
      if (offset < start) found.push(observe({ ...known, side: "below", bound: start, resetOffset: start }, "warning"));
      else if (logEndOffset !== null && offset > logEndOffset && showsEnd(entry, replicas, image)) {
        const resetOffset = higher(leastOf(await firstUnread(entry, replicas, controls), logEndOffset), start);
        found.push(observe({ ...known, side: "past", bound: logEndOffset, resetOffset }, "warning"));
      }
    }
  return found;
}
