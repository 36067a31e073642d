// Each partition's replicas and ISR. Followers copy a leader from that ISR, so this choice decides which records remain.

import { groupBy } from "../../base/collections.js";
import { greatestOf } from "../../base/longs.js";
import type { PartitionState } from "../../state/metadata/image.js";
import {
  betterBrokers,
  byHealth,
  byProgress,
  byStart,
  headBefore,
  isIntact,
  maybeDeleted,
  type Replica,
  tailBeyond,
} from "../survivors/replicas.js";
import type { SurvivingTopic } from "../survivors/topics.js";
import type { About } from "../survivors/wording.js";
import type { RebuildNode } from "./nodes.js";
import type { PartitionPlan } from "./result.js";
import type { Notes } from "./wording.js";

export interface Placed {
  plan: PartitionPlan;
  /** The directories that are to be served. */
  used: Replica[];
}

export interface Placing {
  nodes: readonly RebuildNode[];
  acceptLoss: boolean;
  /** The highest offset that a group has committed. */
  readUpTo(topic: SurvivingTopic, partition: number): bigint;
  notes: Notes;
}

type Seats = Pick<PartitionPlan, "state" | "replicas" | "isr">;

const byWorth = (a: Replica, b: Replica): number => byHealth(a, b) || byProgress(a, b) || byStart(a, b);
const brokerOf = ({ nodeId }: Replica): number => nodeId as number;

/** One directory for each broker. A move between brokers leaves a stray one behind, which is used only if it has most. */
function holdersOf(
  about: About,
  all: readonly Replica[],
  recorded: PartitionState | undefined,
  notes: Notes,
): Replica[] {
  const isLeftover = (replica: Replica): boolean =>
    replica.isStray &&
    recorded?.replicas.includes(brokerOf(replica)) === false &&
    all.some((other) => recorded.replicas.includes(brokerOf(other)) && byProgress(other, replica) <= 0);
  const byBroker = groupBy(
    all.filter((replica) => !isLeftover(replica)),
    brokerOf,
  );
  return Array.from(byBroker.values(), (rivals) => {
    const filled = rivals.filter(({ sizeBytes }) => sizeBytes > 0);
    if (filled.length > 1)
      notes.obstacle("two-directories", { ...about, paths: filled.map(({ found }) => found.path) });
    return (filled[0] ??
      rivals.toSorted((a, b) => byProgress(a, b) || Number(a.isStray) - Number(b.isStray))[0]) as Replica;
  });
}

/** The recorded replicas whose disks are not here, and which may be whole elsewhere. */
function absentOf(
  { replicas, directories }: PartitionState,
  holders: readonly Replica[],
  nodes: readonly RebuildNode[],
): number[] {
  return replicas.filter((id, at) => {
    if (holders.some(({ nodeId }) => nodeId === id)) return false;
    const node = nodes.find((found) => found.id === id);
    const directoryId = directories[at] ?? "";
    const isOnOtherDisk =
      /^(?!A{20})./.test(directoryId) && !node?.directories.some((given) => given.id === directoryId);
    return !node?.isBroker || isOnOtherDisk;
  });
}

function weighFollowers(about: About, leader: Replica, holders: readonly Replica[], notes: Notes): void {
  if (!isIntact(leader)) notes.loss("damaged-leader", { ...about, path: leader.found.path });
  const revived = maybeDeleted(leader);
  if (revived !== null) notes.caution("maybe-deleted", { ...about, path: leader.found.path, offsets: revived });
  if (isIntact(leader) && !leader.isCompacted)
    for (const offsets of leader.gaps) notes.caution("gap", { ...about, offsets });
  for (const holder of holders) {
    const [tail, path] = [tailBeyond(leader, holder), holder.found.path];
    if (tail?.isUncommitted) notes.caution("uncommitted-tail", { ...about, path, offsets: tail.offsets });
    else if (tail !== null)
      notes.loss("leader-lacks-offsets", {
        ...about,
        path,
        leader: leader.found.path,
        offsets: tail.offsets,
        isDamaged: !isIntact(holder),
      });
    if (holder !== leader && !isIntact(holder)) notes.caution("damaged-follower", { ...about, path });
    const head = headBefore(leader, holder);
    if (head !== null)
      notes[head.isDeleted ? "caution" : "loss"]("leader-starts-later", {
        ...about,
        path,
        leader: leader.found.path,
        ...head,
      });
  }
}

/** @param order The recorded replicas that keep their seats, the preferred leader first. */
function seatHolders(about: About, holders: readonly Replica[], order: readonly number[], notes: Notes): Seats {
  const [best] = holders.toSorted(byWorth) as [Replica];
  const equals = holders.filter((holder) => holder === best || (isIntact(holder) && byWorth(best, holder) === 0));
  const isr = equals.map(brokerOf).sort((a, b) => a - b);
  weighFollowers(about, best, holders, notes);
  // Without a recorded order, the partitions take turns, which spreads the preferred leaders.
  const preferred = isr[about.partition % isr.length] as number;
  return { state: "online", isr, replicas: [...new Set([...order, preferred, ...holders.map(brokerOf)])] };
}

function seatEmpty(about: About, order: readonly number[], factor: number, { nodes, notes }: Placing): Seats {
  const brokers = nodes.filter(({ isBroker }) => isBroker).map(({ id }) => id);
  const turn = brokers.map((_, at) => brokers[(about.partition + at) % brokers.length] as number);
  const replicas = order.length > 0 ? [...order] : turn.slice(0, factor);
  notes.loss("no-replica", about);
  return { state: "empty", isr: replicas, replicas };
}

/**
 * A broker that was not given loses its seat wherever a replica here leads. It then sets its own copy aside, where as a
 * follower it would cut that copy to the leader's length.
 */
function seat(
  about: About,
  holders: readonly Replica[],
  recorded: PartitionState | undefined,
  factor: number,
  placing: Placing,
): Seats {
  const { nodes, acceptLoss, notes } = placing;
  const absent = recorded === undefined ? [] : absentOf(recorded, holders, nodes);
  const order = recorded?.replicas.filter((id) => !absent.includes(id)) ?? [];
  const complete = betterBrokers(holders, recorded);
  const [longest] = holders.toSorted(byProgress);

  const awaited = complete.filter((id) => absent.includes(id));
  const mustWait = longest === undefined ? absent.length > 0 : awaited.length > 0;
  if (mustWait && (!acceptLoss || !nodes.some(({ isBroker }) => isBroker))) {
    const replicas = [...new Set([...(recorded?.replicas ?? []), ...holders.map(brokerOf)])];
    return { state: "waiting", isr: awaited, replicas };
  }
  if (longest === undefined) return seatEmpty(about, order, recorded?.replicas.length ?? factor, placing);
  if (complete.length > 0) notes.loss("out-of-sync", { ...about, brokers: [...complete], logEndOffset: longest.end });
  return seatHolders(about, holders, order, notes);
}

export function placePartitions(topic: SurvivingTopic, count: number, leaderEpoch: number, placing: Placing): Placed[] {
  const byPartition = groupBy(
    topic.replicas.filter(({ nodeId }) => nodeId !== null),
    ({ partition }) => partition.name.partition,
  );
  const factor = [...byPartition.values()].reduce(
    (most, replicas) => Math.max(most, new Set(replicas.map(brokerOf)).size),
    1,
  );
  return Array.from({ length: count }, (_, partition) => {
    const [about, recorded] = [{ topic: topic.name, partition }, topic.recorded?.states.get(partition)];
    const used = holdersOf(about, byPartition.get(partition) ?? [], recorded, placing.notes);
    const directories = used.map((replica) => ({
      brokerId: brokerOf(replica),
      path: replica.found.path,
      verdict: replica.verdict,
      leaderEpoch: replica.epoch,
      logEndOffset: replica.end,
    }));
    const seats = seat(about, used, recorded, factor, placing);
    const [end, read] = [
      greatestOf(
        used.map((replica) => replica.end),
        0n,
      ),
      placing.readUpTo(topic, partition),
    ];
    if (seats.state === "online" && read > end)
      placing.notes.loss("groups-past-end", { ...about, offsets: { first: end, last: read - 1n } });
    // An awaited broker that returns on an empty disk is elected all the same, and its followers then cut their logs.
    return { used: seats.state === "waiting" ? [] : used, plan: { partition, ...seats, leaderEpoch, directories } };
  });
}
