// What happens if nothing is done about damaged bytes. Quoted text is what Kafka logs.

import { formatOffsets, formatSize } from "../text/units.js";
import type { Observation } from "./observation.js";
import type { Deletion } from "./side-facts.js";

/** What each party meets if nothing is done; null where it meets nothing worth saying. */
export interface Outlook {
  consumer: string | null;
  follower: string | null;
  cleaner: string | null;
  /** The broker itself, and its next start. */
  broker: string | null;
}

type Readers = Omit<Outlook, "broker">;

const FOLLOWER_STUCK = "A follower that needs these offsets retries for ever, and stays out of the ISR.";
const CLEANER_STOPS = 'In a compacted topic, compaction stops: "Marking its partition as uncleanable".';
const BAD_CRC: Readers = {
  consumer:
    'Stuck here until it seeks: "Record is corrupt (stored crc = ...)", or "Encountered corrupt message when fetching offset".',
  follower: `${FOLLOWER_STUCK} It logs "Found invalid messages during fetch".`,
  cleaner:
    "It checks no CRC. It can rewrite a damaged batch under a new, valid one, or stop if the batch does not parse.",
};
const BAD_HEADER: Readers = {
  consumer:
    'Stuck here until it seeks: "Encountered corrupt message when fetching offset", "less than the minimum record overhead (14)", or no progress at all.',
  follower: FOLLOWER_STUCK,
  cleaner: CLEANER_STOPS,
};
// The broker finds no whole batch there, so it serves the next segment in its place.
const OVERRUN: Readers = {
  ...BAD_HEADER,
  consumer:
    "If the stored length reaches past the end of a sealed segment, it gets no error and silently skips the rest of that segment. Otherwise it is stuck here until it seeks.",
};
const BAD_RECORDS: Readers = {
  consumer: 'Stuck here until it seeks: "Received exception when fetching the next record".',
  follower: "Copies the batch as it is.",
  cleaner: CLEANER_STOPS,
};
const BAD_OFFSET: Readers = {
  consumer: "Gets no error. It can receive these records at wrong offsets, and skip others.",
  follower: 'Can fail the partition: "Out of order offsets found in append", or "Unexpected offset in append".',
  cleaner: null,
};

function readersOf({ fact, severity, seekOffset, resumeOffset, doubts }: Observation): Readers | null {
  if (severity !== "error" || doubts === undefined) return null;
  if (fact.code === "bad-records" || fact.code === "bad-compression") return BAD_RECORDS;
  if (fact.code === "bad-base-offset" || fact.code === "offset-regression") return BAD_OFFSET;
  if (fact.code === "bad-magic")
    return { ...BAD_HEADER, consumer: 'Stuck here until it seeks: "Invalid magic found in record", or a CRC error.' };
  const isTooLong = fact.code === "bad-length" && fact.storedLength > fact.restoredLength;
  if (isTooLong || fact.code === "torn-write" || fact.code === "torn-tail") return OVERRUN;
  return fact.code === "crc-mismatch" || (doubts.batches !== null && seekOffset === resumeOffset)
    ? BAD_CRC
    : BAD_HEADER;
}

const deletes = ({ firstOffset, lastOffset, sizeBytes }: Deletion): string =>
  `deletes ${formatOffsets(firstOffset, lastOffset)} (${formatSize(sizeBytes)})`;

function startOf({ fact, severity, deletedAtStart }: Observation): string | null {
  if (fact.code === "unreadable-sector") return "A read of these bytes takes the whole log directory offline.";
  if (severity !== "error" && fact.code === "torn-tail")
    return "The next start, which is unclean, trims the partial batch.";
  if (
    fact.code === "bad-base-offset" ||
    fact.code === "offset-regression" ||
    fact.code === "offset-overflow" ||
    fact.code === "offset-below-base"
  ) {
    return "A start that recovers this segment can split it, empty it and delete all later ones, or fail.";
  }
  if (deletedAtStart === null) return null;
  const { clean, unclean } = deletedAtStart;
  if (clean !== null) return `Any start, clean or not, ${deletes(clean)}.`;
  return unclean === null
    ? "No start deletes anything, as long as this segment keeps its .index and the recovery point stays above it."
    : `A clean start deletes nothing. An unclean one ${deletes(unclean)}: "Corruption found in segment".`;
}

/** @param broker What the catalogue says for this code, if anything. */
export function outlookOf(observation: Observation, broker: string | null): Outlook {
  return {
    consumer: null,
    follower: null,
    cleaner: null,
    ...readersOf(observation),
    broker: broker ?? startOf(observation),
  };
}
