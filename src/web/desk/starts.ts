// Whether each node starts: by its config where one was chosen, and otherwise by its directories alone.

import { checkStartup } from "../../calls/check.js";
import type { Report } from "../../features/check/report.js";
import { caveatSentences, startSentence } from "../../features/check/start-text.js";
import type { NodeReport, Start } from "../../features/check/startup/result.js";
import type { Finding } from "../../findings/finding.js";
import { directoriesOf, type ServerConfig } from "../../format/files/server-config.js";
import type { ScanControls } from "../../storage/options.js";
import type { ChosenSource } from "./chosen-source.js";
import { type PlacedConfig, placeConfig } from "./configs.js";

export interface ConfigFile {
  path: string;
  bytes: Uint8Array;
}

export interface NodeStart {
  node: NodeReport;
  start: Start;
  sentence: string;
  basis: string[];
  config: ServerConfig | null;
  configNote: string;
  /** The findings behind its steps. */
  findings: Finding[];
}

export interface Starts {
  /** Worst first. */
  nodes: NodeStart[];
  /** Why each config that was not used was not. */
  notes: string[];
}

const MAX_FINDINGS = 100;
const OUTCOMES: readonly Start["outcome"][] = ["refuses", "partly-offline", "deletes", "unknown", "starts"];

function startsIn(
  report: Pick<Report, "nodes" | "findings" | "partitions">,
  config: ServerConfig | null,
  configNote = "none was given",
): NodeStart[] {
  const { nodes = [] } = report;
  return nodes.flatMap((node) => {
    const { start, nodeId } = node;
    if (start === null) return [];
    const steps = new Set(start.steps.map(({ code, path }) => `${code} ${path}`));
    const general = report.findings.filter(({ code, file }) => config !== null || steps.has(`${code} ${file}`));
    const ofPartitions = report.partitions.flatMap(({ path, findings }) =>
      findings
        .filter(({ code }) => steps.has(`${code} ${path}`))
        .map((finding) => ({ ...finding, file: finding.file === null ? path : `${path}/${finding.file}` })),
    );
    const hasTwin = nodes.some((other) => other !== node && other.nodeId === nodeId);
    const findings = [...general, ...ofPartitions].slice(0, MAX_FINDINGS);
    return {
      node,
      start,
      sentence: startSentence(node, start, hasTwin),
      basis: caveatSentences(start),
      config,
      configNote,
      findings,
    };
  });
}

export async function judgeStarts(
  source: ChosenSource,
  report: Report,
  rounds: readonly (readonly ConfigFile[])[],
  controls: ScanControls,
): Promise<Starts> {
  const [configured, notes]: [NodeStart[], string[]] = [[], []];
  const taken = new Set<string>();
  const directoriesIn = ({ config }: PlacedConfig): string[] =>
    config === null ? [] : directoriesOf(config).map((path) => path.replace(/\/$/, ""));
  // A config that is given later takes the place of an earlier one.
  for (const round of rounds.toReversed()) {
    const all = round.flatMap(({ path, bytes }) => placeConfig(path, bytes, report.nodes ?? []) ?? []);
    for (const placed of all.filter((own) => !directoriesIn(own).some((path) => taken.has(path)))) {
      const { config, note } = placed;
      const hasRival = all.some(
        (other) => other !== placed && directoriesIn(other).some((path) => directoriesIn(placed).includes(path)),
      );
      if (config === null) notes.push(note);
      else if (hasRival)
        notes.push(`${config.path} was not used: another config fits the same node. Drop the one that it starts with.`);
      else {
        configured.push(...startsIn(await checkStartup(source, { ...controls, config }), config, note));
        for (const path of directoriesIn(placed)) taken.add(path);
      }
    }
  }
  const others = startsIn(report, null).filter(({ node }) => !node.logDirectories.every((path) => taken.has(path)));
  const rankOf = ({ start }: NodeStart): number => OUTCOMES.indexOf(start.outcome);
  const nodes = [...configured, ...others].sort(
    (a, b) => rankOf(a) - rankOf(b) || (a.node.nodeId ?? 0) - (b.node.nodeId ?? 0),
  );
  return { nodes, notes };
}
