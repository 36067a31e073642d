// Where the bytes of some logs are, and why they have not been deleted.

import { groupBy, sum } from "../../base/collections.js";
import { higher } from "../../base/longs.js";
import { mapConcurrently } from "../../base/tasks.js";
import { findingOf } from "../../findings/finding.js";
import { isTrouble } from "../../findings/verdict.js";
import { isLeftover, METADATA_TOPIC } from "../../format/files/names.js";
import type { ServerConfig } from "../../format/files/server-config.js";
import { type Logs, onlyTopics } from "../../log/open-logs.js";
import { isServed, type Partition } from "../../log/partition.js";
import { MetadataLogs } from "../../state/metadata/read-log.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { ReadControls } from "../../storage/options.js";
import { type CheckLogsOptions, checkLogs } from "../check/check-logs.js";
import { type CheckedPartition, observationsByPath } from "../check/result.js";
import { divergenceOf } from "../survivors/replicas.js";
import { type Coordinators, readCoordinators } from "../transactions/coordinators.js";
import type { TransactionReport } from "../transactions/result.js";
import { withStatus } from "../transactions/status.js";
import { causesOf, type Held, SLACK_MS } from "./causes.js";
import { hasEveryBatchOf } from "./copies.js";
import { countKeys } from "./keys.js";
import { daysOf, type Measured, measuredOf, otherFilesOf, producersOf, totalsOf } from "./measured.js";
import { policyOf, type Rules, rulesOf } from "./policy.js";
import { remedyOf } from "./remedies.js";
import type { Cause, PartitionUsage, UsageReport } from "./result.js";

export interface UsageOptions extends CheckLogsOptions {
  topics?: readonly string[] | undefined;
  /** The brokers' own, for the topics that set no retention. */
  config?: ServerConfig | undefined;
}

interface Read extends CheckedPartition {
  measured: Measured;
  rules: Rules | null;
}

const largestFirst = (a: { sizeBytes: number }, b: { sizeBytes: number }): number => b.sizeBytes - a.sizeBytes;

/** A controller writes twice a second, so its last record says when these disks were last in use. */
async function timeOf(partitions: readonly Partition[], metadata: MetadataLogs): Promise<bigint> {
  let latest = 0n;
  for (const log of new Set(partitions.flatMap(({ logDirectory }) => logDirectory?.metadataLog ?? [])))
    latest = higher(latest, (await metadata.replay(log))?.timestamp ?? 0n);
  return latest || BigInt(Date.now());
}

/** A served replica that has been read, and has every record of this stray directory. */
async function copyOf(read: Read, replicas: readonly Read[], controls: ReadControls): Promise<string | null> {
  const {
    measured: { contents: own, otherNames },
    partition,
  } = read;
  const isKnown = read.verdict === "healthy" && partition.archive === null && !otherNames.some(isLeftover);
  if (partition.name?.state !== "stray" || !isKnown) return null;
  const covers = ({ measured: { contents: other }, verdict, partition: served }: Read): boolean =>
    isServed(served) &&
    served.archive === null &&
    served.remote === undefined &&
    served.name?.partition === partition.name?.partition &&
    verdict === "healthy" &&
    higher(other.start, other.logStartOffset ?? 0n) <= own.start &&
    other.end >= own.end &&
    divergenceOf(own, other) === null;
  for (const { partition: other } of replicas.filter(covers))
    if (await hasEveryBatchOf(partition, other, own.start, controls).catch(nullIfUnreadable)) return other.path;
  return null;
}

/** The first open transaction, which another replica may show to have ended. */
function transactionOf(
  read: Read,
  replicas: readonly Read[],
  coordinators: Coordinators | null,
): TransactionReport | undefined {
  const [first] = read.measured.open;
  if (first === undefined || coordinators === null) return undefined;
  const hasEnded = replicas.some(
    ({ measured: { contents, open }, partition }) =>
      partition.name?.partition === read.partition.name?.partition &&
      contents.end > read.measured.contents.end &&
      !open.some(({ firstOffset }) => firstOffset === first.firstOffset),
  );
  const report = withStatus(first, read.partition.name, coordinators);
  return hasEnded
    ? { ...report, status: "ended-elsewhere", isAbortSafe: false }
    : { ...report, isAbortSafe: report.isAbortSafe && !first.isDoubtful };
}

function heldIn(
  read: Read,
  replicas: readonly Read[],
  coordinators: Coordinators | null,
  asOf: bigint,
  copy: string | null,
): Held[] {
  const { partition, measured, rules, verdict } = read;
  const { segments, contents, isWholeCopy, sizeBytes } = measured;
  const state = partition.name?.state;
  if (state) return [{ code: "set-aside", state, copy, sizeBytes }];
  if (partition.remote !== undefined || partition.name?.topic === METADATA_TOPIC) return [];
  const [cleanerOffset, transaction] = [
    isWholeCopy ? contents.cleanerOffset : undefined,
    transactionOf(read, replicas, coordinators),
  ];
  // One segment by itself says nothing of the log around it.
  const known = partition.file === null ? rules : null;
  return causesOf({
    segments,
    rules: known,
    asOfMs: Number(asOf),
    highWatermark: contents.highWatermark,
    cleanerOffset,
    isDamaged: verdict === "damaged",
    transaction,
  });
}

export async function measureUsage(all: Logs, options: UsageOptions = {}): Promise<UsageReport> {
  const [logs, metadata] = [onlyTopics(all, options.topics), new MetadataLogs(options)];
  const asOf = await timeOf(logs.partitions, metadata);
  const [rulesBy, measuredBy] = [new Map<Partition, Rules | null>(), new Map<Partition, Measured>()];
  for (const partition of logs.partitions)
    rulesBy.set(
      partition,
      partition.name?.state ? null : rulesOf(partition, await metadata.imageFor(partition), options.config ?? null),
    );
  const checked = await checkLogs(logs, {
    ...options,

    chainsCrcs: true,
    metadata,
    // A copy of the metadata may be older than the other disks, so only the clock says what lies in the future.
    usage: (partition) => ({
      expiredBefore: Number(asOf) - (rulesBy.get(partition)?.retentionMs ?? Number.POSITIVE_INFINITY),
      futureAfter: Date.now() + SLACK_MS,
    }),
    keepsFacts: (facts, _, partition) => !measuredBy.set(partition, measuredOf(facts)),
  });
  const reads = checked.partitions.map(
    (found): Read => ({
      ...found,
      measured: measuredBy.get(found.partition) as Measured,
      rules: rulesBy.get(found.partition) ?? null,
    }),
  );
  const blocking = new Set(
    reads.flatMap(({ measured, rules }) => (rules?.compacts ? measured.open.map(({ producerId }) => producerId) : [])),
  );
  const coordinators = blocking.size === 0 ? null : await readCoordinators(all, options, blocking);
  const byId = groupBy(reads, ({ measured }) => measured.contents.topicId);

  const causes: Cause[] = [];
  const partitions = await mapConcurrently(reads, 1, async (read): Promise<PartitionUsage> => {
    const { partition, measured, rules, remote } = read;
    const place = {
      path: partition.path,
      topic: partition.name?.topic ?? null,
      partition: partition.name?.partition ?? null,
    };
    const { sizeBytes, leftovers } = await otherFilesOf(partition, measured);
    const replicas = (measured.contents.topicId && byId.get(measured.contents.topicId)) || [];
    const held = heldIn(read, replicas, coordinators, asOf, await copyOf(read, replicas, options));
    if (leftovers.length > 0)
      held.push({ code: "leftovers", files: leftovers.length, sizeBytes: sum(leftovers, Number) });
    for (const cause of held) causes.push({ ...cause, ...place });
    const hasKeys = remote === undefined && place.topic !== METADATA_TOPIC;
    const keys = options.deep && hasKeys ? await countKeys(partition, options).catch(nullIfUnreadable) : null;
    const state = remote === undefined ? (partition.name?.state ?? null) : "remote";
    const totals = totalsOf([remote === undefined ? measured : { ...measured, sizeBytes: remote.storedBytes }]);
    return {
      ...place,
      state,
      ...totals,
      segments: measured.segments.length,
      otherBytes: sizeBytes + measured.indexBytes,
      policy: rules && policyOf(rules),
      ...(keys && { keys }),
    };
  });

  // A bucket's bytes count only where nothing else was given.
  const isAllRemote = reads.every(({ remote }) => remote !== undefined);
  const isCounted = (remote: unknown): boolean => remote === undefined || isAllRemote;
  const counted = partitions.filter((_, at) => isCounted(reads[at]?.remote));
  const measured = groupBy(
    reads.filter(({ remote }) => isCounted(remote)),
    ({ partition }) => partition.name?.topic ?? null,
  );
  const byTopic = new Map(Array.from(measured, ([topic, own]) => [topic, own.map((read) => read.measured)]));
  return {
    schemaVersion: 1,
    verdict: checked.verdict,
    asOf,
    ...totalsOf(counted),
    otherBytes: sum(counted, ({ otherBytes }) => otherBytes),
    topics: Array.from(
      groupBy(counted, ({ topic }) => topic),
      ([topic, own]) => ({ topic, directories: own.length, ...totalsOf(own) }),
    ).sort(largestFirst),
    partitions: partitions.sort(largestFirst),
    producers: producersOf(byTopic),
    causes: causes.sort(largestFirst).map((cause) => ({ ...cause, ...remedyOf(cause) })),
    days: daysOf([...byTopic.values()].flat()),
    findings: observationsByPath(checked).flatMap(({ path, observation }) =>
      isTrouble(observation) ? { ...findingOf(observation), path } : [],
    ),
  };
}
