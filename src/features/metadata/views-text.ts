// The parts of a cluster's state, each as text.

import type { TerminalText } from "../../text/terminal.js";
import { formatTime } from "../../text/units.js";
import type { ClusterState, Listener } from "./cluster-state.js";
import type { TopicChange, TopicEvent } from "./history.js";

export const VIEWS = ["brokers", "topics", "configs", "acls", "quotas", "quorum"] as const;
export type View = (typeof VIEWS)[number];

const addresses = (listeners: readonly Omit<Listener, "securityProtocol">[]): string =>
  listeners.map(({ name, host, port }) => `${name}://${host}:${port}`).join();

export function writeTable(
  out: TerminalText,
  what: string,
  header: string,
  rows: readonly (readonly unknown[])[],
): void {
  out.line();
  if (rows.length === 0) out.line(`  No ${what}.`);
  else
    out.table(
      "  ",
      header.split(" "),
      rows.map((row) => row.map((cell) => String(cell ?? "-"))),
    );
}

/** The lines of `kafka-topics --describe`. It has tabs where this has two spaces. */
function writeTopics(out: TerminalText, { topics }: ClusterState): void {
  out.line();
  if (topics.length === 0) out.line("  No topics.");
  for (const { name, id, configs, partitions } of topics) {
    const [{ replicas = [], addingReplicas = [] } = {}] = partitions;
    const values = Object.entries(configs).map((pair) => pair.join("="));
    out.line(
      `Topic: ${name}  TopicId: ${id}  PartitionCount: ${partitions.length}  ReplicationFactor: ${replicas.length - addingReplicas.length}  Configs: ${values.join()}`.trimEnd(),
    );
    for (const state of partitions) {
      const isMoving = state.addingReplicas.length + state.removingReplicas.length > 0;
      const fields = {
        Topic: name,
        Partition: state.partition,
        Leader: state.leader ?? "none",
        Replicas: state.replicas,
        Isr: state.isr,
        ...(isMoving && { "Adding Replicas": state.addingReplicas, "Removing Replicas": state.removingReplicas }),
        Elr: state.elr,
        LastKnownElr: state.lastKnownElr,
        LeaderEpoch: state.leaderEpoch,
        PartitionEpoch: state.partitionEpoch,
      };
      out.line(...Object.entries(fields).map(([label, value]) => `  ${label}: ${value}`));
    }
  }
}

function writeQuorum(
  out: TerminalText,
  { quorum: { leader, epoch, voters, isDynamic }, controllers }: ClusterState,
): void {
  const listenersOf = (id: number): Listener[] => controllers.find((found) => found.id === id)?.listeners ?? [];
  const rows = voters.map(({ id, directoryId, endpoints }) => [
    id,
    directoryId,
    addresses(isDynamic ? endpoints : listenersOf(id)),
  ]);
  writeTable(out, "voter is named in these files", "VOTER DIRECTORY-ID ENDPOINTS", rows);
  out.line(
    `  The quorum is ${isDynamic ? "dynamic" : "static"}. Its last leader here is ${leader ?? "unknown"}${epoch === null ? "" : `, in epoch ${epoch}`}.`,
  );
}

export const VIEW_WRITERS: Readonly<Record<View, (out: TerminalText, state: ClusterState) => void>> = {
  brokers: (out, { brokers }) =>
    writeTable(
      out,
      "brokers",
      "BROKER EPOCH STATE RACK LISTENERS DIRECTORY-IDS",
      brokers.map((broker) => [
        broker.id,
        broker.epoch,
        broker.fenced ? "fenced" : broker.inControlledShutdown ? "stopping" : "unfenced",
        broker.rack,
        addresses(broker.listeners),
        broker.directoryIds,
      ]),
    ),
  topics: writeTopics,
  configs: (out, { configs }) =>
    writeTable(
      out,
      "dynamic configs",
      "TYPE NAME CONFIG",
      configs.flatMap(({ resourceType, resourceName, values }) =>
        Object.entries(values).map((pair) => [resourceType, resourceName || "(default)", pair.join("=")]),
      ),
    ),
  acls(out, { acls, scramUsers }) {
    writeTable(out, "ACLs", "TYPE NAME PATTERN PRINCIPAL HOST OPERATION PERMISSION", acls.map(Object.values));
    writeTable(out, "SCRAM users", "USER MECHANISM ITERATIONS", scramUsers.map(Object.values));
  },
  quotas: (out, { quotas }) =>
    writeTable(
      out,
      "quotas",
      "ENTITY QUOTA VALUE",
      quotas.flatMap(({ entity, values }) => {
        const name = Object.entries(entity).map(([type, own]) => `${type}=${own ?? "(default)"}`);
        return Object.entries(values).map((pair) => [name, ...pair]);
      }),
    ),
  quorum: writeQuorum,
};

function changeText(change: TopicChange): string {
  if ("topicId" in change) return `${change.event}, id ${change.topicId}`;
  if (change.event === "config")
    return change.value === null ? `${change.name} unset` : `${change.name}=${change.value}`;
  const { event, partition, leader, replicas, isr } = change;
  const parts = [
    leader !== undefined && `leader ${leader ?? "none"}`,
    replicas && `replicas ${replicas}`,
    isr && `ISR ${isr.join() || "empty"}`,
  ];
  return `partition ${partition} ${event === "partition-added" ? "added" : "changed"}: ${parts.filter(Boolean).join(", ")}`;
}

/** @param fromOffset Where the history starts. */
export function writeHistory(out: TerminalText, events: readonly TopicEvent[], fromOffset: bigint): void {
  const rows = events.map((event) => [event.offset, formatTime(event.timestamp), event.topic, changeText(event)]);
  writeTable(out, "change in this log", "OFFSET TIME TOPIC CHANGE", rows);
  if (fromOffset > 0n) out.line(`  What happened before offset ${fromOffset} is no longer in these files.`);
}
