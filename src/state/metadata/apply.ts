// Applies one metadata record to the image, with the checks that a controller makes.

import { ascending } from "../../base/collections.js";
import { addPartition, addTopic, changePartition, clearElr, removeTopic, setConfig } from "./apply-topics.js";
import { isSupported } from "./features.js";
import type { ClusterImage, MetadataRecord, ValueOf } from "./image.js";

type BrokerChange = Partial<ValueOf<"BrokerRegistrationChange">>;

function registrationFault(image: ClusterImage, id: number, epoch: bigint): string | null {
  const known = image.brokers.get(id)?.brokerEpoch;
  if (known === undefined) return `broker ${id} is not registered`;
  return known === epoch ? null : `broker ${id} has the epoch ${known}, not ${epoch}`;
}

function changeBroker(image: ClusterImage, id: number, epoch: bigint, change: BrokerChange): string | null {
  const { fenced = 0, inControlledShutdown = 0, logDirs = [], cordonedLogDirs = null } = change;
  const [broker, fault] = [image.brokers.get(id), registrationFault(image, id, epoch)];
  if (broker === undefined || fault !== null) return fault;
  if (Math.abs(fenced) > 1 || ![0, 1].includes(inControlledShutdown)) return "it has a change of an unknown kind";
  if (fenced !== 0) broker.fenced = fenced === 1;
  broker.inControlledShutdown ||= inControlledShutdown === 1;
  if (logDirs.length > 0) broker.logDirs = logDirs;
  broker.cordonedLogDirs = cordonedLogDirs ?? broker.cordonedLogDirs;
  return null;
}

function setFeature(image: ClusterImage, { name, featureLevel }: ValueOf<"FeatureLevel">): string | null {
  if (!isSupported(image, name, featureLevel)) return `no node of this cluster supports ${name} ${featureLevel}`;
  if (featureLevel === 0) image.features.delete(name);
  else image.features.set(name, featureLevel);
  return null;
}

function setQuota({ quotas }: ClusterImage, { entity: parts, key, value, remove }: ValueOf<"ClientQuota">): void {
  const sorted = parts.toSorted((a, b) => ascending(a.entityType, b.entityType));
  const entity = Object.fromEntries(sorted.map(({ entityType, entityName }) => [entityType, entityName]));
  const id = JSON.stringify(entity);
  const quota = quotas.get(id) ?? { entity, values: new Map() };
  if (remove) quota.values.delete(key);
  else quota.values.set(key, value);
  if (quota.values.size === 0) quotas.delete(id);
  else quotas.set(id, quota);
}

function setProducerIds(image: ClusterImage, { nextProducerId }: ValueOf<"ProducerIds">): string | null {
  if (image.nextProducerId !== null && nextProducerId <= image.nextProducerId)
    return `the next producer id is ${image.nextProducerId} already, and ${nextProducerId} is not above that`;
  image.nextProducerId = nextProducerId;
  return null;
}

const credentialKey = ({ mechanism, name }: ValueOf<"RemoveUserScramCredential">): string => `${mechanism} ${name}`;

/** The records that cannot fail. */
function applySafely(image: ClusterImage, { name, value }: MetadataRecord): void {
  if (name === "RegisterBroker") image.brokers.set(value.brokerId, { ...value });
  else if (name === "RegisterController") image.controllers.set(value.controllerId, value);
  else if (name === "AccessControlEntry") image.acls.set(value.id, value);
  else if (name === "ClientQuota") setQuota(image, value);
  else if (name === "DelegationToken") image.tokens.set(value.tokenId, value);
  else if (name === "RemoveDelegationToken") image.tokens.delete(value.tokenId);
  else if (name === "ZkMigrationState") image.zkMigrationState = value.zkMigrationState;
  else if (name === "UserScramCredential") {
    // The record's bytes are the reader's, which reuses them.
    const [salt, storedKey, serverKey] = [value.salt.slice(), value.storedKey.slice(), value.serverKey.slice()];
    image.credentials.set(credentialKey(value), { ...value, salt, storedKey, serverKey });
  }
}

/** Returns why a controller would stop at the record, as a clause, or null if it would not. */
export function applyRecord(image: ClusterImage, record: MetadataRecord, timestamp: bigint): string | null {
  const { name, value } = record;
  switch (name) {
    case "Topic":
      return addTopic(image, value);
    case "RemoveTopic":
      return removeTopic(image, value);
    case "Partition":
      return addPartition(image, value, timestamp);
    case "PartitionChange":
      return changePartition(image, value, timestamp);
    case "ClearElr":
      return clearElr(image, value);
    case "Config":
      return setConfig(image, value);
    case "FenceBroker":
    case "UnfenceBroker":
      return changeBroker(image, value.id, value.epoch, { fenced: name === "FenceBroker" ? 1 : -1 });
    case "BrokerRegistrationChange":
      return changeBroker(image, value.brokerId, value.brokerEpoch, value);
    case "UnregisterBroker": {
      const fault = registrationFault(image, value.brokerId, value.brokerEpoch);
      if (fault === null) image.brokers.delete(value.brokerId);
      return fault;
    }
    case "UnregisterController":
      return image.controllers.delete(value.controllerId) ? null : `controller ${value.controllerId} is not registered`;
    case "FeatureLevel":
      return setFeature(image, value);
    case "ProducerIds":
      return setProducerIds(image, value);
    case "RemoveAccessControlEntry":
      return image.acls.delete(value.id) ? null : `no ACL has the id ${value.id}`;
    case "RemoveUserScramCredential":
      return image.credentials.delete(credentialKey(value)) ? null : `the user ${value.name} has no such credential`;
    default:
      applySafely(image, record);
      return null;
  }
}
