// Rates the risk to a partition, given all its replicas.

import { groupBy } from "../../base/collections.js";
import type { Assignment } from "../../format/files/topic-description.js";
import { decodeDigest } from "../check/digest-string.js";
import { type Divergence, divergenceOf } from "./divergence.js";
import { type KnownReplica, type Loss, lossesOf, type Place, placeOf, type Replica } from "./losses.js";
import { lackedBy } from "./stored-report.js";

/** Worst first. */
export const DANGERS = [
  "only-in-sync-replica",
  "no-intact-copy",
  "leader-damaged",
  "no-certain-copy",
  "replicas-diverge",
  "in-sync-replica-damaged",
  "replica-damaged",
  "offsets-absent",
  "uncommitted-divergence",
] as const;
export const HARMLESS_DANGERS: readonly Danger[] = ["offsets-absent", "uncommitted-divergence"];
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

function dangerOf({ assignment, damaged, losses, divergences }: Omit<Risk, "danger">): Danger {
  const isDamaged = (id: number | null): boolean => id !== null && damaged.some(({ brokerId }) => brokerId === id);
  const { leader = null, isr = [] } = assignment ?? {};
  const ofDamage = losses.filter((loss) => damaged.some(({ host, path }) => host === loss.host && path === loss.path));
  const holds: Record<Danger, boolean> = {
    "only-in-sync-replica": isr.length === 1 && isr.every(isDamaged),
    "no-intact-copy": ofDamage.some(({ onNoReplica }) => onNoReplica.length > 0),
    "no-certain-copy": ofDamage.some(({ possiblyOn }) => possiblyOn.length > 0),
    "leader-damaged": isDamaged(leader),
    "replicas-diverge": divergences.some(({ isUncommitted }) => !isUncommitted),
    "in-sync-replica-damaged": isr.some(isDamaged),
    "replica-damaged": damaged.length > 0,
    "offsets-absent": losses.length > 0,
    "uncommitted-divergence": true,
  };
  return DANGERS.find((danger) => holds[danger]) as Danger;
}

/** Null where nothing is wrong. */
export function riskOf(replicas: readonly Replica[], assignment: Assignment | null): Risk | null {
  const [{ topic, partition, digest: firstDigest }] = replicas as [Replica];
  const lacksOffsets = ({ findings }: Replica): boolean => findings.some((finding) => lackedBy(finding) !== null);
  const isHealthy = replicas.every((replica) => replica.verdict !== "damaged" && !lacksOffsets(replica));
  if (isHealthy && replicas.every(({ digest }) => digest === firstDigest)) return null;
  const known = replicas.flatMap((replica) => {
    const digest = decodeDigest(replica.digest);
    return digest === null ? [] : [{ replica, digest }];
  });
  const sides = Array.from(groupBy(known, ({ replica }) => replica.digest).values(), (same) => ({
    digest: (same[0] as KnownReplica).digest,
    places: same.map(({ replica }) => placeOf(replica)),
  }));
  const divergences = sides.flatMap((ours, at) =>
    sides.slice(at + 1).flatMap((theirs): Risk["divergences"] => {
      const divergence = divergenceOf(ours.digest, theirs.digest);
      return divergence === null ? [] : [{ ...divergence, sides: [ours.places, theirs.places] }];
    }),
  );
  const damaged = replicas.filter(({ verdict }) => verdict === "damaged");
  if (isHealthy && divergences.length === 0) return null;
  const facts = {
    topic: topic ?? "",
    partition: partition ?? 0,
    assignment,
    unreportedBrokers: assignment?.replicas.filter((id) => !replicas.some(({ brokerId }) => brokerId === id)) ?? [],
    damaged: damaged.map(placeOf),
    losses: known.filter(({ replica }) => lacksOffsets(replica)).flatMap((one) => lossesOf(one, known)),
    divergences,
  };
  return { danger: dangerOf(facts), ...facts };
}
