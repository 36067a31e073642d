// Finds the groups that are stuck at damage, or have yet to reach it.

import { groupBy } from "../../base/collections.js";
import type { Observation } from "../../findings/observation.js";
import { isDamagedSpan, isUnread } from "../../findings/verdict.js";
import { type PartitionName, partitionKey } from "../../format/files/names.js";
import { type CheckLogsOptions, checkPartitions } from "../check/check-logs.js";
import type { CheckedPartition } from "../check/result.js";
import type { LogEnds } from "./log-ends.js";
import type { Encounter, GroupOffset, GroupReport } from "./result.js";

/** The offsets at which a consumer of one replica is stuck: from the damage up to where a broker can serve again. */
function obstaclesIn({ observations }: CheckedPartition): { from: bigint; to: bigint | null }[] {
  return observations.filter(isDamagedSpan).flatMap(({ lostOffsets, resumeOffset, seekOffset }) => {
    const from = lostOffsets?.first ?? resumeOffset;
    return from === null ? [] : { from, to: seekOffset };
  });
}

function encounterOf(
  group: string,
  { topic, partition, offset }: GroupOffset,
  replicas: readonly CheckedPartition[],
): Encounter[] {
  const obstacles = replicas.flatMap(obstaclesIn).sort((a, b) => Number(a.from - b.from));
  const ahead = obstacles.filter(({ to }) => to === null || to > offset);
  const [first] = ahead;
  if (first === undefined) return [];
  // One skip can land on further damage.
  let seekOffset: bigint | null = first.to;
  for (const next of ahead)
    if (seekOffset !== null && next.from <= seekOffset && (next.to === null || next.to > seekOffset))
      seekOffset = next.to;
  const outcome = offset < first.from ? "before" : seekOffset === null ? "no-way-past" : "moved";
  const intactReplica = replicas.find(({ verdict }) => verdict === "healthy")?.partition.path ?? null;
  return [{ group, topic, partition, offset, outcome, damagedFrom: first.from, seekOffset, intactReplica }];
}

/** Checks, deeply, every partition in the logs for which a group has an offset. */
export async function encountersOf(
  groups: readonly GroupReport[],
  logEnds: LogEnds,
  options: CheckLogsOptions,
): Promise<{ encounters: Encounter[]; unchecked: Observation[] }> {
  const consumed = new Set(groups.flatMap(({ offsets }) => offsets.flatMap((entry) => logEnds.replicasOf(entry))));
  const checked = await checkPartitions([...consumed], { ...options, deep: true });
  const replicas = groupBy(checked, ({ partition }) => partitionKey(partition.name as PartitionName));
  const encounters = groups.flatMap(({ id, offsets }) =>
    offsets.flatMap((entry) => encounterOf(id, entry, replicas.get(partitionKey(entry)) ?? [])),
  );
  const unchecked = checked.flatMap(({ partition: { storage, path }, observations }) =>
    observations
      .filter(isUnread)
      .map((observation) => ({ ...observation, file: storage.join(path, observation.file ?? "") })),
  );
  return { encounters, unchecked };
}
