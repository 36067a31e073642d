// A real cluster as the target of a restore. Every request has a version that Kafka 3.0 to 4.4 answer.

import type { Connection } from "@platformatic/kafka";
import { groupBy } from "../../base/collections.js";
import { messageOf, UsageError } from "../../base/errors.js";
import type {
  CommittedOffset,
  NewTopic,
  Producer,
  Target,
  TargetTopic,
  TopicPartition,
} from "../../features/restore/target.js";
import { type Decoded, schemaOf } from "../../format/messages/declare.js";
import { MessageReader } from "../../format/messages/reader.js";
import { FETCH_RESPONSE } from "../../format/messages/wire-schemas.js";
import { TOPIC_RESOURCE } from "../../state/metadata/image.js";
import { type Address, Brokers, kafkaErrorOf, type Libraries } from "./brokers.js";
import { parseClientConfig } from "./client-config.js";
import { BatchProducer } from "./producer.js";

const [NO_ERROR, OFFSET_OUT_OF_RANGE, UNKNOWN_TOPIC] = [0, 1, 3];
const [SET_CONFIG, DELETE_CONFIG] = [0, 1] as const;
const SET_ON_TOPIC = 1;
const LATEST = -1n;
const NONE = -1;

const byTopic = <T extends TopicPartition>(places: readonly T[]): [string, T[]][] => [
  ...groupBy(places, ({ topic }) => topic),
];

const configMap = (configs: readonly { name: string; value: string | null | undefined }[]): Map<string, string> =>
  new Map(configs.flatMap(({ name, value }) => (value == null ? [] : [[name, value]])));

export class Cluster implements Target {
  readonly timeoutMs: number;
  readonly compressors: Target["compressors"];
  private readonly apis: Libraries;
  private readonly producer: BatchProducer;

  constructor(
    private readonly links: Brokers,
    readonly clusterId: string,
    readonly brokers: number,
  ) {
    this.apis = links.libraries;
    this.timeoutMs = links.config.timeoutMs;
    this.producer = new BatchProducer(links);
    const { lz4, snappy } = this.apis.compressionsAlgorithms;
    this.compressors = {
      lz4: (bytes) => lz4.compressSync(Buffer.from(bytes)),
      snappy: (bytes) => snappy.compressSync(Buffer.from(bytes)),
    };
  }

  private ask<T>(
    find: () => Promise<Address>,
    request: (connection: Connection, address: Address) => Promise<T>,
  ): Promise<T> {
    return this.links.persist(async () => {
      const address = await find();
      return this.links.ask(address, (connection) => request(connection, address));
    });
  }

  describeTopic(name: string): Promise<TargetTopic | null> {
    return this.links.persist(async () => {
      const { topics, brokers } = await this.links.metadata([name]);
      const { errorCode = UNKNOWN_TOPIC, partitions = [] } = topics[0] ?? {};
      if (errorCode === UNKNOWN_TOPIC) return null;
      if (errorCode !== NO_ERROR)
        throw this.links.failureOf(brokers[0] as Address, errorCode, `the topic ${name} cannot be described`);
      const resources = [{ resourceType: TOPIC_RESOURCE, resourceName: name, configurationKeys: null } as const];
      const { results } = await this.links.askAny((connection) =>
        this.apis.describeConfigsV4.api.async(connection, resources, false, false),
      );
      const configs = results.flatMap((result) => result.configs);
      const ownKeys = new Set(
        configs.flatMap(({ name: key, configSource }) => (configSource === SET_ON_TOPIC ? key : [])),
      );
      return { partitions: partitions.length, configs: configMap(configs), ownKeys };
    });
  }

  async createTopic(
    { name, partitions, replicationFactor, configs }: NewTopic,
    isTrial: boolean,
  ): Promise<Map<string, string>> {
    const topic = {
      name,
      numPartitions: partitions,
      replicationFactor,
      assignments: [],
      configs: Object.entries(configs).map(([key, value]) => ({ name: key, value })),
    };
    let tries = 0;
    const answer = await this.ask(
      () => this.links.controller(),
      (connection) => {
        const isRepeat = tries++ > 0;
        // The answer to an earlier try may have been lost.
        return this.apis.createTopicsV7.api
          .async(connection, [topic], this.timeoutMs, isTrial)
          .catch((error: unknown) =>
            isRepeat && kafkaErrorOf(error) === "TOPIC_ALREADY_EXISTS" ? null : Promise.reject(error),
          );
      },
    );
    return configMap(answer?.topics[0]?.configs ?? []);
  }

  async setConfigs(topic: string, configs: Readonly<Record<string, string | null>>): Promise<void> {
    const changes = Object.entries(configs).map(([name, value]) =>
      value === null ? { name, configOperation: DELETE_CONFIG } : { name, configOperation: SET_CONFIG, value },
    );
    await this.ask(
      () => this.links.controller(),
      (connection) =>
        this.apis.incrementalAlterConfigsV1.api.async(
          connection,
          [{ resourceType: TOPIC_RESOURCE, resourceName: topic, configs: changes }],
          false,
        ),
    );
  }

  async endOffset(place: TopicPartition): Promise<bigint> {
    const wanted = [
      {
        name: place.topic,
        partitions: [{ partitionIndex: place.partition, currentLeaderEpoch: NONE, timestamp: LATEST }],
      },
    ];
    const { topics } = await this.ask(
      () => this.links.leaderOf(place),
      (connection) => this.apis.listOffsetsV6.api.async(connection, NONE, 0, wanted),
    );
    return topics[0]?.partitions[0]?.offset as bigint;
  }

  /** The client's own reader would decode the records, and cannot for every codec. */
  fetch(place: TopicPartition, fetchOffset: bigint): Promise<Uint8Array> {
    const { createAPI, fetchV12 } = this.apis;
    const partitions = [
      {
        partition: place.partition,
        currentLeaderEpoch: NONE,
        fetchOffset,
        lastFetchedEpoch: NONE,
        partitionMaxBytes: 1,
      },
    ];
    const api = createAPI<[], Decoded<typeof FETCH_RESPONSE.fields>>(
      fetchV12.api.key,
      fetchV12.api.version,
      () => fetchV12.createRequest(0, 0, 1, 0, 0, NONE, [{ topicId: place.topic, partitions }], [], ""),
      (_id, _key, version, reader) =>
        new MessageReader(new Uint8Array(reader.buffer.buffer)).read(schemaOf(FETCH_RESPONSE), version),
    );
    return this.ask(
      () => this.links.leaderOf(place),
      async (connection, address) => {
        const answer = await api.async(connection);
        const { errorCode = answer.errorCode, records = null } = answer.responses[0]?.partitions[0] ?? {};
        if (errorCode !== NO_ERROR && errorCode !== OFFSET_OUT_OF_RANGE)
          throw this.links.failureOf(address, errorCode, null);
        return records ?? new Uint8Array(0);
      },
    );
  }

  async newProducer(): Promise<Producer> {
    const { producerId, producerEpoch } = await this.links.persist(() =>
      this.links.askAny((connection) => this.apis.initProducerIdV4.api.async(connection, null, 0, -1n, NONE)),
    );
    return { id: producerId, epoch: producerEpoch };
  }

  produce(place: TopicPartition, batch: Uint8Array): Promise<bigint> {
    return this.producer.produce(place, batch);
  }

  private askCoordinator<T>(group: string, request: (connection: Connection) => Promise<T>): Promise<T> {
    const find = async (): Promise<Address> =>
      (await this.links.askAny((connection) => this.apis.findCoordinatorV4.api.async(connection, 0, [group])))
        .coordinators[0] as Address;
    return this.ask(find, request).catch((error: unknown) => {
      const hint = kafkaErrorOf(error) === "UNKNOWN_MEMBER_ID" ? " It has members there: stop its consumers." : "";
      throw new UsageError(`The offsets of the group ${group} cannot be set: ${messageOf(error)}${hint}`);
    });
  }

  async committedOffsets(group: string, places: readonly TopicPartition[]): Promise<CommittedOffset[]> {
    const topics = byTopic(places).map(([name, own]) => ({
      name,
      partitionIndexes: own.map(({ partition }) => partition),
    }));
    const { groups } = await this.askCoordinator(group, (connection) =>
      this.apis.offsetFetchV8.api.async(connection, [{ groupId: group, memberEpoch: NONE, topics }], true),
    );
    return (groups[0]?.topics ?? []).flatMap(({ name: topic, partitions }) =>
      partitions.flatMap(({ partitionIndex: partition, committedOffset: offset, metadata }) =>
        offset < 0n ? [] : { topic, partition, offset, metadata: metadata ?? "" },
      ),
    );
  }

  async commitOffsets(group: string, offsets: readonly CommittedOffset[]): Promise<void> {
    const topics = byTopic(offsets).map(([name, own]) => ({
      name,
      partitions: own.map(({ partition, offset, metadata }) => ({
        partitionIndex: partition,
        committedOffset: offset,
        committedLeaderEpoch: NONE,
        committedMetadata: metadata,
      })),
    }));
    await this.askCoordinator(group, (connection) =>
      this.apis.offsetCommitV8.api.async(connection, group, NONE, "", null, topics),
    );
  }
}

/** Fails at once if no broker answers, since a wrong address or password does not pass. */
export async function withCluster<T>(
  bootstrap: readonly Address[],
  configFile: { path: string; bytes: Uint8Array } | null,
  use: (cluster: Cluster) => Promise<T>,
): Promise<T> {
  const libraries = await import("./libraries.js").catch((error: unknown) => {
    throw new UsageError(
      `restore needs kafka-client.cjs beside the program, as the package has it: ${messageOf(error).split("\n")[0]}`,
    );
  });
  const links = new Brokers(libraries, bootstrap, parseClientConfig(configFile, libraries));
  try {
    const { clusterId, brokers } = await links.metadata([]).catch((error: unknown) => {
      const hint = /closed|timed out/i.test(messageOf(error))
        ? " Does --command-config have the listener's security.protocol?"
        : "";
      throw new UsageError(`Cannot reach the cluster at ${messageOf(error)}${hint}`);
    });
    return await use(new Cluster(links, clusterId ?? "", brokers.length));
  } finally {
    links.close();
  }
}
