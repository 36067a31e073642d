// What one finding makes a start do.

import type { Observation, StartEffect } from "../../../findings/observation.js";
import { type Traits, traitsOf } from "../../../findings/traits.js";
import type { Effect } from "./result.js";

const BY_TRAIT: Readonly<Partial<Record<Traits["start"], Effect>>> = {
  fails: "exits",
  offline: "fails-directory",
  strays: "sets-aside",
  empties: "recreates",
};

const OF_CLEAN_START: Readonly<Partial<Record<StartEffect["kind"], Effect>>> = {
  fails: "exits",
  "may-fail": "unknown",
  "deletes-log": "cuts",
  "ends-early": "reuses-offsets",
  "ends-late": "reuses-offsets",
  "falls-to-base": "reuses-offsets",
};

/** For the codes whose effect depends on their facts. Undefined leaves it to the code's trait. */
function byFacts({ fact, file }: Observation, isMetadata: boolean): Effect | null | undefined {
  switch (fact.code) {
    case "bad-meta-properties":
      return fact.isFatal ? "exits" : undefined;
    case "bad-transaction-index":
      return fact.problem === "version" && !fact.isRebuilt ? "exits" : null;
    case "stray-log-file":
      return fact.effect === "fails" ? "exits" : "unknown";
    case "wrong-topic-id":
      return fact.otherTopic === undefined ? undefined : "fails-partition";
    case "log-too-short":
      return fact.source === "the log start offset" ? "cuts" : "reuses-offsets";
    case "bad-kraft-snapshot":
      return fact.use === "bootstrap" && !isMetadata ? null : undefined;
    case "offset-gap":
      return isMetadata ? "unknown" : null;
    case "short-future":
      return "cuts";
    case "unserved-remote-offsets":
      return fact.deleted?.length === 0 ? null : fact.deleted === null && fact.firstEpoch !== null ? "unknown" : "cuts";

    // These two fail a directory only at the first write that finds no room, or the first use of the index.
    case "unwritable-file":
      return /\.(time)?index$/.test(file ?? "") ? "unknown" : undefined;
    case "disk-full":
    case "damaged-swap":
      return "unknown";
    default:
      return undefined;
  }
}

/**
 * Null if the start passes over it.
 * @param isClean Whether its log directory has the marker of a clean stop.
 * @param isMetadata Whether it is in the metadata log, or about the directory that holds that.
 */
export function effectOf(observation: Observation, isClean: boolean, isMetadata: boolean): Effect | null {
  const { fact, severity, atStart, deletedAtStart } = observation;
  if (fact.code === "missing-partition" && fact.otherReplicas.length > 0 && !fact.mayBeElsewhere) return "recreates";
  if (severity !== "error") return null;
  const { start } = traitsOf(observation);
  const ofCleanStart = isClean && atStart ? OF_CLEAN_START[atStart.kind] : undefined;
  if (ofCleanStart !== undefined) return ofCleanStart;
  const own = byFacts(observation, isMetadata);
  const effect = own === undefined ? (BY_TRAIT[start] ?? null) : own;
  // A start loads a directory that is set aside, and can fail on it, but serves nothing from it.
  if (atStart?.kind === "set-aside") return effect === "exits" || effect === "fails-directory" ? effect : null;
  if (deletedAtStart?.[isClean ? "clean" : "unclean"]) return "cuts";
  return start === "splits" && (!isClean || isMetadata) ? "unknown" : effect;
}
