// The node's place in its quorum, which decides whose metadata it starts on.

import type { FactOf } from "../../../findings/facts.js";
import { type Observation, observe } from "../../../findings/observation.js";
import type { ClusterImage } from "../../../state/metadata/image.js";
import { metadataDirectoryOf, metaFileOf } from "./identity.js";
import type { Survey } from "./survey.js";

export interface QuorumPlace {
  /** Whether its own log is the only one, so that nothing can correct it. */
  isOnlyVoter: boolean;
  otherVoters: number[];
  observations: Observation[];
}

type Voters = FactOf<"not-a-voter">["voters"];

function votersOf({ config }: Survey, image: ClusterImage | null): Voters {
  const { isDynamic = false, voters = [] } = image?.quorum ?? {};
  const { staticVoters = [] } = config ?? {};
  const listed =
    isDynamic || staticVoters.length === 0 ? voters : staticVoters.map((id) => ({ id, directoryId: null }));
  return listed.map(({ id, directoryId }) => ({ id, directoryId }));
}

/** Why a node that has been a voter, or has nobody else to follow, gets no vote. */
function faultOf(
  { config, node }: Survey,
  voters: Voters,
  directoryId: string | null,
  isDynamic: boolean,
): FactOf<"not-a-voter">["why"] | null {
  const namesake = voters.find(({ id }) => id === node.nodeId);
  if (config?.isController === false) return namesake !== undefined && voters.length === 1 ? "role" : null;
  if (namesake === undefined) return !config?.namesOnlyItself ? null : voters.length === 0 ? "no-voters" : "ids";
  if (!isDynamic) return config?.staticVoters.length === 0 ? "static" : null;
  return namesake.directoryId === directoryId ? null : "ids";
}

/** @param image The metadata as the start loads it. */
export function placeInQuorum(survey: Survey, image: ClusterImage | null): QuorumPlace {
  const {
    node: { nodeId },
    config,
    metadata,
    metadataLog,
  } = survey;
  const own = metadataDirectoryOf(survey);
  const directoryId = own?.meta?.directoryId ?? null;
  const voters = votersOf(survey, image);
  const why = faultOf(survey, voters, directoryId, image?.quorum.isDynamic ?? false);
  const otherVoters = voters.flatMap(({ id }) => (id === nodeId ? [] : id));
  const isVoter = why === null && otherVoters.length < voters.length && config?.isController !== false;
  const place = { isOnlyVoter: isVoter && otherVoters.length === 0, otherVoters, observations: [] };
  // Where the directory or the log cannot be used, other findings say so, and the voters may be wrong.
  if (why === null || !own?.meta || (metadataLog !== null && !metadata?.log.isStartCovered)) return place;
  const file = config && (why === "static" || why === "role") ? config.path : metaFileOf(own);
  const fact = { code: "not-a-voter", why, nodeId, directoryId, voters } as const;
  return { ...place, observations: [observe(fact, voters.length <= 1 ? "error" : "warning", { file })] };
}
