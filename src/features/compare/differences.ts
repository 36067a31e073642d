// How two replicas differ.

import { higher, lower } from "../../base/longs.js";
import { baseOffsetInName } from "../../format/files/names.js";
import type { ReadControls } from "../../storage/options.js";
import type { AbsentRecords } from "./absent-records.js";
import { type Replica, touches } from "./replica.js";
import { type PairWalk, walkPair } from "./replica-pair.js";
import type { Difference, PartitionComparison } from "./result.js";

export type Pair = PartitionComparison["pairs"][number];

function absencesOf(own: Replica, other: Replica, absent: AbsentRecords, hasDiverged: boolean): Difference[] {
  if (absent.count === 0) return [];
  const replica = own.path;
  const isOfCompactedTopic = own.isOfCompactedTopic || other.isOfCompactedTopic;
  const missing = absent.missing();
  // What replaced a record may be a tombstone that has since expired here, in offsets that the other does not show.
  const isAllSeen = !hasDiverged && other.end >= own.end && other.lost.length === 0;
  if (missing.length > 0 && (isAllSeen || !isOfCompactedTopic))
    return missing.map((offsets) => ({ replica, kind: "missing", offsets }));
  const isExplained = isOfCompactedTopic && missing.length === 0 && !absent.isOverLimit;
  return [{ replica, kind: isExplained ? "compaction" : "unexplained", records: absent.count }];
}

/** The offsets that only the other replica has, before this one's start and after its end. */
function endsOf(own: Replica, other: Replica, hasDiverged: boolean): Difference[] {
  if (other.last === null) return [];
  const replica = own.path;
  const before = { first: other.start, last: lower(own.start - 1n, other.last) };
  const after = { first: higher(own.end, other.start), last: other.last };
  const found: Difference[] = before.first <= before.last ? [{ replica, kind: "retention", offsets: before }] : [];
  if (!hasDiverged && after.first <= after.last && !touches(own.lost, after))
    found.push({ replica, kind: "lag", offsets: after });
  return found;
}

/** Where a replica has rolled segments, among the offsets that both hold. */
function rollsOf(own: Replica, other: Replica): string {
  const bases = own.segments.slice(1).map(({ file }) => baseOffsetInName(file ?? "") ?? 0n);
  return bases.filter((base) => base > (other.first ?? 0n) && base <= lower(other.last ?? 0n, own.last ?? 0n)).join();
}

export async function comparePair(
  a: Replica,
  b: Replica,
  controls: ReadControls,
): Promise<{ pair: Pair; faults: PairWalk["faults"] }> {
  const replicas: Pair["replicas"] = [a.path, b.path];
  if (a.topicId !== null && b.topicId !== null && a.topicId !== b.topicId) {
    const divergence: Pair["divergence"] = { offset: 0n, leaderEpochs: [-1, -1], topicIds: [a.topicId, b.topicId] };
    return { pair: { replicas, divergence, differences: [] }, faults: [] };
  }
  const { divergence, hasSharedRecord, absent, faults } = await walkPair(a, b, controls);
  const hasDiverged = divergence !== null;
  const differencesOf = (own: Replica, other: Replica, lacked: AbsentRecords): Difference[] => [
    ...(faults.length === 0 ? absencesOf(own, other, lacked, hasDiverged) : []),
    ...endsOf(own, other, hasDiverged),
  ];
  const differences = [...differencesOf(a, b, absent[0]), ...differencesOf(b, a, absent[1])];
  if (!hasDiverged && rollsOf(a, b) !== rollsOf(b, a)) differences.push({ replica: a.path, kind: "segments" });
  const areBothEmpty = a.last === null && b.last === null && a.end === b.end;
  if (!hasDiverged && !hasSharedRecord && !areBothEmpty && faults.length === 0)
    differences.push({ replica: a.path, kind: "disjoint" });
  return { pair: { replicas, divergence, differences }, faults };
}
