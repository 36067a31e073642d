// The groups of one coordinator shard, following the rules of Kafka 4.4. A record that would make the coordinator throw
// changes nothing here, so the replay continues and shows the state as if that record had been dropped.

import type { Decoded } from "../format/messages/declare.js";
import type { GROUP_RECORDS } from "../format/messages/group-schemas.js";
import { decodeConsumerField, type RecordOf } from "../format/messages/internal-records.js";

export type GroupKind = "classic" | "consumer" | "share" | "streams";

/** Partitions of one topic, which classic members know by name and the others by id. */
export interface TopicPartitions {
  topic: string | null;
  topicId: string | null;
  partitions: readonly number[];
}

export interface Member {
  id: string;
  instanceId: string | null;
  clientId: string;
  clientHost: string;
  /** -1 once its assignment is deleted. */
  epoch: number;
  assignment: TopicPartitions[];
  /** `<topic id>-<partition>`, for what it is assigned or has yet to give up. */
  held: string[];
}

export interface Group {
  id: string;
  kind: GroupKind;
  /** Empty for a classic group that only stores offsets, which Kafka calls simple. */
  protocolType: string;
  members: Map<string, Member>;
  /** The members that have a target assignment. */
  targets: Set<string>;
  hasTargetEpoch: boolean;
  /** The member epoch at which each partition is held. */
  owners: Map<string, number>;
}

/** A record about a group or its members, and not about an offset. */
type GroupRecord = Exclude<
  Extract<RecordOf<typeof GROUP_RECORDS>, { kind: "value" | "tombstone" }>,
  { name: `${string}OffsetCommit` }
>;
type ClassicGroup = Decoded<typeof GROUP_RECORDS.GroupMetadata.value>;
/** The value of a record about a consumer, share or streams group. */
type GroupValue = Exclude<Extract<GroupRecord, { kind: "value" }>, { name: "GroupMetadata" }>["value"];
type Role = "group" | "member" | "target-epoch" | "target" | "current" | "other";

const ROLES: readonly [RegExp, Role][] = [
  [/GroupMetadata$/, "group"],
  [/MemberMetadata$/, "member"],
  [/TargetAssignmentMetadata$/, "target-epoch"],
  [/TargetAssignmentMember$/, "target"],
  [/CurrentMemberAssignment$/, "current"],
];

/** The text of the IllegalStateException that the coordinator throws, or null. */
type Refusal = string | null;

function newGroup(id: string, kind: GroupKind, protocolType: string): Group {
  return { id, kind, protocolType, members: new Map(), targets: new Set(), hasTargetEpoch: true, owners: new Map() };
}

function newMember(id: string): Member {
  return { id, instanceId: null, clientId: "", clientHost: "", epoch: 0, assignment: [], held: [] };
}

function classicMemberOf(stored: ClassicGroup["members"][number], isConsumer: boolean): Member {
  const { memberId, groupInstanceId: instanceId, clientId, clientHost } = stored;
  const assigned = isConsumer ? decodeConsumerField("assignment", stored.assignment)?.value.assignedPartitions : [];
  const assignment = (assigned ?? []).map(({ topic, partitions }) => ({ topic, topicId: null, partitions }));
  return { ...newMember(memberId), instanceId, clientId, clientHost, assignment };
}

function deletionRefusal({ id, kind, members, targets, hasTargetEpoch }: Group): Refusal {
  const start = `Received a tombstone record to delete group ${id} but`;
  if (members.size > 0) return `${start} the group still has ${members.size} members.`;
  if (targets.size > 0 && kind !== "streams")
    return `${start} the target assignment still has ${targets.size} members.`;
  if (!hasTargetEpoch) return null;
  return kind === "share"
    ? `${start} target assignment epoch in invalid.`
    : `${start} ${missing(kind, "TargetAssignmentMetadata")}`;
}

function missing(kind: GroupKind, record: string): string {
  return `did not receive ${kind === "streams" ? "Streams" : "Consumer"}Group${record}Value tombstone.`;
}

function leavingRefusal({ kind, targets }: Group, { id, epoch }: Member): Refusal {
  const start = `Received a tombstone record to delete member ${id}`;
  if (epoch !== -1)
    return kind === "share"
      ? `${start} with invalid leave group epoch.`
      : `${start} but ${missing(kind, "CurrentMemberAssignment")}`;
  if (!targets.has(id)) return null;
  return `${start} but ${kind === "share" ? "member exists in target assignment." : missing(kind, "TargetAssignmentMetadata")}`;
}

/** Adds or replaces a member. In a consumer group it may take a partition only from an older epoch. */
function putMember(group: Group, member: Member): Refusal {
  const { owners, members } = group;
  const old = members.get(member.id);
  const released = new Set(old?.held.filter((partition) => owners.get(partition) === old.epoch));
  const taken = new Set<string>();
  for (const partition of member.held) {
    const owner = taken.has(partition) ? member.epoch : released.has(partition) ? undefined : owners.get(partition);
    if (owner !== undefined && owner >= member.epoch)
      return `Cannot set the epoch of ${partition} to ${member.epoch} because the partition is still owned at epoch ${owner}`;
    taken.add(partition);
  }
  for (const partition of released) owners.delete(partition);
  for (const partition of taken) owners.set(partition, member.epoch);
  members.set(member.id, member);
  return null;
}

function applyValue(group: Group, role: Role, memberId: string, value: GroupValue): Refusal {
  const member = group.members.get(memberId) ?? newMember(memberId);
  if (role === "target") group.targets.add(memberId);
  if ("assignmentEpoch" in value) {
    if (value.assignmentEpoch < -1) return "The assignment epoch must be non-negative or -1.";
    if (value.assignmentTimestamp < 0n) return "The assignment timestamp must be non-negative.";
    group.hasTargetEpoch = value.assignmentEpoch !== -1;
  }
  if ("clientId" in value) {
    const { clientId, clientHost } = value;
    return putMember(group, {
      ...member,
      instanceId: "instanceId" in value ? value.instanceId : null,
      clientId,
      clientHost,
    });
  }
  if (!("memberEpoch" in value)) return null;
  const assigned = "assignedPartitions" in value ? value.assignedPartitions : [];
  const keysOf = (entries: typeof assigned): string[] => [
    ...new Set(entries.flatMap(({ topicId, partitions }) => partitions.map((partition) => `${topicId}-${partition}`))),
  ];
  // Only a consumer group gives each partition to one member.
  const held =
    "partitionsPendingRevocation" in value ? [...keysOf(assigned), ...keysOf(value.partitionsPendingRevocation)] : [];
  const assignment = assigned.map(({ topicId, partitions }) => ({ topic: null, topicId, partitions }));
  return putMember(group, { ...member, epoch: value.memberEpoch, assignment, held });
}

export class Groups {
  readonly groups = new Map<string, Group>();

  /** A commit for an unknown group id creates a simple group. */
  noteCommit(id: string): void {
    if (!this.groups.has(id)) this.groups.set(id, newGroup(id, "classic", ""));
  }

  apply(record: GroupRecord): Refusal {
    if (record.name === "GroupMetadata")
      return this.applyClassic(record.key.group, record.kind === "value" ? record.value : null);
    const { name, key } = record;
    const [id, memberId, value] = [
      key.groupId,
      "memberId" in key ? key.memberId : "",
      record.kind === "value" ? record.value : null,
    ];
    const kind = (/^[A-Z][a-z]+/.exec(name)?.[0] ?? "").toLowerCase() as GroupKind;
    const [, role = "other"] = ROLES.find(([pattern]) => pattern.test(name)) ?? [];

    const existing = this.groups.get(id);
    if (existing === undefined && value === null) return null;
    const isConverted =
      existing?.kind === "classic" && existing.protocolType === "" && existing.members.size === 0 && kind !== "share";
    if (existing !== undefined && existing.kind !== kind && !isConverted)
      return `Group ${id} is not a ${kind} group${kind === "consumer" ? "" : "."}`;
    const group = existing === undefined || isConverted ? newGroup(id, kind, kind) : existing;
    const refusal =
      value === null ? this.applyTombstone(group, role, memberId) : applyValue(group, role, memberId, value);
    if (refusal === null && (value !== null || role !== "group")) this.groups.set(id, group);
    return refusal;
  }

  private applyClassic(id: string, value: ClassicGroup | null): Refusal {
    if (value === null) {
      this.groups.delete(id);
      return null;
    }
    const group = newGroup(id, "classic", value.protocolType);
    const instances = new Set<string | null>();
    for (const stored of value.members) {
      const member = classicMemberOf(stored, group.protocolType === "consumer");
      if (member.instanceId !== null && instances.has(member.instanceId))
        return `Static member with groupInstanceId=${member.instanceId} cannot be added to group ${id} since it is already a member.`;
      instances.add(member.instanceId);
      group.members.set(member.id, member);
    }
    this.groups.set(id, group);
    return null;
  }

  private applyTombstone(group: Group, role: Role, memberId: string): Refusal {
    const member = group.members.get(memberId);
    let refusal: Refusal = null;
    if (role === "target") group.targets.delete(memberId);
    else if (role === "current" && member !== undefined)
      putMember(group, { ...member, epoch: -1, assignment: [], held: [] });
    else if (role === "member" && member !== undefined) {
      refusal = leavingRefusal(group, member);
      if (refusal === null) {
        putMember(group, { ...member, held: [] });
        group.members.delete(memberId);
      }
    } else if (role === "target-epoch" && group.targets.size > 0)
      refusal = `Received a tombstone record to delete target assignment of ${group.id} but the assignment still has ${group.targets.size} members.`;
    else if (role === "target-epoch") group.hasTargetEpoch = false;
    else if (role === "group") {
      refusal = deletionRefusal(group);
      if (refusal === null) this.groups.delete(group.id);
    }
    return refusal;
  }
}
