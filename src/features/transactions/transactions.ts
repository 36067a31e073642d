// Finds the open transactions under some paths, and asks their coordinators' records about each.

import { groupBy } from "../../base/collections.js";
import { findingOf } from "../../findings/finding.js";
import { observe, showsAbsence, verdictFor, worstVerdict } from "../../findings/observation.js";
import { TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import { discover, type Target } from "../../log/discover.js";
import { LogDirectories } from "../../log/log-directory.js";
import { MetadataIndex } from "../../state/cluster-topics.js";
import { type ReplayContext, replayLog } from "../../state/replay-log.js";
import { absentShards, inferShardCount } from "../../state/shards.js";
import { type TransactionEntry, TransactionStateReplay } from "../../state/transaction-state.js";
import type { Storage } from "../../storage/storage.js";
import { checkTree, type TreeOptions } from "../check/check-logs.js";
import type { Judgement } from "../check/check-partition.js";
import { type OpenTransaction, openTransactionsOf } from "../check/open-transactions.js";
import { lastOffsetOf } from "../check/report.js";
import type { PartitionTransactions, TransactionReport, TransactionsReport } from "./text.js";

interface Coordinators {
  byProducer: Map<bigint, TransactionEntry>;
  stateShards: TransactionsReport["stateShards"];
  isWhole: boolean;
  findings: TransactionsReport["findings"];
}

const UNFINISHED = ["Ongoing", "PrepareCommit", "PrepareAbort", "PrepareEpochFence"];

async function readCoordinators(context: ReplayContext, targets: readonly Target[]): Promise<Coordinators> {
  const shards = new Map<number, { replay: TransactionStateReplay; end: bigint }>();
  const findings: Coordinators["findings"] = [];
  const own = targets.filter(
    ({ name, file }) => name?.topic === TRANSACTIONS_TOPIC && name.state === null && file === null,
  );
  const { partitions = [] } =
    own.length === 0
      ? {}
      : await checkTree(
          context.tree,
          own.map(({ path }) => path),
        );
  for (const [at, target] of own.entries()) {
    const shard = { replay: new TransactionStateReplay(), end: 0n };
    const skipped = await replayLog(context, target, (batch) => {
      shard.replay.add(batch);
      shard.end = batch.lastOffset;
    });
    const undecodable = shard.replay.undecodable.map((fault) =>
      observe({ code: "undecodable-record", ...fault }, "warning"),
    );
    const checked =
      partitions[at]?.findings.filter(
        ({ code, severity }) => showsAbsence(code) || verdictFor(code, severity) !== "healthy",
      ) ?? [];
    const faults = [...checked, ...[...(checked.length === 0 ? skipped : []), ...undecodable].map(findingOf)];
    findings.push(...faults.map((fault) => ({ ...fault, path: target.path })));
    const partition = target.name?.partition ?? 0;
    if (faults.length === 0 && shard.end >= (shards.get(partition)?.end ?? 0n)) shards.set(partition, shard);
  }
  const ids = new Map(Array.from(shards, ([partition, { replay }]) => [partition, [...replay.entries.keys()]]));
  const topics = own[0] && (await new MetadataIndex(context, targets).topicsFor(own[0]));
  const count = topics?.get(TRANSACTIONS_TOPIC)?.partitions ?? (shards.size === 0 ? null : inferShardCount(ids));
  const entries = [...shards.values()].flatMap(({ replay }) => [...replay.entries.values()]);
  const absent = absentShards(shards, count);
  return {
    byProducer: new Map(entries.flatMap((entry) => entry.producerIds.map((id) => [id, entry] as const))),
    stateShards: { read: [...shards.keys()], absent },
    isWhole: count !== null && absent.length === 0,
    findings,
  };
}

function judged(
  transaction: OpenTransaction,
  { name }: Target,
  { byProducer, isWhole }: Coordinators,
): TransactionReport {
  const entry = byProducer.get(transaction.producerId);
  const about = {
    ...transaction,
    transactionalId: entry?.transactionalId ?? null,
    coordinatorState: entry?.state ?? null,
  };
  if (entry === undefined || name === null)
    return { ...about, status: isWhole && name !== null ? "possibly-hanging" : "unknown" };
  // Ending a transaction can raise the epoch by one. More than that is a later transaction.
  const isInFlight =
    entry.producerEpoch <= transaction.producerEpoch + 1 &&
    UNFINISHED.includes(entry.state) &&
    entry.partitions.includes(`${name.topic}-${name.partition}`);
  return { ...about, status: isInFlight ? "in-flight" : "possibly-hanging" };
}

export async function findTransactions(
  tree: Storage,
  paths: readonly string[],
  options: TreeOptions = {},
): Promise<TransactionsReport> {
  const found = new Map<string, [Target, OpenTransaction[]]>();
  const onJudgement = (target: Target, { facts }: Judgement): void => {
    const open = openTransactionsOf(
      facts.segments.filter((segment) => "scan" in segment),
      facts.side,
    );
    if (open.length > 0 && !target.name?.state) found.set(target.path, [target, open]);
  };
  const report = await checkTree(tree, paths, { ...options, onJudgement });
  // After the logs: a transaction that starts meanwhile is then not taken for one that no coordinator knows.
  const coordinators = await readCoordinators(
    { ...options, tree, logDirectories: new LogDirectories(tree) },
    discover(tree, paths).targets,
  );

  const replicas = groupBy(report.partitions, ({ topic, partition }) => `${topic}-${partition}`);
  const partitions = report.partitions.flatMap(({ path, topic, partition, segments }): PartitionTransactions[] => {
    const [target, open = []] = found.get(path) ?? [];
    const last = lastOffsetOf({ segments });
    if (target === undefined || open[0] === undefined) return [];
    const longer = (replicas.get(`${topic}-${partition}`) ?? []).filter(
      (other) => topic !== null && (lastOffsetOf(other) ?? -1n) > (last ?? -1n) && other.verdict === "healthy",
    );
    const transactions = open.map((transaction): TransactionReport => {
      const hasEnded = longer.some(
        (other) => !found.get(other.path)?.[1].some(({ firstOffset }) => firstOffset === transaction.firstOffset),
      );
      return { ...judged(transaction, target, coordinators), ...(hasEnded && { status: "ended-elsewhere" }) };
    });
    return [
      {
        path,
        topic,
        partition,
        logEndOffset: last === null ? null : last + 1n,
        lastStableOffset: open[0].firstOffset,
        transactions,
      },
    ];
  });
  const faults = [{ path: "", topic: null, findings: report.findings }, ...report.partitions].flatMap(
    ({ path, topic, findings }) =>
      findings
        .filter(({ code, severity }) => topic !== TRANSACTIONS_TOPIC && verdictFor(code, severity) !== "healthy")
        .map((finding) => ({ ...finding, path: path || (finding.file ?? "") })),
  );
  const isHanging = partitions.some(({ transactions }) =>
    transactions.some(({ status }) => status === "possibly-hanging"),
  );
  return {
    schemaVersion: 1,
    verdict: worstVerdict([report.verdict, isHanging ? "damaged" : "healthy"]),
    checkedPartitions: report.partitions.length,
    stateShards: coordinators.stateShards,
    findings: [...faults, ...coordinators.findings],
    partitions,
  };
}
