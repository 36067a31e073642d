import type { Broker } from "./broker.js";
import { runDriver } from "./jvm.js";

export interface WorkloadOptions {
  /** A whole number that multiplies the segment size (12 KiB) and, up to 16, the batch size (about 1 KiB). */
  scale?: number;
  /** Segments in each partition, the active one included. At least 3. */
  segments?: number;
}

/**
 * Fills a fresh broker through real producers and consumers, and returns the names of the topics, each of which
 * has one partition. test/fixtures/README.md lists what they hold.
 */
export function writeWorkload(broker: Broker, { scale = 1, segments = 3 }: WorkloadOptions = {}): Promise<string[]> {
  const args = [broker.bootstrap, broker.logDir, String(scale), String(segments)];
  return runDriver<string>("Workload", args, { version: broker.version });
}
