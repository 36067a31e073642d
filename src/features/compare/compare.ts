// Checks each replica, and then walks each pair of them side by side.

import { mapConcurrently } from "../../base/tasks.js";
import { findingOf } from "../../findings/finding.js";
import { isDamage, isUnread } from "../../findings/verdict.js";
import { METADATA_TOPIC } from "../../format/files/names.js";
import { type Logs, nothingToRead } from "../../log/open-logs.js";
import type { ReadControls } from "../../storage/options.js";
import { type CheckLogsOptions, checkLogs } from "../check/check-logs.js";
import { observationsByPath } from "../check/result.js";
import { comparePair, type Pair } from "./differences.js";
import { groupReplicas, unpairedPaths } from "./pairing.js";
import { holds, isOfCompactedTopic, type Replica, replicaOf, touches, widest } from "./replica.js";
import type { PairWalk } from "./replica-pair.js";
import {
  COMPARISON_VERDICTS,
  type Comparison,
  type ComparisonVerdict,
  type Difference,
  type PartitionComparison,
} from "./result.js";

const VERDICTS: Readonly<Record<Difference["kind"], ComparisonVerdict>> = {
  missing: "damaged",
  unexplained: "incomplete",
  // A third replica can link the two, so `isAlone` decides.
  disjoint: "lagging",
  lag: "lagging",
  retention: "trimmed",
  compaction: "compacted",
  segments: "agree",
};

const worstOf = (verdicts: readonly ComparisonVerdict[]): ComparisonVerdict =>
  COMPARISON_VERDICTS.find((verdict) => verdicts.includes(verdict)) ?? "agree";

const pairsOf = ({ path }: Replica, pairs: readonly Pair[]): Pair[] =>
  pairs.filter(({ replicas }) => replicas.includes(path));

/** Each loss of one replica, with the others that hold those offsets. */
function damageOf(own: Replica, replicas: readonly Replica[], pairs: readonly Pair[]): PartitionComparison["damage"] {
  const others = replicas
    .filter((other) => other !== own)
    .map((other) => ({ other, divergence: pairsOf(other, pairsOf(own, pairs))[0]?.divergence ?? null }));
  return own.observations.flatMap(({ fact: { code }, lostOffsets }) => {
    if (lostOffsets === null) return [];
    const lost = widest(lostOffsets);
    // If two replicas diverge by the first offset after the loss, the lost range may well differ too.
    const holders = others
      .filter(
        ({ other, divergence }) =>
          holds(other, lostOffsets) && (divergence === null || divergence.offset > lost.last + 1n),
      )
      .map(({ other }) => other);
    return {
      replica: own.path,
      code,
      lostOffsets,
      intactOn: holders.filter(({ sparse }) => !touches(sparse, lost)).map(({ path }) => path),
      possiblyOn: holders.filter(({ sparse }) => touches(sparse, lost)).map(({ path }) => path),
    };
  });
}

function verdictOf(
  replicas: readonly Replica[],
  pairs: readonly Pair[],
  faults: PairWalk["faults"],
): ComparisonVerdict {
  if (pairs.some(({ divergence }) => divergence !== null)) return "diverged";
  const isAlone = (replica: Replica): boolean =>
    pairsOf(replica, pairs).every(({ differences }) => differences.some(({ kind }) => kind === "disjoint"));
  return worstOf([
    ...replicas.map(({ verdict }) => (verdict === "healthy" ? "agree" : verdict)),
    ...faults.map(({ observation }) => (isDamage(observation) ? "damaged" : "incomplete")),
    ...pairs.flatMap(({ differences }) => differences.map(({ kind }) => VERDICTS[kind])),
    replicas.some(isAlone) ? "incomplete" : "agree",
  ]);
}

async function comparePartition(
  replicas: readonly Replica[],
  controls: ReadControls,
): Promise<{ comparison: PartitionComparison; faults: PairWalk["faults"] }> {
  const both = replicas.flatMap((a, at) => replicas.slice(at + 1).map((b) => [a, b] as const));
  const compared = await mapConcurrently(both, 1, ([a, b]) => comparePair(a, b, controls));
  const [pairs, faults] = [compared.map(({ pair }) => pair), compared.flatMap((one) => one.faults)];
  const { topic = null, partition = null } = replicas.find((one) => one.partition.name)?.partition.name ?? {};
  const comparison = {
    topic,
    partition,
    verdict: verdictOf(replicas, pairs, faults),
    replicas: replicas.map(({ path, first, last }) => ({ path, firstOffset: first, lastOffset: last })),
    pairs,
    damage: replicas.flatMap((replica) => damageOf(replica, replicas, pairs)),
  };
  return { comparison, faults };
}

function verdictOfUnpaired({ verdict, partition }: Replica): ComparisonVerdict {
  if (verdict !== "healthy") return verdict;
  // A node may keep its metadata log in a directory of its own, and no client is served from it.
  return partition.name?.topic === METADATA_TOPIC ? "agree" : "unpaired";
}

export async function compareLogs(logs: Logs, options: CheckLogsOptions = {}): Promise<Comparison> {
  const checked = await checkLogs(logs, { ...options, digest: true, keepsFacts: isOfCompactedTopic });
  const groups = await mapConcurrently(groupReplicas(logs, checked.partitions), 1, (group) =>
    mapConcurrently(group, 1, replicaOf),
  );
  const paired = groups.filter((group) => group.length > 1);
  if (paired.length === 0)
    throw nothingToRead(
      logs,
      "No partition is in two of these paths, so nothing was compared. Replicas must have the same directory name.",
    );
  const compared = await mapConcurrently(paired, 1, (replicas) => comparePartition(replicas, options));
  const partitions = compared.map(({ comparison }) => comparison);
  const unpaired = groups.filter((group) => group.length === 1).flat();

  const faults = [
    ...observationsByPath(checked).filter(({ observation }) => isUnread(observation)),
    ...compared.flatMap((one) => one.faults),
  ];
  const unchecked = [
    ...faults.map(({ path, observation }) => ({ path, message: findingOf(observation).message })),
    ...unpairedPaths(logs, paired.flat()).map((path) => ({
      path,
      message: "Nothing in it has a replica in another path, so it was not compared.",
    })),
    ...unpaired
      .filter(({ verdict }) => verdict === "damaged")
      .map(({ path }) => ({
        path,
        message: "It has no second replica here, and is damaged: run segscan check on it.",
      })),
  ];
  return {
    schemaVersion: 1,
    verdict: worstOf([
      ...partitions.map(({ verdict }) => verdict),
      ...unpaired.map(verdictOfUnpaired),
      unchecked.length > 0 ? "incomplete" : "agree",
    ]),
    partitions,
    unpaired: unpaired.map(({ path }) => path),
    // Both readings of a replica can meet the same fault.
    unchecked: [...new Map(unchecked.map((entry) => [`${entry.path}\0${entry.message}`, entry])).values()],
  };
}
