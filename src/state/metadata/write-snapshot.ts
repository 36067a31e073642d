// Writes an image as a KRaft snapshot. It leaves out the nodes' registrations, which each node makes anew at its start.

import { ByteWriter } from "../../base/byte-writer.js";
import { concatBytes } from "../../base/bytes.js";
import { CONTROL_MESSAGES, type ControlType } from "../../format/batch/control-records.js";
import { controlBatch } from "../../format/batch/encode-batch.js";
import { PendingBatch, settingsOf } from "../../format/batch/pending-batch.js";
import { type Decoded, schemaOf } from "../../format/messages/declare.js";
import { encodeRecord, type StoredRecord } from "../../format/messages/internal-records.js";
import { METADATA_RECORDS } from "../../format/messages/metadata-schemas.js";
import { ZERO_UUID } from "../../format/messages/schema.js";
import { type Writable, writeMessage } from "../../format/messages/writer.js";
import { DIRECTORIES_METADATA_VERSION } from "./features.js";
import { type ClusterImage, METADATA_VERSION, type ValueOf } from "./image.js";

/** A node reads batches of up to 8 MiB. */
const BATCH_BYTES = 512 * 1024;
const KRAFT_VERSION = "kraft.version";

function record<Name extends keyof typeof METADATA_RECORDS>(
  name: Name,
  value: Writable<ValueOf<Name>>,
  version = 0,
): StoredRecord {
  return encodeRecord(METADATA_RECORDS, name, { value, version });
}

/** In an order in which each record can be applied: the metadata version first, and a topic before its parts. */
function* recordsOf(image: ClusterImage): Generator<StoredRecord> {
  const level = image.features.get(METADATA_VERSION) ?? 0;
  yield record("FeatureLevel", { name: METADATA_VERSION, featureLevel: level });
  for (const [name, featureLevel] of image.features)
    if (name !== METADATA_VERSION && name !== KRAFT_VERSION) yield record("FeatureLevel", { name, featureLevel });
  const { zkMigrationState, nextProducerId } = image;
  if (zkMigrationState !== 0) yield record("ZkMigrationState", { zkMigrationState });

  const hasDirectories = level >= DIRECTORIES_METADATA_VERSION;
  for (const { name, id: topicId, states } of image.topics.values()) {
    yield record("Topic", { name, topicId });
    for (const [partitionId, { replicas, isr, leader, leaderEpoch, partitionEpoch, directories }] of states) {
      const value = { topicId, partitionId, replicas, isr, leader: leader ?? -1, leaderEpoch, partitionEpoch };
      yield hasDirectories ? record("Partition", { ...value, directories }, 1) : record("Partition", value);
    }
  }
  for (const { resourceType, resourceName, values } of image.configs.values())
    for (const [name, value] of values) yield record("Config", { resourceType, resourceName, name, value });
  for (const { entity: parts, values } of image.quotas.values()) {
    const entity = Object.entries(parts).map(([entityType, entityName]) => ({ entityType, entityName }));
    for (const [key, value] of values) yield record("ClientQuota", { entity, key, value });
  }
  if (nextProducerId !== null) yield record("ProducerIds", { brokerId: -1, brokerEpoch: -1n, nextProducerId });
  for (const acl of image.acls.values()) yield record("AccessControlEntry", acl);
  for (const credential of image.credentials.values()) yield record("UserScramCredential", credential);
  for (const token of image.tokens.values()) yield record("DelegationToken", token);
}

/** @param timestamp That of the last record which the snapshot stands for. */
export function encodeSnapshot(image: ClusterImage, leaderEpoch: number, timestamp: bigint): Uint8Array {
  const batches: Uint8Array[] = [];
  let offset = 0n;
  const addControl = <Type extends ControlType>(
    type: Type,
    fields: Writable<Decoded<(typeof CONTROL_MESSAGES)[Type]["fields"]>>,
  ): void => {
    const value = writeMessage(new ByteWriter(), schemaOf(CONTROL_MESSAGES[type]), 0, fields).written();
    batches.push(controlBatch({ offset: offset++, leaderEpoch, timestamp }, type, value));
  };

  addControl("snapshot-header", { lastContainedLogTimestamp: timestamp });
  if (image.quorum.isDynamic) {
    addControl("kraft-version", { kRaftVersion: 1 });
    const voters = image.quorum.voters.map(({ id, directoryId, endpoints }) => ({
      voterId: id,
      voterDirectoryId: directoryId ?? ZERO_UUID,
      endpoints,
      kRaftVersionFeature: { minSupportedVersion: 0, maxSupportedVersion: 1 },
    }));
    addControl("kraft-voters", { voters });
  }
  let batch: PendingBatch | undefined;
  for (const { value } of recordsOf(image)) {
    batch ??= new PendingBatch(settingsOf({ baseOffset: offset, leaderEpoch }));
    batch.append({ value, timestamp, offset: offset++ });
    if (batch.plainBytes < BATCH_BYTES) continue;
    batches.push(batch.encode());
    batch = undefined;
  }
  if (batch !== undefined) batches.push(batch.encode());
  addControl("snapshot-footer", {});
  return concatBytes(batches);
}
