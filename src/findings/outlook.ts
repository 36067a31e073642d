// What happens if nothing is done about a finding.

import { formatOffsets, formatSize } from "../text/units.js";
import type { Deletion, Observation } from "./observation.js";
import { traitsOf } from "./traits.js";

/** What happens to each component if nothing is done; null where there is nothing worth saying. */
export interface Outlook {
  consumer: string | null;
  follower: string | null;
  cleaner: string | null;
  /** The broker itself, and its next start. */
  broker: string | null;
}

const deletes = ({ firstOffset, lastOffset, sizeBytes }: Deletion): string =>
  `deletes ${formatOffsets(firstOffset, lastOffset)} (${formatSize(sizeBytes)})`;

/** What the broker's next start does about damaged bytes. */
export function startSentence(observation: Observation): string | null {
  const { deletedAtStart } = observation;
  if (traitsOf(observation).start === "splits")
    return "A start that recovers this segment can split it, empty it and delete all later ones, or fail.";
  if (deletedAtStart === null) return null;
  const { clean, unclean } = deletedAtStart;
  if (clean !== null) return `Any start, clean or not, ${deletes(clean)}.`;
  return unclean === null
    ? "No start deletes anything, as long as this segment keeps its .index and the recovery point stays above it."
    : `A clean start deletes nothing. An unclean one ${deletes(unclean)}: "Corruption found in segment".`;
}
