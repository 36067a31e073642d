// Checks many partitions at once, and the log directories that hold them.

import { mapConcurrently, once, unlessAborted } from "../../base/tasks.js";
import type { Observation } from "../../findings/observation.js";
import { isDamage, verdictOf, worstVerdict } from "../../findings/verdict.js";
import { type Logs, requirePartitions } from "../../log/open-logs.js";
import { type Partition, segmentPaths } from "../../log/partition.js";
import { ScanScheduler, type Threads } from "../../scan/threads/scheduler.js";
import { MetadataLogs } from "../../state/metadata/read-log.js";
import type { CheckOptions } from "../../storage/options.js";
import { assignmentOf } from "./assignment.js";
import { checkPartition } from "./check-partition.js";
import { digestOf } from "./digest.js";
import { encodeDigest } from "./digest-string.js";
import { type PartitionFacts, scannedSegments } from "./facts.js";
import type { CheckContext, PartitionReading } from "./read-partition.js";
import { noteRemoteCopies } from "./remote/local-losses.js";
import { type CheckedPartition, type CheckResult, generalObservations } from "./result.js";
import { checkLogDirectories } from "./rules/log-directory.js";
import { isInShard, type Shard } from "./shard.js";

export interface CheckLogsOptions extends CheckOptions {
  threads?: Threads | undefined;
  /** Also work out each partition's digest, by which replicas are compared. */
  digest?: boolean | undefined;
  /** Verify runs of batches with one CRC. Only for a check whose result is a report. */
  chainsCrcs?: boolean | undefined;
  /** Read only what a start reads. */
  isStartup?: boolean | undefined;
  /** Read no segment: only check that the objects in tiered storage are there, with their sizes. */
  quick?: boolean | undefined;
  /** Also add up each segment's bytes, by these times. */
  usage?: CheckContext["usage"];
  /** For a caller that needs the same replays. */
  metadata?: MetadataLogs | undefined;
  /** Chooses the partitions whose `facts` are kept in the result. */
  keepsFacts?(facts: PartitionFacts, observations: readonly Observation[], partition: Partition): boolean;
}

/** Enough to keep every worker busy when partitions are small, and few enough to keep memory flat. */
const PARTITIONS_PER_WORKER = 16;
/** A check waits this long, once, if a partition has no segment and its broker may be running. */
const SETTLE_MS = 250;

function summarise(
  partition: Partition,
  { facts, observations, remote }: PartitionReading,
  options: CheckLogsOptions,
): CheckedPartition {
  const segments = scannedSegments(facts).map(({ file, scan: { sizeBytes, batches, ends } }) => ({
    file,
    sizeBytes,
    batches,
    firstOffset: ends?.firstOffset ?? null,
    lastOffset: ends?.lastOffset ?? null,
  }));
  const digest = options.digest ? digestOf(facts, observations) : null;
  return {
    partition,
    brokerId: facts.side?.brokerId ?? null,
    verdict: verdictOf(observations),
    assignment: null,
    segments,
    observations,
    digest: digest && encodeDigest(digest),
    remote,
    facts: options.keepsFacts?.(facts, observations, partition) ? facts : null,
  };
}

/** Checks some partitions of one `Logs`, but not their log directories. */
export async function checkPartitions(
  partitions: readonly Partition[],
  options: CheckLogsOptions = {},
): Promise<CheckedPartition[]> {
  options.signal?.throwIfAborted();
  const storage = partitions[0]?.storage;
  if (storage === undefined) return [];
  const { quick: isQuick = false } = options;
  const scheduler = await ScanScheduler.start(storage, isQuick ? [] : partitions.flatMap(segmentPaths), options);
  const { deep = false, digest = false, chainsCrcs = false, isStartup = false, maxBatchBytes } = options;
  const controls = { signal: scheduler.signal, maxBatchBytes };
  const settled = once(() => new Promise<void>((resolve) => setTimeout(resolve, SETTLE_MS)));
  const { metadata = new MetadataLogs(controls) } = options;
  const context = {
    scheduler,
    deep,
    digest,
    chainsCrcs,
    isStartup,
    isQuick,
    controls,
    metadata,
    settled,
    usage: options.usage,
  };
  try {
    const checked = mapConcurrently(partitions, scheduler.workers * PARTITIONS_PER_WORKER, async (partition) => {
      const found = summarise(partition, await checkPartition(partition, context), options);
      const image = partition.file === null || found.verdict === "damaged" ? await metadata.imageFor(partition) : null;
      found.assignment = assignmentOf(partition.name, found.brokerId, found.observations, image);
      return found;
    });
    return await unlessAborted(checked, options.signal);
  } finally {
    scheduler.close();
  }
}

/** Checks everything in the logs; with `shard`, only that share of the partitions. */
export async function checkLogs(
  logs: Logs,
  options: CheckLogsOptions & { shard?: Shard | undefined } = {},
): Promise<CheckResult> {
  const { shard } = options;
  const partitions = await checkPartitions(
    logs.partitions.filter((partition) => shard === undefined || isInShard(partition, shard)),
    options,
  );
  noteRemoteCopies(partitions);
  const logDirectories = await checkLogDirectories(logs.logDirectories, logs.unread);
  const general = generalObservations({ logs, logDirectories });
  // A node with no partition yet can still be unable to start.
  if (logs.config === null && !general.some(isDamage)) requirePartitions(logs);
  const verdict = worstVerdict([verdictOf(general), ...partitions.map((partition) => partition.verdict)]);
  return { logs, verdict, depth: options.deep ? "records" : "batches", logDirectories, partitions, nodes: [] };
}
