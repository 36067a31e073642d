import type { Broker } from "./broker.js";
import { runDriver } from "./jvm.js";

export interface ConsumeRequest {
  topic: string;
  partition: number;
  from: string | number | bigint;
  /** read_uncommitted by default. */
  isolation?: "read_committed" | "read_uncommitted";
}

export interface ConsumeResult {
  /** The records delivered, up to the end or the failure. */
  offsets: string[];
  /** The exception and its causes, one a line, or a note that the consumer was stuck. */
  error: string | null;
}

/** Has a real consumer, which checks CRCs, seek and read to the partition's end. A list shares one JVM run. */
export function consume(broker: Broker, request: ConsumeRequest): Promise<ConsumeResult>;
export function consume(broker: Broker, requests: ConsumeRequest[]): Promise<ConsumeResult[]>;
export async function consume(
  broker: Broker,
  requests: ConsumeRequest | ConsumeRequest[],
): Promise<ConsumeResult | ConsumeResult[] | undefined> {
  const args = [requests]
    .flat()
    .flatMap(({ topic, partition, from, isolation = "read_uncommitted" }) => [topic, partition, from, isolation])
    .map(String);
  const results = await runDriver<ConsumeResult>("Consume", [broker.bootstrap, ...args], { version: broker.version });
  return Array.isArray(requests) ? results : results[0];
}
