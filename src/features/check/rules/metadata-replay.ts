import { type Observation, observe } from "../../../findings/observation.js";
import { isDamage } from "../../../findings/verdict.js";
import type { ReplayedMetadata } from "../../../state/metadata/read-log.js";

/** @param known The metadata log's other observations. */
export function observeReplay(replayed: ReplayedMetadata | null, known: readonly Observation[]): Observation[] {
  if (!replayed?.failure) return [];
  const { file, offset, recordType, reason, followsGap } = replayed.failure;
  // A start cuts the log at damaged bytes, and so never gets here. It reads on past a missing segment.
  const isReached =
    !followsGap ||
    (known.some((found) => isDamage(found) && found.fact.code === "offset-gap") &&
      !known.some(({ deletedAtStart }) => deletedAtStart?.clean));
  return isReached
    ? [observe({ code: "metadata-replay-failure", offset, recordType, reason, followsGap }, "error", { file })]
    : [];
}
