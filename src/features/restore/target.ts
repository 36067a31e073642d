// What a restore needs of the cluster that it writes to.

import type { Codec } from "../../codec/codecs.js";
import type { Compressor } from "../../codec/compress.js";

export interface TopicPartition {
  topic: string;
  partition: number;
}

export interface TargetTopic {
  partitions: number;
  /** Every config in force, defaults included. */
  configs: ReadonlyMap<string, string>;
  /** The names of those that the topic sets itself. */
  ownKeys: ReadonlySet<string>;
}

export interface NewTopic {
  name: string;
  partitions: number;
  replicationFactor: number;
  configs: Readonly<Record<string, string>>;
}

export interface Producer {
  id: bigint;
  epoch: number;
}

export type CommittedOffset = TopicPartition & { offset: bigint; metadata: string };

/** A failure that may pass, such as a change of leader. What was sent may or may not have been written. */
export class PassingFailure extends Error {}

/** Every call but `produce` waits out passing failures by itself. */
export interface Target {
  clusterId: string;
  brokers: number;
  /** How long to keep trying while nothing succeeds. */
  timeoutMs: number;
  compressors: Readonly<Partial<Record<Codec, Compressor>>>;
  describeTopic(name: string): Promise<TargetTopic | null>;
  /**
   * Returns the configs that it has, defaults included.
   * @param isTrial Only asks whether the cluster would.
   */
  createTopic(topic: NewTopic, isTrial: boolean): Promise<ReadonlyMap<string, string>>;
  /** Null removes a config. */
  setConfigs(topic: string, configs: Readonly<Record<string, string | null>>): Promise<void>;
  /** The high watermark. */
  endOffset(place: TopicPartition): Promise<bigint>;
  /** The stored batches from the one that has this offset on; at least one, unless the offset has been deleted. */
  fetch(place: TopicPartition, offset: bigint): Promise<Uint8Array>;
  newProducer(): Promise<Producer>;
  /** Returns the batch's offset once every in-sync replica has it. Batches of one partition are sent in order. */
  produce(place: TopicPartition, batch: Uint8Array): Promise<bigint>;
  committedOffsets(group: string, places: readonly TopicPartition[]): Promise<CommittedOffset[]>;
  commitOffsets(group: string, offsets: readonly CommittedOffset[]): Promise<void>;
}
