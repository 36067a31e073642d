// A cluster in memory that checks batches and sequences as a broker does, and fails where it is told to.

import { expect } from "vitest";
import { PassingFailure } from "../../src/features/restore/target.js";
import { partitionKey } from "../../src/format/files/names.js";
import { decodeBatches } from "../../src/log/decode-batches.js";

export class FakeTarget {
  clusterId = "new";
  brokers = 2;
  timeoutMs = 5000;
  compressors = {};
  topics = new Map();
  groups = new Map();
  defaults = new Map();
  nextProducerId = 1n;
  /** Asked before each batch: `lose`, `lose-answer`, `kill`, or nothing. */
  faultOf = () => undefined;
  /** Batches of a killed run that have yet to land. */
  late = [];
  isKilled = false;

  logOf({ topic, partition }) {
    return this.topics.get(topic).logs[partition];
  }

  recordsOf(topic, partition = 0) {
    return this.logOf({ topic, partition }).flatMap((batch) => batch.records());
  }

  async describeTopic(name) {
    const topic = this.topics.get(name);
    return topic
      ? {
          partitions: topic.logs.length,
          configs: new Map([...this.defaults, ...topic.configs]),
          ownKeys: new Set(topic.configs.keys()),
        }
      : null;
  }

  async createTopic({ name, partitions, replicationFactor, configs }, isTrial = false) {
    const logs = Array.from({ length: partitions }, () => []);
    if (!isTrial) this.topics.set(name, { logs, replicationFactor, configs: new Map(Object.entries(configs)) });
    return new Map([...this.defaults, ...Object.entries(configs)]);
  }

  async setConfigs(name, changes) {
    const { configs } = this.topics.get(name);
    for (const [key, value] of Object.entries(changes)) value === null ? configs.delete(key) : configs.set(key, value);
  }

  async endOffset(place) {
    return (this.logOf(place).at(-1)?.lastOffset ?? -1n) + 1n;
  }

  async fetch(place, offset) {
    return this.logOf(place).find(({ lastOffset }) => lastOffset >= offset).bytes;
  }

  async newProducer() {
    return { id: this.nextProducerId++, epoch: 0 };
  }

  append(place, bytes) {
    const [log, stored] = [this.logOf(place), Buffer.from(bytes)];
    stored.writeBigInt64BE((log.at(-1)?.lastOffset ?? -1n) + 1n);
    const {
      batches: [batch],
      findings,
    } = decodeBatches(stored, { deep: true });
    const { configs } = this.topics.get(place.topic);
    expect([
      findings,
      batch.magic,
      batch.transactional,
      batch.deleteHorizon,
      batch.timestampType,
      batch.count,
      configs.get("message.timestamp.type") ?? "CreateTime",
    ]).toEqual([[], 2, false, null, "CreateTime", Number(batch.lastOffset - batch.baseOffset) + 1, "CreateTime"]);
    if (bytes.length > Number(configs.get("max.message.bytes") ?? 1_048_588)) throw new Error("too large");
    const inForce = new Map([...this.defaults, ...configs]);
    if (Date.now() - Number(batch.maxTimestamp) > Number(inForce.get("message.timestamp.before.max.ms")))
      throw new Error("too old");
    if (inForce.get("cleanup.policy") === "compact" && batch.records().some(({ key }) => key === null))
      throw new Error("no key");
    const own = log.filter(({ producerId }) => producerId === batch.producerId).slice(-5);
    const same = own.find(({ baseSequence, count }) => baseSequence === batch.baseSequence && count === batch.count);
    if (same) return same.baseOffset;
    if (own.length > 0 && batch.baseSequence !== own.at(-1).baseSequence + own.at(-1).count)
      throw new PassingFailure("out of order");
    log.push(batch);
    return batch.baseOffset;
  }

  landLate(place, bytes) {
    try {
      this.append(place, bytes);
    } catch (error) {
      if (!(error instanceof PassingFailure)) throw error;
    }
  }

  async produce(place, bytes) {
    const fault = this.isKilled ? "kill" : this.faultOf();
    if (fault === "kill") {
      this.isKilled = true;
      this.late.push([place, bytes]);
      throw new Error("killed");
    }
    for (const [where, batch] of this.late.splice(0)) this.landLate(where, batch);
    const offset = fault === "lose" ? null : this.append(place, bytes);
    if (fault) throw new PassingFailure(fault);
    return offset;
  }

  async committedOffsets(group, places) {
    return places.flatMap((place) => this.groups.get(`${group} ${partitionKey(place)}`) ?? []);
  }

  async commitOffsets(group, offsets) {
    for (const offset of offsets) this.groups.set(`${group} ${partitionKey(offset)}`, offset);
  }
}
