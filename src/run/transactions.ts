// Finds the open transactions under some paths, and asks their coordinators' records about each.
import { observe, verdictFor, worstVerdict } from "../check/observation.js";
import { type OpenTransaction, openTransactionsOf } from "../check/open-transactions.js";
import { TRANSACTIONS_TOPIC } from "../format/names.js";
import { absentShards, inferShardCount } from "../replay/shards.js";
import { type TransactionEntry, TransactionStateReplay } from "../replay/transaction-state.js";
import { findingOf } from "../report/finding.js";
import type { PartitionTransactions, TransactionReport, TransactionsReport } from "../report/transactions.js";
import type { Judgement } from "./check-target.js";
import { checkTree, type TreeOptions } from "./check-tree.js";
import { discover, type Target } from "./discover.js";
import type { FileTree } from "./file-tree.js";
import { LogDirectories } from "./log-directory.js";
import { MetadataIndex } from "./metadata-index.js";
import { type ReplayContext, replayLog } from "./replay-log.js";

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
  for (const target of own) {
    const shard = { replay: new TransactionStateReplay(), end: 0n };
    const skipped = await replayLog(context, target, (batch) => {
      shard.replay.add(batch);
      shard.end = batch.lastOffset;
    });
    const faults = [
      ...skipped,
      ...shard.replay.undecodable.map((fault) => observe({ code: "undecodable-record", ...fault }, "warning")),
    ];
    findings.push(...faults.map((fault) => ({ ...findingOf(fault), path: target.path })));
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
  const isInFlight = UNFINISHED.includes(entry.state) && entry.partitions.includes(`${name.topic}-${name.partition}`);
  return { ...about, status: isInFlight ? "in-flight" : "possibly-hanging" };
}

export async function findTransactions(
  tree: FileTree,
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

  const partitions = report.partitions.flatMap(({ path, topic, partition, segments }): PartitionTransactions[] => {
    const [target, open = []] = found.get(path) ?? [];
    const last = segments.findLast(({ lastOffset }) => lastOffset !== null)?.lastOffset ?? null;
    if (target === undefined || open[0] === undefined) return [];
    const transactions = open.map((transaction) => judged(transaction, target, coordinators));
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
