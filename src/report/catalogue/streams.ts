// Findings about formats, frames and transactions.
import { formatDuration, formatOffsets } from "../units.js";
import type { Entries } from "./entry.js";

const MAX_RANGES = 5;

export const STREAM_FINDINGS: Entries<
  "legacy-format" | "undecodable-record" | "bad-frame" | "open-transaction" | "transaction-outcome-unknown"
> = {
  "legacy-format": {
    meaning: "Some offsets are still stored in magic 0 or 1, which some clients mishandle.",
    describe: ({ ranges }) => {
      const listed = ranges
        .slice(0, MAX_RANGES)
        .map(({ magic, first, last }) => `${formatOffsets(first, last)} (magic ${magic})`);
      const more = ranges.length > MAX_RANGES ? `, and ${ranges.length - MAX_RANGES} more ranges` : "";
      return `Still in an old format: ${listed.join(", ")}${more}. librdkafka 2.5 to 2.14, and clients built on it, silently lose such records when they use Fetch v12 or later.`;
    },
  },
  "undecodable-record": {
    meaning: "A record of an internal topic does not fit the schema of its type. It is shown raw.",
    describe: ({ offset, reason }) => `The record at offset ${offset} does not decode: ${reason}.`,
  },
  "bad-frame": {
    meaning: "A captured frame does not parse at the stated version.",
    describe: ({ api, version, reason, versionsThatFit }) =>
      `This is no ${api === "fetch" ? "Fetch response" : "Produce request"} of version ${version}: ${reason}. ` +
      (versionsThatFit.length === 0 ? "No version fits." : `It fits version ${versionsThatFit.join(" or ")}.`),
  },
  "open-transaction": {
    meaning:
      "A transaction has no marker, so read_committed consumers stop at its first offset. A warning once it is old.",
    describe: ({ producerId, producerEpoch, firstOffset, ageMs }) =>
      `Producer ${producerId} (epoch ${producerEpoch}) has a transaction with no marker from offset ${firstOffset}` +
      `${ageMs === null ? "" : `, ${formatDuration(ageMs / 1000)} older than the newest data`}. It pins the last stable offset: read_committed consumers stop there.`,
  },
  "transaction-outcome-unknown": {
    meaning:
      "A transaction's marker may be lost, so a read_committed reading leaves its records out. The verdict is `incomplete`.",
    describe: ({ producerId, firstOffset }) =>
      `The marker of producer ${producerId}'s transaction at offset ${firstOffset} may be among bytes that could not be read. Its records are left out, since they may be aborted.`,
  },
};
