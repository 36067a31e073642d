import type { Broker } from "./broker.js";
import { runDriver } from "./jvm.js";
import type { KafkaBatch } from "./read-with-kafka.js";

/** `position` counts from the start of the partition's records. */
export type WireBatch = Omit<KafkaBatch, "file"> & { file: null };

export interface WirePartition {
  partition: number;
  errorCode?: number;
  highWatermark?: string;
  abortedTransactions?: { producerId: string; firstOffset: string }[] | null;
  /** The bytes of records, a partial last batch included; null for null. */
  recordsSize: number | null;
  /** Whole batches only. */
  batches: WireBatch[];
}

/** A frame as Kafka's own parser reads it. */
export interface WireReading {
  /** A Fetch frame is a response and a Produce frame is a request. */
  api: "fetch" | "produce";
  version: number;
  correlationId: number;
  /** A topic id is in Kafka's text form: 22 characters of URL-safe base64. */
  topics: { name: string | null; topicId: string | null; partitions: WirePartition[] }[];
}

export interface WireFrame {
  name: string;
  /** The whole frame, from its int32 size on. */
  bytes: Buffer;
  reading: WireReading;
}

/** Exchanges Fetch and Produce frames with the broker on a raw socket. It creates `wire-*` topics, so run it once. */
export async function captureWireFrames(broker: Broker): Promise<WireFrame[]> {
  type Line = Omit<WireFrame, "bytes"> & { base64: string };
  const lines = await runDriver<Line>("WireCapture", [broker.bootstrap], { version: broker.version });
  return lines.map(({ name, base64, reading }) => ({ name, bytes: Buffer.from(base64, "base64"), reading }));
}
