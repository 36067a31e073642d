// Finds the groups that are stuck at damage, or have yet to reach it.

import type { Finding } from "../../findings/finding.js";
import { verdictFor } from "../../findings/observation.js";
import { checkTree, type TreeOptions } from "../check/check-logs.js";
import type { PartitionReport } from "../check/report.js";
import { isDamage } from "../check/summary-text.js";
import type { LogEnds } from "./log-ends.js";
import type { Encounter, GroupOffset, GroupReport } from "./result.js";

/** The offsets at which a consumer of one replica is stuck: from the damage up to where a broker can serve again. */
function obstaclesIn({ findings }: PartitionReport): { from: bigint; to: bigint | null }[] {
  return findings.filter(isDamage).flatMap(({ lostOffsets, resumeOffset, seekOffset, details }) => {
    const from = lostOffsets?.first ?? resumeOffset;
    return from === null || !("batches" in details) ? [] : { from, to: seekOffset };
  });
}

function encounterOf(
  group: string,
  { topic, partition, offset }: GroupOffset,
  replicas: readonly PartitionReport[],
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
  const intactReplica = replicas.find(({ verdict }) => verdict === "healthy")?.path ?? null;
  return [{ group, topic, partition, offset, outcome, damagedFrom: first.from, seekOffset, intactReplica }];
}

/** Checks, deeply, every partition at hand for which a group has an offset. */
export async function encountersOf(
  groups: readonly GroupReport[],
  atHand: LogEnds,
  options: TreeOptions,
): Promise<{ encounters: Encounter[]; unchecked: Finding[] }> {
  const paths = new Set(
    groups.flatMap(({ offsets }) => offsets.flatMap((entry) => atHand.replicasOf(entry).map(({ path }) => path))),
  );
  const { partitions = [] } =
    paths.size === 0 ? {} : await checkTree(atHand.context.tree, [...paths], { ...options, deep: true });
  const reports = new Map(partitions.map((report) => [report.path, report]));
  const encounters = groups.flatMap(({ id, offsets }) =>
    offsets.flatMap((entry) =>
      encounterOf(
        id,
        entry,
        atHand.replicasOf(entry).flatMap(({ path }) => reports.get(path) ?? []),
      ),
    ),
  );
  const unchecked = partitions.flatMap(({ path, findings }) =>
    findings
      .filter(({ code, severity }) => verdictFor(code, severity) === "incomplete")
      .map((finding) => ({ ...finding, file: atHand.context.tree.join(path, finding.file ?? "") })),
  );
  return { encounters, unchecked };
}
