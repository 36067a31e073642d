// What happens to readers at damaged bytes. Quoted text is what Kafka logs.

import type { Observation } from "../observation.js";
import type { Outlook } from "../outlook.js";

export type Readers = Omit<Outlook, "broker">;

const FOLLOWER_STUCK = "A follower that needs these offsets retries for ever, and stays out of the ISR.";

const CLEANER_STOPS = 'In a compacted topic, compaction stops: "Marking its partition as uncleanable".';

export const BAD_CRC: Readers = {
  consumer:
    'Stuck here until it seeks: "Record is corrupt (stored crc = ...)", or "Encountered corrupt message when fetching offset".',
  follower: `${FOLLOWER_STUCK} It logs "Found invalid messages during fetch".`,
  cleaner:
    "It checks no CRC. It can rewrite a damaged batch under a new, valid one, or stop if the batch does not parse.",
};

export const BAD_HEADER: Readers = {
  consumer:
    'Stuck here until it seeks: "Encountered corrupt message when fetching offset", "less than the minimum record overhead (14)", or no progress at all.',
  follower: FOLLOWER_STUCK,
  cleaner: CLEANER_STOPS,
};

// The broker finds no whole batch there, so it serves the next segment in its place.
export const OVERRUN: Readers = {
  ...BAD_HEADER,
  consumer:
    "If the stored length reaches past the end of a sealed segment, it gets no error and silently skips the rest of that segment. Otherwise it is stuck here until it seeks.",
};

export const BAD_RECORDS: Readers = {
  consumer: 'Stuck here until it seeks: "Received exception when fetching the next record".',
  follower: "Copies the batch as it is.",
  cleaner: CLEANER_STOPS,
};

export const BAD_OFFSET: Readers = {
  consumer: "Gets no error. It can receive these records at wrong offsets, and skip others.",
  follower: 'Can fail the partition: "Out of order offsets found in append", or "Unexpected offset in append".',
  cleaner: null,
};

/** Where length fields still lead through the damage, a broker serves it and only its CRC fails. */
export function byLengths(_: unknown, { doubts, seekOffset, resumeOffset }: Observation): Readers {
  return doubts?.batches !== null && seekOffset === resumeOffset ? BAD_CRC : BAD_HEADER;
}
