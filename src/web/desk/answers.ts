// The answers about a node or a cluster: the commands' own results and wording, as blocks.

import { groupBy } from "../../base/collections.js";
import { compareReplicas, readGroups, readMetadata, readTransactions, readUsage } from "../../calls/questions.js";
import type { LogSource } from "../../calls/source.js";
import { COMPARISON_VERDICTS, type Comparison } from "../../features/compare/result.js";
import { formatComparison } from "../../features/compare/text.js";
import { formatGroups } from "../../features/groups/text.js";
import type { MetadataReport } from "../../features/metadata/metadata.js";
import { writeSummary } from "../../features/metadata/text.js";
import { VIEW_WRITERS, writeTable } from "../../features/metadata/views-text.js";
import { formatTransactions } from "../../features/transactions/text.js";
import { formatUsage } from "../../features/usage/text.js";
import { reportText } from "../../findings/text.js";
import type { ServerConfig } from "../../format/files/server-config.js";
import type { ScanControls } from "../../storage/options.js";
import { type Block, type Terminal, TerminalText } from "../../text/terminal.js";
import { counted, formatOffsets } from "../../text/units.js";

export type Question = "groups" | "transactions" | "topics" | "usage" | "replicas";

export interface Answer {
  /** What the command prints with `--json`. */
  result: object;
  blocks: Block[];
}

const STATE_TITLES = {
  configs: "Configs",
  brokers: "Brokers",
  quorum: "Quorum",
  acls: "Access",
  quotas: "Quotas",
} as const;

/** Every node has a copy of the metadata, so only the best is laid out. */
function writeTopics({ verdict, logs, findings }: MetadataReport, terminal: Terminal): void {
  const isWhole = (log: (typeof logs)[number]): number => Number(log.isStartCovered && log.isContinuous);
  const clusters = groupBy(
    logs.toSorted((a, b) => isWhole(b) - isWhole(a) || Number(b.logEndOffset - a.logEndOffset)),
    ({ clusterId }) => clusterId,
  );
  const which =
    logs.length > clusters.size ? " The state below is from the whole copy that goes furthest, if there is one." : "";
  const out = reportText(terminal, verdict, `${counted(logs.length, "metadata log")}.${which}`);
  for (const { file, message } of findings) out.paragraph("", `${file}: ${message}`);
  for (const [best, ...others] of clusters.values()) {
    if (best === undefined) continue;
    const { state } = best;
    writeSummary(out, best);
    out.heading("Topics");
    const configsOf = (configs: Record<string, string>): string =>
      Object.entries(configs)
        .map((pair) => pair.join("="))
        .join(", ");
    writeTable(
      out,
      "topics",
      "TOPIC PARTITIONS ID CONFIGS",
      state.topics.map(({ name, partitions, id, configs }) => [name, partitions.length, id, configsOf(configs)]),
    );
    out.heading("Partitions");
    const rows = state.topics.flatMap(({ name, partitions }) =>
      partitions.map(({ partition, leader, replicas, isr, leaderEpoch }) => [
        `${name}-${partition}`,
        leader ?? "none",
        replicas,
        isr,
        leaderEpoch,
      ]),
    );
    writeTable(out, "partitions", "PARTITION LEADER REPLICAS ISR LEADER-EPOCH", rows);
    for (const [view, title] of Object.entries(STATE_TITLES)) {
      out.heading(title);
      VIEW_WRITERS[view as keyof typeof STATE_TITLES](out, state);
    }
    for (const other of others) writeSummary(out, other);
  }
}

/** A column for each log directory. */
function writeReplicas(comparison: Comparison, terminal: Terminal): void {
  formatComparison(comparison, terminal);
  const details = terminal.blocks?.splice(1) ?? [];
  const directoryOf = (path: string): string => path.replace(/\/[^/]*$/, "");
  const directories = [
    ...new Set(comparison.partitions.flatMap(({ replicas }) => replicas.map(({ path }) => directoryOf(path)))),
  ];
  const rows = comparison.partitions
    .toSorted((a, b) => COMPARISON_VERDICTS.indexOf(a.verdict) - COMPARISON_VERDICTS.indexOf(b.verdict))
    .map(({ topic, partition, verdict, replicas, damage }) => {
      const textOf = ({ path, firstOffset, lastOffset }: (typeof replicas)[number]): string =>
        (lastOffset === null ? "no records" : formatOffsets(firstOffset, lastOffset)) +
        (damage.some(({ replica }) => replica === path) ? ", with a loss" : "");
      const cells = directories.map(
        (directory) =>
          replicas
            .filter(({ path }) => directoryOf(path) === directory)
            .map(textOf)
            .join("; ") || "-",
      );
      return [topic === null ? (replicas[0]?.path ?? "") : `${topic}-${partition}`, verdict, ...cells];
    });
  new TerminalText(terminal).table("", ["PARTITION", "VERDICT", ...directories], rows);
  for (const block of details) terminal.blocks?.push(block);
}

/** @param config For the topics that set no retention. */
export async function answer(
  question: Question,
  source: LogSource,
  config: ServerConfig | undefined,
  controls: ScanControls,
): Promise<Answer> {
  const written = <Result extends object>(
    result: Result,
    write: (result: Result, terminal: Terminal) => unknown,
  ): Answer => {
    const blocks: Block[] = [];
    write(result, { color: false, columns: 0, blocks });
    return { result, blocks };
  };
  switch (question) {
    case "groups":
      return written(await readGroups(source, controls), formatGroups);
    case "transactions":
      return written(await readTransactions(source, controls), formatTransactions);
    case "topics":
      return written(await readMetadata(source, controls), writeTopics);
    case "usage":
      return written(await readUsage(source, { ...controls, config }), formatUsage);
    case "replicas":
      return written(await compareReplicas(source, controls), writeReplicas);
  }
}

/** The first block, each section whose heading has the text, and elsewhere the rows that have it. */
export function filtered(blocks: readonly Block[], text: string): readonly Block[] {
  const wanted = text.trim().toLowerCase();
  if (wanted === "") return blocks;
  const has = (cell: unknown): boolean => String(cell).toLowerCase().includes(wanted);
  const kept = blocks.slice(0, 1);
  let [heading, isWhole] = [[] as Block[], false];
  for (const block of blocks.slice(1)) {
    if (block.kind === "heading") [heading, isWhole] = [[block], has(block.parts[0])];
    const rows = block.kind === "table" ? block.rows.filter((row) => row.some(has)) : [];
    if (isWhole) kept.push(block);
    else if (block.kind === "table" && rows.length > 0) kept.push(...heading.splice(0), { ...block, rows });
  }
  return kept;
}
