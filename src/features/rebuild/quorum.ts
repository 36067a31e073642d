// The voters of the rebuilt cluster.

import type { ServerConfig } from "../../format/files/server-config.js";
import type { Quorum, Voter } from "../../state/metadata/image.js";
import type { Survivors } from "../survivors/survivors.js";
import type { RebuildNode } from "./nodes.js";
import type { RebuildPlan } from "./result.js";
import type { Notes } from "./wording.js";

/** As `--voters` gives one. */
export interface VoterChoice {
  id: number;
  endpoint: { name: string | null; host: string; port: number } | null;
}

/**
 * A node that was not given may have held elections that no disk here has seen, about one a second while it was alone.
 * With the higher epoch, the new log replaces that node's, and never the other way round.
 */
const EPOCH_MARGIN = 1_000_000;
const DEFAULT_LISTENER = "CONTROLLER";

const sameIds = (a: readonly number[], b: readonly number[]): boolean => a.toSorted().join() === b.toSorted().join();

/** The flag comes first, then the node's config, then the old voter set. */
function endpointsOf(
  { endpoint }: VoterChoice,
  node: RebuildNode | undefined,
  old: Voter | undefined,
  usualName: string,
): Voter["endpoints"] {
  const configured = node?.config?.controllerEndpoints ?? [];
  const known =
    configured.length > 0 && configured.every(({ host }) => host !== "") ? configured : (old?.endpoints ?? []);
  if (endpoint === null) return known;
  const name = endpoint.name ?? configured[0]?.name ?? known[0]?.name ?? usualName;
  return [
    { ...endpoint, name },
    ...configured
      .filter((other) => other.name !== name)
      .map((other) => ({ ...other, host: other.host || endpoint.host })),
  ];
}

function dynamicVoters(
  choices: readonly VoterChoice[],
  nodes: readonly RebuildNode[],
  old: Quorum | undefined,
  notes: Notes,
): Voter[] {
  const listeners = [
    ...nodes.flatMap(({ config }) => config?.controllerEndpoints ?? []),
    ...(old?.voters ?? []).flatMap(({ endpoints }) => endpoints),
  ];
  return choices.map((choice) => {
    const { id } = choice;
    const [node, before] = [nodes.find((found) => found.id === id), old?.voters.find((voter) => voter.id === id)];
    const directoryId = node?.metadata?.directoryId ?? before?.directoryId ?? null;
    const endpoints = endpointsOf(choice, node, before, listeners[0]?.name ?? DEFAULT_LISTENER);
    if (directoryId === null) notes.obstacle("voter-not-given", { nodeId: id });
    else if (endpoints.length === 0) notes.obstacle("no-endpoint", { nodeId: id });
    return { id, directoryId, endpoints };
  });
}

/** A dynamic quorum's configs name its controllers by address alone. One address may be a load balancer's. */
function noteOtherControllers(configs: readonly ServerConfig[], voters: readonly Voter[], notes: Notes): void {
  const listed = configs.flatMap(({ values }) => values.get("controller.quorum.bootstrap.servers")?.split(",") ?? []);
  const named = new Set(listed.map((address) => address.trim().toLowerCase()));
  const known = voters.flatMap(({ endpoints }) => endpoints.map(({ host, port }) => `${host}:${port}`));
  if (named.size > voters.length)
    notes.caution("missing-controllers", { addresses: [...named].filter((address) => !known.includes(address)) });
}

export function planQuorum(
  nodes: readonly RebuildNode[],
  { copy, copies }: Survivors,
  chosen: readonly VoterChoice[] | undefined,
  notes: Notes,
): RebuildPlan["quorum"] {
  const configs = nodes.flatMap(({ config }) => config ?? []);
  const quorums = [copy, ...copies]
    .flatMap((found) => found?.image?.quorum ?? [])
    .filter(({ voters }) => voters.length > 0);
  const [old] = quorums;
  const staticVoters = configs.find((config) => config.staticVoters.length > 0)?.staticVoters;
  // A voter set in the log outranks the config's. Without either, only a voter set in the log can work.
  const isDynamic = old?.isDynamic || (staticVoters === undefined && (configs.length > 0 || old === undefined));
  const oldIds = old?.voters.map(({ id }) => id);
  const controllers = nodes.filter(({ config }) => config?.isController).map(({ id }) => id);
  const ids = chosen?.map(({ id }) => id) ?? (isDynamic ? oldIds : (staticVoters ?? oldIds)) ?? controllers;
  const choices = chosen ?? ids.map((id) => ({ id, endpoint: null }));
  const voters = isDynamic
    ? dynamicVoters(choices, nodes, old, notes)
    : ids.map((id) => ({ id, directoryId: null, endpoints: [] }));

  const isWritten = (id: number): boolean => nodes.some((node) => node.id === id && node.metadata !== null);
  if (ids.length === 0) notes.obstacle("no-voters");
  else if (2 * ids.filter(isWritten).length <= ids.length)
    notes.obstacle("no-majority", { voters: ids, given: ids.filter(isWritten) });
  for (const { path, nodeId, isController, staticVoters: listed } of configs) {
    if (!isController && nodeId !== null && ids.includes(nodeId)) notes.obstacle("not-a-controller", { path, nodeId });
    if (!isDynamic && !sameIds(listed, ids)) notes.obstacle("other-static-voters", { path, voters: ids });
  }
  if (chosen !== undefined) notes.caution("new-voters", { isDynamic, voters: ids });
  else if (isDynamic && old === undefined) noteOtherControllers(configs, voters, notes);

  const formerIds = new Set([
    ...quorums.flatMap((quorum) => quorum.voters.map(({ id }) => id)),
    ...(staticVoters ?? []),
  ]);
  const isReplaced = (id: number): boolean => nodes.some((node) => node.id === id && node.metadata?.isNew);
  const neverStart = [...formerIds]
    .filter((id) => isReplaced(id) || (!ids.includes(id) && !isWritten(id)))
    .sort((a, b) => a - b);
  if (neverStart.length > 0) notes.caution("never-start", { nodeIds: neverStart });
  const epoch = Math.max(0, ...copies.map(({ highestEpoch }) => highestEpoch)) + EPOCH_MARGIN;
  return { isDynamic, voters, epoch, neverStart };
}
