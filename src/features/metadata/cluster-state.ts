// The image as plain data for output, in the terms of Kafka's admin client. It holds no secret.

import { ascending } from "../../base/collections.js";
import { HIDDEN } from "../../format/messages/plain.js";
import { isSecretConfig } from "../../format/messages/secrets.js";
import { metadataVersionName } from "../../state/metadata/features.js";
import {
  type ClusterImage,
  METADATA_VERSION,
  type PartitionState,
  type Quorum,
  resourceKey,
  TOPIC_RESOURCE,
  type ValueOf,
} from "../../state/metadata/image.js";

export interface Listener {
  name: string;
  host: string;
  port: number;
  securityProtocol: string;
}

export interface BrokerState {
  id: number;
  epoch: bigint;
  rack: string | null;
  fenced: boolean;
  inControlledShutdown: boolean;
  listeners: Listener[];
  directoryIds: string[];
}

export interface TopicState {
  name: string;
  id: string;
  configs: Record<string, string>;
  partitions: ({ partition: number } & Omit<PartitionState, "assignedAt">)[];
}

export type Acl = Record<
  "resourceType" | "resourceName" | "patternType" | "principal" | "host" | "operation" | "permission",
  string
>;

export interface ClusterState {
  features: Record<string, number>;
  /** Such as `4.0-IV3`. Null if the log has none, or it is of a later release. */
  metadataVersion: string | null;
  quorum: Quorum;
  brokers: BrokerState[];
  controllers: { id: number; listeners: Listener[] }[];
  topics: TopicState[];
  /** Every dynamic config. An empty name is the default for all brokers. */
  configs: { resourceType: string; resourceName: string; values: Record<string, string> }[];
  acls: Acl[];
  quotas: { entity: Record<string, string | null>; values: Record<string, number> }[];
  scramUsers: { name: string; mechanism: string; iterations: number }[];
  delegationTokens: Omit<ValueOf<"DelegationToken">, "tokenId">[];
  nextProducerId: bigint | null;
}

/** Names that are numbered in order from `first`. Any other number is shown as it is. */
const named =
  (first: number, names: string) =>
  (code: number): string =>
    names.split(" ")[code - first] ?? String(code);

const protocolName = /* @__PURE__ */ named(0, "PLAINTEXT SSL SASL_PLAINTEXT SASL_SSL");
const mechanismName = /* @__PURE__ */ named(1, "SCRAM-SHA-256 SCRAM-SHA-512");
const resourceName = /* @__PURE__ */ named(2, "TOPIC GROUP CLUSTER TRANSACTIONAL_ID DELEGATION_TOKEN USER");
const patternName = /* @__PURE__ */ named(3, "LITERAL PREFIXED");
const permissionName = /* @__PURE__ */ named(2, "DENY ALLOW");
const operationName = /* @__PURE__ */ named(
  2,
  "ALL READ WRITE CREATE DELETE ALTER DESCRIBE CLUSTER_ACTION DESCRIBE_CONFIGS ALTER_CONFIGS IDEMPOTENT_WRITE CREATE_TOKENS DESCRIBE_TOKENS TWO_PHASE_COMMIT",
);
const CONFIG_RESOURCES: Readonly<Record<number, string>> = {
  2: "TOPIC",
  4: "BROKER",
  8: "BROKER_LOGGER",
  16: "CLIENT_METRICS",
  32: "GROUP",
};

function sortedBy<T>(items: Iterable<T>, keyOf: (item: T) => string | number): T[] {
  return Array.from(items, (item) => ({ item, key: keyOf(item) }))
    .sort((a, b) => ascending(a.key, b.key))
    .map(({ item }) => item);
}

const recordOf = <T>(entries: Iterable<[string, T]>): Record<string, T> =>
  Object.fromEntries(sortedBy(entries, ([key]) => key));

export const shownConfig = (name: string, value: string): string => (isSecretConfig(name) ? HIDDEN : value);

function shownConfigs(values: Iterable<[string, string]> = []): Record<string, string> {
  return recordOf(Array.from(values, ([name, value]) => [name, shownConfig(name, value)]));
}

function listenersOf({ endPoints }: Pick<ValueOf<"RegisterBroker">, "endPoints">): Listener[] {
  return endPoints.map(({ name, host, port, securityProtocol }) => ({
    name,
    host,
    port,
    securityProtocol: protocolName(securityProtocol),
  }));
}

function brokerOf(broker: ValueOf<"RegisterBroker">): BrokerState {
  const { brokerId: id, brokerEpoch: epoch, rack, fenced, inControlledShutdown, logDirs: directoryIds } = broker;
  return { id, epoch, rack, fenced, inControlledShutdown, listeners: listenersOf(broker), directoryIds };
}

function aclOf(acl: ValueOf<"AccessControlEntry">): Acl {
  return {
    resourceType: resourceName(acl.resourceType),
    resourceName: acl.resourceName,
    patternType: patternName(acl.patternType),
    principal: acl.principal,
    host: acl.host,
    operation: operationName(acl.operation),
    permission: permissionName(acl.permissionType),
  };
}

export function clusterStateOf(image: ClusterImage): ClusterState {
  const topics = sortedBy(image.topics.values(), ({ name }) => name).map(({ name, id, states }) => ({
    name,
    id,
    configs: shownConfigs(image.configs.get(resourceKey(TOPIC_RESOURCE, name))?.values),
    partitions: sortedBy(states, ([partition]) => partition).map(([partition, { assignedAt, ...state }]) => ({
      partition,
      ...state,
    })),
  }));
  return {
    features: recordOf(image.features),
    metadataVersion: metadataVersionName(image.features.get(METADATA_VERSION) ?? 0),
    quorum: { ...image.quorum, voters: sortedBy(image.quorum.voters, ({ id }) => id) },
    brokers: sortedBy(image.brokers.values(), ({ brokerId }) => brokerId).map(brokerOf),
    controllers: sortedBy(image.controllers, ([id]) => id).map(([id, controller]) => ({
      id,
      listeners: listenersOf(controller),
    })),
    topics,
    configs: sortedBy(image.configs, ([key]) => key).map(([, { resourceType, resourceName, values }]) => ({
      resourceType: CONFIG_RESOURCES[resourceType] ?? String(resourceType),
      resourceName,
      values: shownConfigs(values),
    })),
    acls: sortedBy(Array.from(image.acls.values(), aclOf), (acl) => Object.values(acl).join("\0")),
    quotas: sortedBy(image.quotas, ([key]) => key).map(([, { entity, values }]) => ({
      entity,
      values: recordOf(values),
    })),
    scramUsers: sortedBy(image.credentials.values(), ({ name }) => name).map(({ name, mechanism, iterations }) => ({
      name,
      mechanism: mechanismName(mechanism),
      iterations,
    })),
    delegationTokens: Array.from(
      image.tokens.values(),
      ({ owner, requester, renewers, issueTimestamp, maxTimestamp, expirationTimestamp }) => ({
        owner,
        requester,
        renewers,
        issueTimestamp,
        maxTimestamp,
        expirationTimestamp,
      }),
    ),
    nextProducerId: image.nextProducerId,
  };
}
