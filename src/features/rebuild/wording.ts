// The sentence of each notice in a rebuild's plan.

import type { OffsetRange } from "../../base/ranges.js";
import { metadataVersionName } from "../../state/metadata/features.js";
import { SERVER } from "../../text/commands.js";
import { brokerList, counted, formatTime, shortList } from "../../text/units.js";
import type { MetadataCopy } from "../survivors/metadata-copies.js";
import type { Notices, WithCommand } from "../survivors/notices.js";
import { type About, nameOf, rangeText, SURVIVOR_WORDING } from "../survivors/wording.js";
import type { Access } from "./access.js";

type Topics = { topics: string[] };
type OfNode = { nodeId: number };
type OfPath = { path: string };

const nodeList = (ids: readonly number[]): string => brokerList(ids).replace("broker", "node");

function whoConnects(access: Access, superUsers: readonly string[]): string {
  const named = superUsers.length === 0 ? "there are none, so nobody can" : superUsers.join(", ");
  return {
    open: "The brokers have no authorizer, so whoever can connect may do anything, as before.",
    "allow-all":
      "allow.everyone.if.no.acl.found is true, so EVERYONE who can connect may do anything until the ACLs are back.",
    "super-users": `Until the ACLs are back, only super.users may do anything (${named}). The brokers must be among them to replicate.`,
    unknown:
      "With an authorizer, only super.users may then do anything, or EVERYONE if allow.everyone.if.no.acl.found is true. --config shows which.",
  }[access];
}

export const REBUILD_WORDING = {
  ...SURVIVOR_WORDING,

  "not-a-node": ({ path }: OfPath): string =>
    `${path} is not in a log directory that was given. Give whole log directories, of every node that survives.`,
  "not-formatted": ({ path }: OfPath): string =>
    `${path} has no usable meta.properties of a KRaft node, so nothing says whose it is. segscan restore can still copy its records to another cluster.`,
  "node-twice": ({ nodeId, paths }: { nodeId: number | null; paths: string[] }): string =>
    `Node ${nodeId} is here more than once: ${shortList(paths)}. Give it once.`,
  "bad-config": ({ path, fault }: OfPath & { fault: string }): string => `${path} cannot be used, since ${fault}.`,
  "no-metadata-directory": ({ nodeId }: OfNode): string =>
    `Nothing shows which directory of node ${nodeId} is its metadata.log.dir. Give its --config, or make an empty __cluster_metadata-0 in that directory, and in no other.`,
  "later-release": ({ level }: { level: number }): string =>
    `The metadata is of a later Kafka than this segscan knows (metadata.version ${level}), and a rebuild could drop some of its records. Use a later segscan.`,

  "two-directories": (facts: About & { paths: string[] }): string =>
    `One broker has several directories with records of ${nameOf(facts)}: ${facts.paths.join(", ")}. segscan compare shows how they differ. Pass over all but one with --leave-out.`,
  "no-tiered-storage": ({ path, topics }: OfPath & Topics): string =>
    `Tiered topics (${shortList(topics)}) need remote.log.storage.system.enable=true and their old storage settings, which ${path} lacks.`,
  "no-voters": (): string =>
    "Nothing here says which nodes are the controllers. Give each controller's --config, or --voters ID@HOST:PORT,...",
  "no-majority": ({ voters, given }: { voters: number[]; given: number[] }): string =>
    `The voters are ${nodeList(voters)}, and ${given.length === 0 ? "none of them is" : `only ${nodeList(given)} of them`} here. Give the others' directories, or their --config if their disks are new; or name a new set with --voters.`,
  "voter-not-given": ({ nodeId }: OfNode): string =>
    `Voter ${nodeId} has no directory with an id here. Give its metadata directory, or its --config if its disk is new.`,
  "no-endpoint": ({ nodeId }: OfNode): string =>
    `Nothing gives the host of voter ${nodeId}. Name every voter with --voters ID@HOST:PORT,...`,
  "not-a-controller": ({ path, nodeId }: OfPath & OfNode): string =>
    `Node ${nodeId} is to be a voter, and ${path} gives it no controller role.`,
  "other-static-voters": ({ path, voters }: OfPath & { voters: number[] }): string =>
    `The quorum is static, so its voters are those in controller.quorum.voters. In ${path} they are not ${nodeList(voters)}. Edit that first, on every node.`,

  "no-replica": (about: About): string =>
    `${nameOf(about)} has no surviving replica. It would start empty, at offset 0.`,
  "damaged-leader": (facts: About & OfPath): string =>
    `${nameOf(facts)} has no intact replica, and ${facts.path} would lead. Its start can cut the log at the damage. Run segscan repair on it first, with the others as --replica.`,
  "leader-lacks-offsets": (
    facts: About & OfPath & { leader: string; offsets: OffsetRange; isDamaged: boolean },
  ): string =>
    facts.path === facts.leader
      ? `${nameOf(facts)}: ${facts.path} has had ${rangeText(facts.offsets)}, and no replica has them now. New records would get those offsets.`
      : `${nameOf(facts)}: ${facts.path} ${facts.isDamaged ? "is damaged, and " : ""}has had ${rangeText(facts.offsets)}, where the leader ${facts.leader} has none or other records. As a follower it would delete them. ${facts.isDamaged ? "Run segscan repair on it first, with the leader as --replica." : "To make it lead, pass over the others with --leave-out."}`,
  "remote-metadata-lost": ({ topics }: Topics): string =>
    `The cluster has tiered storage${topics.length > 0 ? ` (${shortList(topics)})` : ""}, and __remote_log_metadata is damaged or not all here. Brokers could not find the remote segments that it lacks. segscan dump still reads them from the bucket.`,

  "missing-nodes": ({ nodeIds }: { nodeIds: number[] }): string =>
    `No directory of ${nodeList(nodeIds)} was given. At its start, a broker that was not given sets aside as -stray every partition that does not wait for it. If its disks survive, give them too.`,
  "unknown-nodes": (): string =>
    "No file here lists the cluster's brokers. One that was not given sets all its data aside as -stray at its start, and a topic or a last partition that only it had is not in this plan.",
  "missing-directories": ({ nodeId, count }: OfNode & { count: number }): string =>
    `Broker ${nodeId} has had ${counted(count, "log directory", "log directories")} that ${count === 1 ? "is" : "are"} not here. What it kept there counts as a replica that was not given.`,
  gap: (facts: About & { offsets: OffsetRange }): string =>
    `${nameOf(facts)} lacks ${rangeText(facts.offsets)}, on every replica that reaches them. Consumers skip them.`,
  "offsets-stay": ({ topic, formerName }: { topic: string; formerName: string }): string =>
    `The groups' offsets stay under the name ${formerName}, so they have none for ${topic}.`,
  "assumed-metadata-directory": ({ nodeId, path }: OfNode & OfPath): string =>
    `${path} is taken for the metadata.log.dir of node ${nodeId}. If that is wrong, the node does not start.`,
  "copy-ends": ({ state, timestamp, endOffset }: MetadataCopy): string =>
    `The metadata is that of ${timestamp === null ? "a format" : formatTime(timestamp)}${state === "cut" ? `, since its copy is damaged from offset ${endOffset} on` : ""}. Later changes to configs, ACLs, quotas and users are lost, and so are later topics and leader changes on brokers that were not given.`,
  "new-voters": ({ isDynamic, voters }: { isDynamic: boolean; voters: number[] }): string =>
    `Before any node starts, set ${isDynamic ? "controller.quorum.bootstrap.servers" : "controller.quorum.voters"} on all of them to the addresses of ${nodeList(voters)}.`,
  "never-start": ({ nodeIds }: { nodeIds: number[] }): string =>
    `The old metadata ${nodeIds.length === 1 ? "directory" : "directories"} of ${nodeList(nodeIds)} must NEVER start again: old voters can elect a second controller, which would fork the cluster. If one turns up, move its __cluster_metadata-0 away, and keep its partitions.`,
  waiting: ({ partitions, brokers }: { partitions: string[]; brokers: number[] }): string =>
    `Offline until ${brokers.length === 0 ? "an unclean election, since no broker that was in sync has them" : `${brokerList(brokers)} can start on ${brokers.length === 1 ? "its" : "their"} old disks`}: ${shortList(partitions)}. Any replica of them here is set aside as -stray. A broker that returns on an empty disk would lead them empty, so if those disks are gone, add --accept-loss: they then start from what is here.`,
  "damaged-follower": ({ path }: About & OfPath): string =>
    `${path} is damaged, lacks offsets or could not be read, and following does not mend it. Pass it over with --leave-out, or repair it, before it can lead again.`,
  "leader-starts-later": (
    facts: About & OfPath & { leader: string; offsets: OffsetRange; isDeleted: boolean },
  ): string =>
    `${facts.path} still has ${rangeText(facts.offsets)}, which the leader ${facts.leader} has ${facts.isDeleted ? "deleted. It deletes them too." : "lost. As a follower it would delete them. Copy those segments to the leader first."}`,
  "unknown-retention": ({ topics }: Topics): string =>
    `The configs of ${shortList(topics)} are unknown. They get unlimited retention and no compaction, so that nothing is deleted, and the disks fill until you set their own.`,
  "maybe-compacted": ({ topics }: Topics): string =>
    `Probably compacted before: ${shortList(topics)}. A wrong guess deletes records, so ask their owners before you set cleanup.policy=compact.`,
  "outdated-retention": ({ topics }: Topics): string =>
    `The disks kept ${shortList(topics)} for longer than the older metadata says, so the true retention is unknown. They get unlimited retention.`,
  "retention-deletes": ({ topics }: Topics): string =>
    `Soon after the start, retention deletes the oldest segments of ${shortList(topics)}, by the recorded configs or else the brokers' (7 days where none was given). --keep-all prevents that.`,
  "tiered-topics": ({ topics }: Topics): string =>
    `Tiered, and still so: ${shortList(topics)}. The brokers need their old settings for remote storage.`,
  "clean-elections": ({ topics }: Topics): string =>
    `unclean.leader.election.enable is set to false for ${shortList(topics)}, so that a replica which lacks records cannot lead by starting first.`,
  "assumed-features": ({ level }: { level: number }): string =>
    `The cluster's feature levels are unknown. It gets metadata.version ${metadataVersionName(level)}, on which that release and later ones start. --release-version names another.`,
  "elr-off": (): WithCommand => ({
    message: "Eligible leader replicas are switched off for the first start. Switch them on once every ISR is full:",
    command: `kafka-features ${SERVER} upgrade --feature eligible.leader.replicas.version=1`,
  }),
  "missing-controllers": ({ addresses }: { addresses: string[] }): string =>
    `The configs name controllers at ${shortList(addresses)}, which are not among the voters. Give their directories and configs too, if they survive.`,
  "no-acls": (facts: { hasCopy: boolean; access: Access; superUsers: string[]; hasUsers: boolean }): string =>
    `${facts.hasCopy ? "The metadata has no ACL." : `ACLs, quotas, dynamic configs and SCRAM users are gone${facts.hasUsers ? ", but for the users of the first format" : ", so no client can log in with SCRAM"}.`} ${whoConnects(facts.access, facts.superUsers)}`,
  "nodes-need-scram": (): string =>
    "The nodes log in to each other with SCRAM, and no user survives. Give them another mechanism for the first start, and add the users again.",
};

export type Notes = Notices<typeof REBUILD_WORDING>;
