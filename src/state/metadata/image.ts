// The state of a cluster, as `__cluster_metadata` records it. Kafka calls this the metadata image.

import type { Decoded } from "../../format/messages/declare.js";
import type { RecordOf } from "../../format/messages/internal-records.js";
import type { METADATA_RECORDS } from "../../format/messages/metadata-schemas.js";

type Records = typeof METADATA_RECORDS;
export type MetadataRecord = Extract<RecordOf<Records>, { kind: "value" }>;
export type ValueOf<Name extends keyof Records> = Decoded<Records[Name]["value"]>;

export const TOPIC_RESOURCE = 2;
export const BROKER_RESOURCE = 4;
export const METADATA_VERSION = "metadata.version";

export interface TopicFacts {
  name: string;
  id: string;
  partitions: number;
  /** Null where the topic sets none, and follows the broker's `log.cleanup.policy`. */
  cleanupPolicy: string | null;
  /**
   * Whether its policy, or a broker's dynamic default, has included `compact` at any time that the log still covers.
   */
  wasCompacted: boolean;
}

export interface Topic extends TopicFacts {
  /** By partition number. */
  states: Map<number, PartitionState>;
}

export interface PartitionState {
  replicas: readonly number[];
  isr: readonly number[];
  /** Null if it has none. */
  leader: number | null;
  leaderEpoch: number;
  partitionEpoch: number;
  addingReplicas: readonly number[];
  removingReplicas: readonly number[];
  /** Eligible leader replicas: out of the ISR, but with every committed record. */
  elr: readonly number[];
  lastKnownElr: readonly number[];
  /** The log directory of each replica, by its id. Empty before Kafka 3.7. */
  directories: readonly string[];
  /** Its replicas have been these at least since this time. */
  assignedAt: bigint;
}

export interface Voter {
  id: number;
  /** Null in a static quorum. */
  directoryId: string | null;
  endpoints: { name: string; host: string; port: number }[];
}

export interface Quorum {
  /** Null if neither the log nor `quorum-state` names one. */
  leader: number | null;
  epoch: number | null;
  voters: Voter[];
  /** Whether the log holds the voters. Otherwise `controller.quorum.voters` does, and elections merely repeat them. */
  isDynamic: boolean;
}

export interface ResourceConfigs {
  resourceType: number;
  resourceName: string;
  values: Map<string, string>;
}

export interface Quota {
  /** A null name is the default for that type. */
  entity: Record<string, string | null>;
  values: Map<string, number>;
}

export const resourceKey = (type: number, name: string): string => `${type} ${name}`;

export class ClusterImage {
  /** By name. */
  readonly topics = new Map<string, Topic>();
  readonly topicsById = new Map<string, Topic>();
  /** Those that were deleted since the snapshot. */
  readonly removedTopicIds = new Set<string>();
  readonly brokers = new Map<number, ValueOf<"RegisterBroker">>();
  readonly controllers = new Map<number, ValueOf<"RegisterController">>();
  readonly features = new Map<string, number>();
  /** By `resourceKey`. */
  readonly configs = new Map<string, ResourceConfigs>();
  readonly acls = new Map<string, ValueOf<"AccessControlEntry">>();
  readonly quotas = new Map<string, Quota>();
  /** With their secrets, which no report may show. */
  readonly credentials = new Map<string, ValueOf<"UserScramCredential">>();
  readonly tokens = new Map<string, ValueOf<"DelegationToken">>();
  readonly quorum: Quorum = { leader: null, epoch: null, voters: [], isDynamic: false };
  nextProducerId: bigint | null = null;
  zkMigrationState = 0;
  /** Whether a broker's dynamic `log.cleanup.policy` has included `compact`. */
  hasCompactDefault = false;
  private readonly lists = new Map<string, readonly unknown[]>();

  /** One copy of each list. A cluster has very many partitions, and few distinct lists of replicas. */
  shared<T extends number | string>(list: readonly T[]): readonly T[] {
    const key = list.join();
    if (!this.lists.has(key)) this.lists.set(key, list);
    return this.lists.get(key) as readonly T[];
  }

  topicConfigs(topic: string): ReadonlyMap<string, string> {
    return this.configs.get(resourceKey(TOPIC_RESOURCE, topic))?.values ?? new Map();
  }

  topicConfig(topic: string, name: string): string | null {
    return this.topicConfigs(topic).get(name) ?? null;
  }

  isTiered(topic: string): boolean {
    return this.topicConfig(topic, "remote.storage.enable")?.trim().toLowerCase() === "true";
  }
}

/** The brokers that are known to have every committed record of a partition. */
export function completeReplicas({ isr, elr }: PartitionState): readonly number[] {
  return isr.length > 0 ? isr : elr;
}
