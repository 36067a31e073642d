// The step of the advice that depends on what other copies a damaged partition has.

import { type Command, SERVER, topicFlag } from "../../text/commands.js";
import { brokerList, counted, grouped } from "../../text/units.js";
import type { Assigned, Replicas } from "./assignment.js";
import type { PartitionReport } from "./report.js";

export type DamagedPartition = PartitionReport & Assigned;

export interface Step {
  title: string;
  text: string;
  /** What a brief report says in place of `text`, if anything. */
  brief?: string | undefined;
  commands: Command[];
}

const nameOf = ({ topic, partition, path }: DamagedPartition): string =>
  topic === null ? path : `${topic}-${partition}`;

/** `takes-over`: another copy can lead without losing records, as far as is known. */
type Others = "takes-over" | "already-leads" | "behind" | "none";

const RISKY: readonly Others[] = ["behind", "none"];

function othersOf({ assignment, brokerId }: DamagedPartition): Others {
  if (assignment?.status !== "assigned") return "takes-over";
  // With no meta.properties, any one of the brokers may be this one.
  const hasOther = (ids: readonly number[]): boolean =>
    ids.some((id, at) => (brokerId === null ? at > 0 : id !== brokerId));
  if (!hasOther(assignment.replicas)) return "none";
  if (!hasOther(assignment.inSync)) return "behind";
  return brokerId !== null && (assignment.leader ?? brokerId) !== brokerId ? "already-leads" : "takes-over";
}

function replicasSentence(partition: DamagedPartition, { replicas, inSync, leader }: Replicas): string {
  const others = (ids: readonly number[]): string => brokerList(ids.filter((id) => id !== partition.brokerId));
  const name = nameOf(partition);
  switch (othersOf(partition)) {
    case "none":
      return `${name} has one replica, so this is its only copy.`;
    case "behind":
      return `${name} is on ${brokerList(replicas)}, but no second replica is in sync. Electing one that is behind can lose records: give its files to segscan repair with --replica instead.`;
    default:
      return `${name} is in sync on ${others(inSync)}${leader === null ? "" : `, and broker ${leader} leads`}.`;
  }
}

const TIERED =
  "Remote storage may hold an intact copy of a tiered topic's older segments. Keep leader-epoch-checkpoint: without its early entries the broker deletes them.";

/**
 * For partitions that a broker serves, or may serve.
 * @param maxNamed How many of them get a sentence and a command. The rest of the text holds for all.
 */
export function replicaStep(partitions: readonly DamagedPartition[], maxNamed: number): Step {
  const kinds = new Set(partitions.map(othersOf));
  const known = partitions.flatMap((partition) =>
    partition.assignment?.status === "assigned" ? { partition, ...partition.assignment } : [],
  );
  // Those that no replica can stand in for come first, so that the limit hides none of them before a safer one.
  const atRisk = ({ partition }: (typeof known)[number]): number => Number(RISKY.includes(othersOf(partition)));
  const named = known.toSorted((a, b) => atRisk(b) - atRisk(a)).slice(0, maxNamed);
  const isAlone = kinds.size === 1 && kinds.has("none");
  const sentences = [
    known.length > 0 && "By this node's metadata log, which may be out of date:",
    ...named.map((found) => replicasSentence(found.partition, found)),
    known.length > named.length && "--json gives the replicas of the others.",
    !isAlone && "Run segscan check on each other replica, or segscan compare on copies.",
    kinds.has("takes-over") &&
      "If one is intact and in sync, move leadership to it (put it first with kafka-reassign-partitions, then run kafka-leader-election): consumers carry on, and nothing is lost.",
    kinds.has("already-leads") &&
      "Where another broker leads and its copy is intact, stop this broker and move the damaged directory away: it fetches the partition again.",
    known.some(({ isTiered }) => isTiered) && TIERED,
  ];
  const topics = [...new Set(partitions.map(({ topic }) => topicFlag(topic)))].slice(0, maxNamed);
  return {
    title: isAlone ? "Confirm that there is no other replica." : "Check the other replicas.",
    text: sentences.filter(Boolean).join(" "),
    brief:
      known.length === 0
        ? undefined
        : known.length === 1
          ? sentences.slice(0, 2).join(" ")
          : `By this node's metadata log, ${grouped(known.length - known.filter(atRisk).length)} of ${counted(known.length, "partition")} are in sync on another broker.`,
    commands: topics.map((topic) => ({ line: `kafka-topics ${SERVER} --describe ${topic}` })),
  };
}

/** The metadata log is a Raft log, which no tool for topics knows. */
export const METADATA_STEP: Step = {
  title: "Do not restart a node whose metadata log is damaged.",
  text:
    "Every start, clean or not, cuts that log at its first bad batch, and loads only its newest snapshot. " +
    "Each controller and broker has a copy of its own: run segscan check on those, and give an intact one to segscan repair with --replica. " +
    "Do not wipe or format a controller's directory, since the quorum may need its records. This lists the copies, and how far each has got:",
  commands: [{ line: `kafka-metadata-quorum ${SERVER} describe --replication` }],
};

const UNSERVED = {
  delete: "A -delete directory is never served, and the broker deletes it. Leave it, unless you want its records back.",
  stray: "A -stray directory is never served. Leave it, unless you want its records back.",
  future:
    "A -future directory replaces the partition's present one when it has caught up. Check that one. If it is intact, stop the broker and move the -future directory out of the log directory.",
  "no-topic":
    "By this node's metadata log, the cluster has no topic with this partition's name and id, so a broker sets the directory aside.",
  moved:
    "By this node's metadata log, the partition is assigned to other brokers, so this one sets the directory aside.",
};

/** A start loads these directories too, so a bad name or checkpoint in one can stop it. */
const OF_ANY_UNSERVED =
  "An election or an offset reset cannot help, and a topic of that name may be a different one. If a finding says that the broker fails on the directory, move it out of the log directory.";

/** For directories that no consumer reads. Their names may now be those of other topics, so they get no command. */
export function unservedStep(partitions: readonly DamagedPartition[]): Step {
  const statuses = partitions.flatMap(({ assignment }) =>
    assignment && assignment.status !== "assigned" ? assignment.status : [],
  );
  return {
    title: "Change no topic for a directory that is not served.",
    text: `${[...new Set(statuses)].map((status) => UNSERVED[status]).join(" ")} ${OF_ANY_UNSERVED}`,
    commands: [],
  };
}
