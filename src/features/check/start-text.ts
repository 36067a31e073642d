// The answer to "will this node start?", for both the terminal and the page.

import { groupBy } from "../../base/collections.js";
import { counted, grouped } from "../../text/units.js";
import {
  blocksStart,
  type Caveat,
  type Effect,
  isLoss,
  type NodeReport,
  type Start,
  type StartStep,
} from "./startup/result.js";

const MAX_NAMES = 4;
const MAX_CLAUSES = 3;

const VERBS: Readonly<Record<Effect, (what: string) => string>> = {
  exits: (what) => `stops at ${what}`,
  "fails-directory": (what) => `takes a log directory offline because of ${what}`,
  "fails-partition": (what) => `does not serve ${what}`,
  cuts: (what) => `deletes records of ${what}`,
  "reuses-offsets": (what) => `numbers new records from a wrong offset in ${what}`,
  "sets-aside": (what) => `sets aside ${what}`,
  recreates: (what) => `re-creates ${what} empty`,
  unknown: (what) => `may fail or delete records at ${what}`,
};

const CAVEATS: Readonly<Record<Caveat, (start: Start) => string>> = {
  zookeeper: () => "ZooKeeper has this cluster's id and assignments, and was not asked.",
  "no-metadata-log": () => "Its metadata log is not among these files.",
  "missing-directories": () => "It has registered a log directory that is not among these.",
  unread: () => "Some of its files could not be read.",
  "old-metadata-version": () => "Kafka 4.0 and later refuse its metadata.version, which is below 3.3-IV3.",
  "new-cluster": () =>
    "It is the only voter and has no metadata, so it begins an empty cluster: any broker that has data sets it aside.",
  "metadata-behind": () => "Its own metadata log does not account for all of its files.",
  "new-directory": () => "A partition whose directory id is gone may get no leader until the next restart.",
  "metadata-to-fetch": () => "It has no metadata yet, so the quorum's decides which partitions it keeps.",
  quorum: ({ metadataOffset }) =>
    `This rests on its metadata up to offset ${metadataOffset}, and on a majority of its quorum being up with the same cluster id.`,
  "no-config": () => "Only --config can tell whether these are the directories and the id that it starts with.",
};

/** Such as `a, b, c and 7 more`. */
export function someOf(names: readonly string[], max = MAX_NAMES): string {
  if (names.length > max) return `${names.slice(0, max).join(", ")} and ${grouped(names.length - max)} more`;
  return names.length < 2 ? names.join("") : `${names.slice(0, -1).join(", ")} and ${names.at(-1)}`;
}

export const lastName = (path: string, parts = 1): string =>
  path.split(/[\\/]/).filter(Boolean).slice(-parts).join("/");

function clauses(steps: readonly StartStep[]): string {
  const parts = Array.from(
    groupBy(steps, ({ effect }) => effect),
    ([effect, same]) => {
      const isCause = effect === "exits" || effect === "fails-directory";
      const names = same.map(({ code, path }) => (isCause ? `${code} in ${lastName(path, 2)}` : lastName(path)));
      return VERBS[effect](someOf([...new Set(names)], isCause ? 2 : MAX_NAMES));
    },
  );
  return parts.slice(0, MAX_CLAUSES).join("; it ") + (parts.length > MAX_CLAUSES ? "; and more" : "");
}

function coverSentence(steps: readonly StartStep[]): string {
  const losses = steps.filter(isLoss);
  const [all, alone] = [losses, losses.filter(blocksStart)].map((some) => new Set(some.map(({ path }) => path)).size);
  if (all === 0) return "";
  if (alone === 0) return " Other replicas have those records.";
  return alone === all
    ? " No other replica is known to have those records."
    : ` For ${counted(alone ?? 0, "partition")}, no other replica is known to have those records.`;
}

/** @param needsPath Set where another node in the report has the same id, as a backup does. */
export function startSentence(
  { nodeId, logDirectories }: NodeReport,
  { outcome, steps, isClean }: Start,
  needsPath = false,
): string {
  const node = (nodeId === null ? "This node" : `Node ${nodeId}`) + (needsPath ? ` in ${logDirectories[0]}` : "");
  const [exits, rest] = [
    steps.filter(({ effect }) => effect === "exits"),
    steps.filter(({ effect }) => effect !== "exits"),
  ];
  if (outcome === "refuses")
    return `${node} does not start: it ${clauses(exits)}.${rest.length === 0 ? "" : ` Once past that, it ${clauses(rest)}.${coverSentence(rest)}`}`;
  if (outcome === "starts") return `${node} starts${isClean ? "" : " with a recovery"}, and deletes nothing.`;
  if (outcome !== "unknown") return `${node} starts, but it ${clauses(steps)}.${coverSentence(steps)}`;
  return `Whether ${node.replace(/^./, (first) => first.toLowerCase())} starts is unknown${steps.length === 0 ? ", though nothing here stops it" : `: it ${clauses(steps)}`}.`;
}

/** What the answer rests on. A refusal rests on nothing more. */
export function caveatSentences(start: Start): string[] {
  return start.outcome === "refuses" ? [] : start.caveats.map((caveat) => CAVEATS[caveat](start));
}
