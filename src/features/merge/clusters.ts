// What the reports' own metadata logs say: who holds each partition, and which brokers should have reported.

import { ascending } from "../../base/collections.js";
import type { Fact } from "../../findings/facts.js";
import type { Assignment } from "../../format/files/topic-description.js";
import { hasReplicas, type StoredFinding, type StoredPartition, type StoredReport } from "./stored-report.js";

const NO_OUTLOOK = { consumer: null, follower: null, cleaner: null, broker: null };

export class Clusters {
  /** By `topic-partition`, each from the node whose metadata is furthest on. */
  private readonly assignments = new Map<string, Assignment & { offset: bigint }>();
  /** The newest list of brokers with replicas, by cluster and the topics that were checked. */
  private readonly expected = new Map<string, { clusterId: string | null; offset: bigint; brokers: number[] }>();
  private readonly reported = new Set<string>();
  /** Brokers whose partitions were checked without their log directory, or by an earlier release. */
  private readonly ofUnknownCluster = new Set<number | null>();

  add({ nodes = [], topics, partitions }: StoredReport): void {
    const offsets = new Map<number | null, bigint>();
    for (const { clusterId, nodeId, metadata } of nodes) {
      this.reported.add(`${clusterId} ${nodeId}`);
      const [key, offset] = [JSON.stringify([clusterId, topics.toSorted()]), BigInt(metadata?.offset ?? -1)];
      offsets.set(nodeId, offset);
      if (metadata && offset > (this.expected.get(key)?.offset ?? -1n))
        this.expected.set(key, { clusterId, offset, brokers: metadata.brokersWithReplicas });
    }
    for (const replica of partitions) {
      if (!offsets.has(replica.brokerId)) this.ofUnknownCluster.add(replica.brokerId);
      this.addAssignment(replica, offsets.get(replica.brokerId) ?? -1n);
    }
  }

  private addAssignment({ topic, partition, assignment }: StoredPartition, offset: bigint): void {
    if (!hasReplicas(assignment)) return;
    const key = `${topic}-${partition}`;
    const { leader, replicas, inSync: isr } = assignment;
    if (offset > (this.assignments.get(key)?.offset ?? -2n))
      this.assignments.set(key, { leader, replicas, isr, offset });
  }

  assignmentOf(key: string): Assignment | null {
    const found = this.assignments.get(key);
    return found ? { leader: found.leader, replicas: found.replicas, isr: found.isr } : null;
  }

  *missingReports(): Iterable<Fact> {
    for (const { clusterId, brokers: all } of this.expected.values()) {
      const brokers = all.filter((id) => !this.reported.has(`${clusterId} ${id}`) && !this.ofUnknownCluster.has(id));
      if (brokers.length > 0) yield { code: "missing-report", clusterId, brokers: brokers.sort(ascending) };
    }
  }
}

/** A missing partition is only a warning on a broker that counts on others. It is an error if they all lack it too. */
export function withSharedLosses<Found extends StoredFinding>(findings: readonly Found[]): Found[] {
  const keyOf = ({ details }: Found, nodeId = details?.nodeId): string =>
    `${details?.topic}-${details?.partition} ${nodeId}`;
  const isMissing = ({ code, details }: Found): boolean => code === "missing-partition" && !details?.mayBeElsewhere;
  const lacking = new Set(findings.filter(isMissing).map((finding) => keyOf(finding)));
  return findings.map((finding) => {
    const others = isMissing(finding) ? finding.details?.otherReplicas : null;
    const isShared =
      Array.isArray(others) && others.length > 0 && others.every((id) => lacking.has(keyOf(finding, id)));
    return isShared
      ? {
          ...finding,
          severity: "error",
          message: `${finding.message} Every other replica in sync lacks it too.`,
          outlook: NO_OUTLOOK,
          wayOut: null,
        }
      : finding;
  });
}
