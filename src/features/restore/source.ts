// Where a partition's records are read from: its best replica, as a repair from the others would leave it.

import { ascending } from "../../base/collections.js";
import { greatestOf, higher } from "../../base/longs.js";
import { type Offsets, without } from "../../base/ranges.js";
import { NO_BOUNDS } from "../../log/bounds.js";
import type { Partition } from "../../log/partition.js";
import { readPartition } from "../../log/record-stream.js";
import type { LogItem, ScanLogOptions } from "../../log/scan-log.js";
import type { CheckLogsOptions } from "../check/check-logs.js";
import { widest } from "../compare/replica.js";
import { planOnePartition } from "../repair/plan-repair.js";
import { PlannedStorage } from "../repair/planned-storage.js";
import {
  betterBrokers,
  byHealth,
  byProgress,
  byStart,
  divergenceOf,
  headBefore,
  isIntact,
  maybeDeleted,
  NoMetadata,
  type Replica,
  tailBeyond,
} from "../survivors/replicas.js";
import type { SurvivingTopic } from "../survivors/topics.js";
import type { About } from "../survivors/wording.js";
import type { Coordinators } from "../transactions/coordinators.js";
import type { PartitionRestore } from "./result.js";
import type { Notes } from "./wording.js";

export interface Source extends About, Pick<PartitionRestore, "filled"> {
  log: Partition;
  /** Another replica, which has the offsets up to `lastOffset`, where the log has lost its first segments. */
  head: { log: Partition; lastOffset: bigint } | null;
  /** Records below it were deleted, though the first segment may still have them. */
  startOffset: bigint;
  endOffset: bigint;
  /** The first offset of each hole that nothing fills, in order. */
  holes: bigint[];
  /** The first offsets of the transactions whose markers may lie in those holes. */
  doubtful: ReadonlySet<bigint>;
  hasTransactions: boolean;
}

export interface SourceContext {
  options: CheckLogsOptions;
  coordinators(): Promise<Coordinators>;
  isTiered(topic: SurvivingTopic): boolean | null;
  notes: Notes;
}

/** The remote part of a tiered log finds the local part through its owner. */
function withStorage(partition: Partition, storage: Partition["storage"]): Partition {
  const [log, { tier }] = [{ ...partition, storage }, partition];
  if (tier?.remote.owner)
    log.tier = { ...tier, remote: { ...tier.remote, owner: { ...tier.remote.owner, local: log } } };
  return log;
}

/** @param gaps A repair takes these for legal, and leaves them unless a replica fills them. */
async function mend(
  source: Source,
  gaps: readonly Offsets[],
  others: readonly Replica[],
  { options, coordinators, notes }: SourceContext,
): Promise<Source> {
  const { topic, partition, log } = source;
  const { signal, maxBatchBytes, threads } = options;
  const planned = await planOnePartition(
    log,
    others.map((other) => ({ ...other.partition, name: log.name })),
    coordinators,
    { signal, maxBatchBytes, threads, metadata: new NoMetadata(options), acceptLoss: true },
  );
  if (planned.obstacles.length > 0) notes.obstacle("needs-repair", { topic, partition, path: log.path });
  const { lostOffsets } = planned.account;
  const known = [...lostOffsets, ...planned.steps.flatMap(({ restoredOffsets }) => restoredOffsets ?? [])].map(widest);
  const lost = [...lostOffsets, ...without(gaps, known)];
  for (const offsets of lost)
    if (offsets.last === null || offsets.last >= source.startOffset)
      notes.loss("unfilled-hole", { topic, partition, offsets });
  for (const caution of planned.cautions)
    if (caution.code === "unconfirmed-batches")
      notes.caution("unconfirmed-batches", { topic, partition, offsets: caution.offsets });
  return {
    ...source,
    log: withStorage(log, new PlannedStorage(log.storage, log.path, planned.changes)),
    filled: [
      ...source.filled,
      ...planned.steps.flatMap((step) =>
        step.action === "copy-from-replica" && step.restoredOffsets
          ? { replica: step.replica, offsets: step.restoredOffsets }
          : [],
      ),
    ],
    holes: lost.map(({ first }) => first ?? 0n).sort(ascending),
    doubtful: new Set(planned.steps.flatMap((step) => (step.action === "leave-transaction" ? step.firstOffset : []))),
    // The batches that fill a hole may be the only transactional ones.
    hasTransactions: true,
  };
}

function weighOthers(about: About, best: Replica, others: readonly Replica[], notes: Notes): void {
  for (const other of others) {
    const [tail, path] = [tailBeyond(best, other), other.found.path];
    if (tail?.isUncommitted) notes.caution("uncommitted-tail", { ...about, path, offsets: tail.offsets });
    else if (tail !== null)
      notes.loss("other-offsets", { ...about, path, used: best.found.path, offsets: tail.offsets });
    const head = best.partition.tier === undefined ? headBefore(best, other) : null;
    if (head?.isDeleted) notes.caution("earlier-offsets", { ...about, path, offsets: head.offsets });
  }
}

function withHead(source: Source, best: Replica, others: readonly Replica[], notes: Notes): Source {
  const offers = others.flatMap((other) => {
    const head =
      best.partition.tier === undefined && divergenceOf(best, other) === null ? headBefore(best, other) : null;
    return head === null || head.isDeleted ? [] : { other, offsets: head.offsets };
  });
  const [offer] = offers.sort(
    (a, b) => byHealth(a.other, b.other) || byStart(a.other, b.other) || byProgress(a.other, b.other),
  );
  if (offer === undefined) return source;
  const { other, offsets } = offer;
  const { topic, partition } = source;
  if (offsets.last + 1n < best.start)
    notes.loss("unfilled-hole", { topic, partition, offsets: { first: offsets.last + 1n, last: best.start - 1n } });
  return {
    ...source,
    head: { log: other.partition, lastOffset: offsets.last },
    startOffset: higher(source.startOffset, offsets.first),
    filled: [{ replica: other.found.path, offsets }],
    hasTransactions: true,
  };
}

export async function* readSource({ head, log }: Source, options: ScanLogOptions): AsyncGenerator<LogItem> {
  if (head !== null)
    yield* readPartition(head.log, { ...options, bounds: { ...NO_BOUNDS, toOffset: head.lastOffset } });
  yield* readPartition(log, options);
}

/** @param replicas At least one. */
export async function sourceOf(
  topic: SurvivingTopic,
  replicas: readonly Replica[],
  context: SourceContext,
): Promise<Source> {
  const { notes } = context;
  const [best, ...others] = replicas.toSorted(
    (a, b) => byProgress(a, b) || byHealth(a, b) || byStart(a, b) || ascending(a.found.path, b.found.path),
  ) as [Replica, ...Replica[]];
  const about = { topic: topic.name, partition: best.partition.name.partition };
  const brokers = [...betterBrokers(replicas, topic.recorded?.states.get(about.partition))];
  if (brokers.length > 0) notes.loss("out-of-sync", { ...about, brokers, logEndOffset: best.end });
  const isTiered = context.isTiered(topic);
  const first = best.logStartOffset ?? (isTiered ? 0n : best.start);
  if (first < best.start && isTiered !== false && best.partition.tier === undefined)
    notes.loss("remote-offsets", { ...about, offsets: { first, last: best.start - 1n } });

  // A follower learns of a deletion a moment after its leader.
  const sameLog = replicas.filter((replica) => replica.end <= best.end && divergenceOf(best, replica) === null);
  const startOffset = greatestOf(
    sameLog.flatMap(({ logStartOffset }) => logStartOffset ?? []),
    0n,
  );
  const revived = maybeDeleted(best);
  if (revived !== null && revived.last >= startOffset)
    notes.caution("maybe-deleted", { ...about, path: best.found.path, offsets: revived });

  const own: Source = {
    ...about,
    log: best.partition,
    head: null,
    startOffset,
    endOffset: best.end,
    filled: [],
    holes: [],
    doubtful: new Set(),
    hasTransactions: best.hasTransactions || best.partition.tier !== undefined,
  };
  const isCompacted = topic.recorded?.wasCompacted || replicas.some((replica) => replica.isCompacted);
  // A follower of a compacted log copies its leader's gaps, so there only a replica can show one to be a loss.
  const gaps = isCompacted ? [] : best.gaps;
  const isWhole = isIntact(best) && gaps.length === 0;
  const source = withHead(own, best, others, notes);
  weighOthers(about, best, isWhole ? [best, ...others] : others, notes);
  return isWhole ? source : mend(source, gaps, others, context);
}
