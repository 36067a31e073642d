// The node's place in its quorum, which decides whose metadata it starts on.

import { type Observation, observe } from "../../../findings/observation.js";
import { META_PROPERTIES } from "../../../format/files/names.js";
import type { ClusterImage, Voter } from "../../../state/metadata/image.js";
import { surveyedAt } from "./identity.js";
import type { Survey } from "./survey.js";

export interface QuorumPlace {
  /** Whether its own log is the only one, so that nothing can correct it. */
  isOnlyVoter: boolean;
  otherVoters: number[];
  observations: Observation[];
}

function votersOf({ config }: Survey, image: ClusterImage | null): Omit<Voter, "endpoints">[] {
  const { staticVoters = [] } = config ?? {};
  const { isDynamic = false, voters = [] } = image?.quorum ?? {};
  const listed =
    isDynamic || staticVoters.length === 0 ? voters : staticVoters.map((id) => ({ id, directoryId: null }));
  return listed.map(({ id, directoryId }) => ({ id, directoryId }));
}

/** @param image The metadata as the start loads it. */
export function placeInQuorum(survey: Survey, image: ClusterImage | null): QuorumPlace {
  const { node, config, directories, metadata } = survey;
  const { nodeId } = node;
  const own =
    surveyedAt(survey, config?.metadataLogDir ?? null) ?? directories.find(({ holdsMetadata }) => holdsMetadata);
  const directoryId = own?.meta?.directoryId ?? null;
  const voters = votersOf(survey, image);
  const namesake = voters.find(({ id }) => id === nodeId);
  const otherVoters = voters.flatMap(({ id }) => (id === nodeId ? [] : id));
  const isVoter = namesake !== undefined && (namesake.directoryId ?? directoryId) === directoryId;
  const place = { isOnlyVoter: isVoter && otherVoters.length === 0, otherVoters, observations: [] };

  // Where the directory or the log cannot be used, other findings say so, and the voters may be wrong.
  const isKnown = own?.meta != null && (survey.metadataLog === null || metadata?.log.isStartCovered === true);
  const isAlone = (namesake !== undefined && otherVoters.length === 0) || config?.namesOnlyItself === true;
  if (isVoter || !isKnown || !(isAlone || namesake !== undefined) || config?.isController === false) return place;
  const file = own.directory.storage.join(own.directory.path, META_PROPERTIES);
  const isStranded = isAlone && (namesake === undefined ? otherVoters.length <= 1 : otherVoters.length === 0);
  return {
    ...place,
    observations: [
      observe({ code: "not-a-voter", nodeId, directoryId, voters }, isStranded ? "error" : "warning", { file }),
    ],
  };
}
