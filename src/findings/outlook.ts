// What happens if nothing is done about a finding.

import { formatOffsets, formatSize } from "../text/units.js";
import type { Deletion, Observation, StartEffect } from "./observation.js";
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

const SPLITS = "A start that recovers this segment can split it, empty it and delete all later ones, or fail.";
const METADATA_LOSS =
  "Unless another controller has those records, the cluster forgets what they did, and sets aside the partitions of topics that they created.";

const SET_ASIDE_FATES = {
  delete: "The broker never serves this directory, and deletes it.",
  stray: "The broker never serves this directory.",
  future:
    "The broker does not serve this directory yet. Once it has caught up, it replaces the present one, damage and all.",
};

/** Null unless the effect is one of a clean start alone. */
function cleanStartSentence(effect: StartEffect | undefined): string | null {
  switch (effect?.kind) {
    case "fails":
      return "After a clean stop, the broker does not start: it fails here as it looks for the log's end.";
    case "may-fail":
      return "A clean start cuts no bytes, but if its search for the log's end meets this damage, it can fail or give old offsets to new records.";
    case "ends-early":
      return `A clean start ends the log too early, ${effect.offset === null ? "at this damage" : `before offset ${effect.offset}`}, and gives the offsets from there on to new records.`;
    case "ends-late":
      return `A clean start takes the log's end from a damaged header, and skips to offset ${effect.offset}.`;
    case "falls-to-base":
      return `A clean start finds no batch at the last index entry, so the log's end falls back to offset ${effect.baseOffset}: the whole segment goes unserved, and writes fail.`;
    case "deletes-log":
      return 'A clean start finds an end that is below the log start offset, and deletes the whole log: "Deleting all segments".';
    default:
      return null;
  }
}

function recoverySentence(observation: Observation, ofCleanStart: string | null): string | null {
  const { deletedAtStart, atStart } = observation;
  if (traitsOf(observation).start === "splits") return ofCleanStart === null ? SPLITS : `${ofCleanStart} ${SPLITS}`;
  if (deletedAtStart === null) return ofCleanStart;
  const { clean, unclean } = deletedAtStart;
  if (clean !== null && ofCleanStart === null) {
    const any = `Any start, clean or not, ${deletes(clean)}`;
    if (atStart?.kind !== "drops-log")
      return atStart?.kind === "cuts-metadata" ? `${any}. ${METADATA_LOSS}` : `${any}.`;
    return `${any}: it cuts the log here, finds it behind the snapshot at ${atStart.snapshotEnd}, and drops all of it, the records after the snapshot too. ${METADATA_LOSS}`;
  }
  return unclean === null
    ? (ofCleanStart ??
        "No start deletes anything, as long as this segment keeps sound indexes and the recovery point stays above it.")
    : `${ofCleanStart ?? "A clean start deletes nothing."} An unclean ${ofCleanStart === null ? "one" : "start"} ${deletes(unclean)}: "Corruption found in segment".`;
}

/** @param ofCode What the finding's code says that the broker does, which takes the place of what recovery does. */
export function brokerSentence(observation: Observation, ofCode: string | null): string | null {
  const { atStart } = observation;
  if (atStart?.kind === "set-aside") return SET_ASIDE_FATES[atStart.state];
  const ofCleanStart = cleanStartSentence(atStart);
  if (ofCode === null) return recoverySentence(observation, ofCleanStart);
  return ofCleanStart === null ? ofCode : `${ofCleanStart} ${ofCode}`;
}
