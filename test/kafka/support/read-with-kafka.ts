import { runDriver, type VersionOption } from "./jvm.js";

/** "<first 16 hex digits of the SHA-256>:<length>", or null for null. */
export type Fingerprint = string | null;

export interface KafkaRecord {
  offset: string;
  timestamp: string;
  key: Fingerprint;
  value: Fingerprint;
  headers: [name: string, value: Fingerprint][];
}

/** A batch as Kafka reads it. 64-bit numbers are decimal strings; a field that the format lacks is -1. */
export interface KafkaBatch {
  /** The segment's name, with no directory. */
  file: string;
  position: number;
  size: number;
  magic: 0 | 1 | 2;
  codec: "none" | "gzip" | "snappy" | "lz4" | "zstd";
  /** For magic 0 and 1, the offset of the first record inside. */
  baseOffset: string;
  lastOffset: string;
  count: number;
  leaderEpoch: number;
  producerId: string;
  producerEpoch: number;
  baseSequence: number;
  transactional: boolean;
  control: boolean;
  timestampType: "CreateTime" | "LogAppendTime" | "NoTimestampType";
  maxTimestamp: string;
  /** Unsigned. */
  crc: number;
  /** Control records too. */
  records: KafkaRecord[];
}

/**
 * Reads every segment of a partition, or of several in one JVM run, with Kafka's own classes.
 * A preallocated or torn tail ends a segment; other damage that Kafka notices rejects the promise.
 */
export function readWithKafka(partitionDir: string, options?: VersionOption): Promise<KafkaBatch[]>;
export function readWithKafka(partitionDirs: string[], options?: VersionOption): Promise<KafkaBatch[][]>;
export async function readWithKafka(
  dirs: string | string[],
  options: VersionOption = {},
): Promise<KafkaBatch[] | KafkaBatch[][]> {
  const lines = await runDriver<KafkaBatch | "next partition">("ReadLog", [dirs].flat(), options);
  const partitions: KafkaBatch[][] = [];
  for (const line of lines) {
    if (line === "next partition") partitions.push([]);
    else partitions.at(-1)?.push(line);
  }
  return Array.isArray(dirs) ? partitions : partitions.flat();
}
