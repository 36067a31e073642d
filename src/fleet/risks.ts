// What the replicas of one partition mean for each other.

import type { Digest } from "../check/digest.js";
import { type Divergence, divergenceOf } from "../check/divergence.js";
import type { OffsetRange } from "../check/observation.js";
import { higher, lower, type Offsets, within, without } from "../check/offset-sets.js";
import type { Assignment } from "../format/topic-description.js";
import { decodeDigest } from "../report/digest-text.js";
import { groupBy } from "../report/segment-map.js";
import type { StoredPartition } from "./stored-report.js";

export interface Replica extends StoredPartition {
  host: string | null;
}

export type Place = Pick<Replica, "host" | "brokerId" | "path">;

/** Offsets that one replica cannot read, and where else they are. */
export interface Loss extends Place {
  lostOffsets: OffsetRange;
  intactOn: (Place & { offsets: Offsets[] })[];
  /** Among the replicas that have a report. */
  onNoReplica: OffsetRange[];
}

/** Worst first. */
export const DANGERS = [
  "only-in-sync-replica",
  "no-intact-copy",
  "leader-damaged",
  "replicas-diverge",
  "in-sync-replica-damaged",
  "replica-damaged",
  "uncommitted-divergence",
] as const;
export type Danger = (typeof DANGERS)[number];

/** A partition that is damaged somewhere, or whose replicas differ. */
export interface Risk {
  topic: string;
  partition: number;
  danger: Danger;
  assignment: Assignment | null;
  /** Assigned brokers with no report on this partition, which may hold what the others lack. */
  unreportedBrokers: number[];
  damaged: Place[];
  losses: Loss[];
  /** The replicas on one side have the same digest. */
  divergences: (Divergence & { sides: [Place[], Place[]] })[];
}

interface Known {
  replica: Replica;
  digest: Digest;
}

const placeOf = ({ host, brokerId, path }: Replica): Place => ({ host, brokerId, path });
const offsetOf = (text: string | null): bigint | null => (text === null ? null : BigInt(text));

function lossesOf(replica: Replica, known: readonly Known[]): Loss[] {
  const own = known.find((other) => other.replica === replica)?.digest;
  const donors = known
    .filter((other) => other.replica !== replica)
    .map(({ replica: other, digest }) => {
      // From where two replicas part, the same offsets hold other records.
      const parting = own === undefined ? null : divergenceOf(own, digest);
      return {
        place: placeOf(other),
        held: parting === null ? digest.held : within(digest.held, { first: 0n, last: parting.first - 1n }),
      };
    });
  const all = donors.flatMap(({ held }) => held);
  return replica.findings.flatMap(({ lostOffsets: stored }): Loss[] => {
    if (stored === null) return [];
    const lostOffsets = { first: offsetOf(stored.first), last: offsetOf(stored.last) };
    // An end that this replica cannot bound is bounded by the others.
    const first =
      lostOffsets.first ??
      all.reduce((least, range) => lower(least, range.first), lostOffsets.last ?? all[0]?.first ?? 0n);
    const last = lostOffsets.last ?? all.reduce((most, range) => higher(most, range.last), first);
    const intactOn = donors
      .map(({ place, held }) => ({ ...place, offsets: within(held, { first, last }) }))
      .filter(({ offsets }) => offsets.length > 0);
    const onNoReplica =
      intactOn.length === 0
        ? [lostOffsets]
        : without(
            [{ first, last }],
            intactOn.flatMap(({ offsets }) => offsets),
          );
    return [{ ...placeOf(replica), lostOffsets, intactOn, onNoReplica }];
  });
}

function dangerOf({ assignment, damaged, losses, divergences }: Omit<Risk, "danger">): Danger {
  const isDamaged = (id: number | null): boolean => id !== null && damaged.some(({ brokerId }) => brokerId === id);
  const { leader = null, isr = [] } = assignment ?? {};
  const holds: Record<Danger, boolean> = {
    "only-in-sync-replica": isr.length === 1 && isr.every(isDamaged),
    "no-intact-copy": losses.some(({ onNoReplica }) => onNoReplica.length > 0),
    "leader-damaged": isDamaged(leader),
    "replicas-diverge": divergences.some(({ isUncommitted }) => !isUncommitted),
    "in-sync-replica-damaged": isr.some(isDamaged),
    "replica-damaged": damaged.length > 0,
    "uncommitted-divergence": true,
  };
  return DANGERS.find((danger) => holds[danger]) as Danger;
}

/** Null where nothing is wrong. */
export function riskOf(replicas: readonly Replica[], assignment: Assignment | null): Risk | null {
  const [{ topic, partition, digest: firstDigest }] = replicas as [Replica];
  if (replicas.every(({ verdict, digest }) => verdict !== "damaged" && digest === firstDigest)) return null;
  const known = replicas.flatMap((replica) => {
    const digest = decodeDigest(replica.digest ?? "");
    return digest === null ? [] : [{ replica, digest }];
  });
  const sides = Array.from(groupBy(known, ({ replica }) => replica.digest).values(), (same) => ({
    digest: (same[0] as Known).digest,
    places: same.map(({ replica }) => placeOf(replica)),
  }));
  const divergences = sides.flatMap((ours, at) =>
    sides.slice(at + 1).flatMap((theirs): Risk["divergences"] => {
      const divergence = divergenceOf(ours.digest, theirs.digest);
      return divergence === null ? [] : [{ ...divergence, sides: [ours.places, theirs.places] }];
    }),
  );
  const damaged = replicas.filter(({ verdict }) => verdict === "damaged");
  if (damaged.length === 0 && divergences.length === 0) return null;
  const facts = {
    topic: topic ?? "",
    partition: partition ?? 0,
    assignment,
    unreportedBrokers: assignment?.replicas.filter((id) => !replicas.some(({ brokerId }) => brokerId === id)) ?? [],
    damaged: damaged.map(placeOf),
    losses: damaged.flatMap((replica) => lossesOf(replica, known)),
    divergences,
  };
  return { danger: dangerOf(facts), ...facts };
}
