// Sends finished batches. Those that wait for the same broker share a request, which takes one of each partition.

import { groupBy } from "../../base/collections.js";
import { PassingFailure, type TopicPartition } from "../../features/restore/target.js";
import { partitionKey } from "../../format/files/names.js";
import { type Address, addressText, type Brokers, type Libraries } from "./brokers.js";

type Answer = ReturnType<Libraries["produceV9"]["parseResponse"]>;

interface Waiting extends TopicPartition {
  leader: Address;
  batch: Uint8Array;
  resolve(offset: bigint): void;
  reject(error: unknown): void;
}

const ALL_REPLICAS = -1;
const REQUEST_BYTES = 1024 * 1024;

export class BatchProducer {
  private readonly waiting: Waiting[] = [];

  constructor(private readonly brokers: Brokers) {}

  produce(place: TopicPartition, batch: Uint8Array): Promise<bigint> {
    // Waiting for metadata here could let a later batch overtake this one.
    const leader = this.brokers.knownLeaderOf(place);
    if (leader === undefined) return Promise.reject(new PassingFailure(`${partitionKey(place)} has no known leader.`));
    return new Promise((resolve, reject) => {
      if (this.waiting.push({ ...place, leader, batch, resolve, reject }) === 1) setImmediate(() => this.flush());
    });
  }

  private flush(): void {
    for (let left of groupBy(this.waiting.splice(0), ({ leader }) => addressText(leader)).values()) {
      while (left.length > 0) {
        const [seen, request, later] = [new Set<string>(), [] as Waiting[], [] as Waiting[]];
        let sizeBytes = 0;
        for (const item of left) {
          const isTaken = seen.size < seen.add(partitionKey(item)).size && sizeBytes < REQUEST_BYTES;
          (isTaken ? request : later).push(item);
          if (isTaken) sizeBytes += item.batch.length;
        }
        void this.send(request);
        left = later;
      }
    }
  }

  /** The client's own request would encode the records again. */
  private encode(items: readonly Waiting[]): ReturnType<Libraries["Writer"]["create"]> {
    return this.brokers.libraries.Writer.create()
      .appendString(null)
      .appendInt16(ALL_REPLICAS)
      .appendInt32(this.brokers.config.connection.requestTimeout as number)
      .appendArray([...groupBy(items, ({ topic }) => topic)], (ofTopic, [topic, own]) => {
        ofTopic.appendString(topic).appendArray(own, (writer, { partition, batch }) => {
          writer.appendInt32(partition).appendBytes(Buffer.from(batch.buffer, batch.byteOffset, batch.length));
        });
      })
      .appendTaggedFields();
  }

  private async send(items: readonly Waiting[]): Promise<void> {
    const { leader } = items[0] as Waiting;
    const { createAPI, produceV9 } = this.brokers.libraries;
    const api = createAPI<[], Answer>(
      produceV9.api.key,
      produceV9.api.version,
      () => this.encode(items),
      produceV9.parseResponse,
    );
    try {
      const { responses } = await this.brokers.ask(leader, (connection) =>
        api.async(connection).catch((error: { response?: Answer }) => error.response ?? Promise.reject(error)),
      );
      for (const { topic, partition, resolve, reject } of items) {
        const answer = responses
          .find(({ name }) => name === topic)
          ?.partitionResponses.find(({ index }) => index === partition);
        const reason = answer?.recordErrors[0]?.batchIndexErrorMessage ?? answer?.errorMessage ?? null;
        if (answer?.errorCode === 0) resolve(answer.baseOffset);
        else reject(this.brokers.failureOf(leader, answer?.errorCode ?? -1, reason));
      }
    } catch (error) {
      for (const { reject } of items) reject(error);
    }
  }
}
