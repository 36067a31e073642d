// Findings about formats, frames and transactions.
import { counted, formatDuration, formatOffsets, offsetList } from "../../text/units.js";
import type { Entries } from "./entry.js";

const MAX_RANGES = 5;
const MAX_GROUPS = 10;
const MAX_DROPPED = 200;

export const STREAM_WORDING: Entries<
  | "legacy-format"
  | "offset-out-of-range"
  | "replay-failure"
  | "undecodable-record"
  | "bad-frame"
  | "open-transaction"
  | "transaction-outcome-unknown"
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
  "replay-failure": {
    meaning:
      "A group coordinator cannot replay this partition of `__consumer_offsets`, though every CRC matches. Needs `--deep`.",
    describe: ({ offset, record, group, kafkaMessage, groups, groupCount, followsLoss }) => {
      const what = `${record.type ?? "The"} ${record.value === null ? "tombstone" : "record"} at offset ${offset}${group === null ? "" : `, of group ${JSON.stringify(group)},`}`;
      const why =
        kafkaMessage === null
          ? `cannot be read. ${record.problem} Kafka 4.4 says "Deserializing record ... failed".`
          : `cannot be replayed. Kafka says "${kafkaMessage}".`;
      const named = groups
        .slice(0, MAX_GROUPS)
        .map((id) => JSON.stringify(id))
        .join(", ");
      const down =
        groupCount === 0
          ? ""
          : ` That takes down ${counted(groupCount, "group")}: ${named}${groupCount > MAX_GROUPS ? ", and more" : ""}.`;
      return `${record.type === null ? "" : "The "}${what} ${why}${down}${followsLoss ? " It may come only from the records before it that cannot be read, so try to restore those first." : ""}`;
    },
    cause: ({ isDowngraded }) =>
      isDowngraded
        ? "A downgrade to a classic group reached the log, while the coordinator went on with the consumer group (KAFKA-20845)."
        : "A coordinator's bug, records that were lost or written by hand, or a later version of Kafka.",
    broker: ({ failingOffsets }) =>
      'The next load of this shard ends with "Failed to load metadata", and its groups vanish from kafka-consumer-groups --list. ' +
      "Neither a restart nor a failover helps, since every replica holds the same records. Save the offsets with segscan groups --export. " +
      `Then stop each broker that has a replica, and run segscan repair on that with --drop-offsets ${offsetList(failingOffsets.slice(0, MAX_DROPPED))} --accept-loss` +
      `${failingOffsets.length > MAX_DROPPED ? ", and the further ranges that --json lists" : ""}.`,
    byHand: "segscan groups names the records that --drop-offsets must remove.",
  },
  "offset-out-of-range": {
    meaning: "A group's committed offset is below its partition's log start, or past its end. `groups` reports it.",
    describe: ({ group, topic, partition, offset, side, bound }) =>
      `Group ${JSON.stringify(group)} is at offset ${offset} of ${topic}-${partition}, and in these files that log ${side === "below" ? "starts" : "ends"} at ${bound}. Its consumers get "offset out of range", and auto.offset.reset decides where they go: latest skips every record that is there.`,
    cause: ({ side }) =>
      side === "below"
        ? "Retention deleted records before the group had read them."
        : "The log was cut, or its topic was made again. Or this copy of it is behind.",
    wayOut: ({ resetOffset }) => `segscan groups --reset-out-of-range writes the row that moves it to ${resetOffset}.`,
  },
  "undecodable-record": {
    meaning: "A record of an internal topic does not fit the schema of its type. It is shown raw.",
    describe: ({ offset, reason }) => `The record at offset ${offset} does not decode: ${reason}.`,
  },
  "bad-frame": {
    meaning: "A captured frame does not parse at the stated version.",
    describe: ({ api, version, reason, versionsThatFit }) =>
      `This is not a ${api === "fetch" ? "Fetch response" : "Produce request"} of version ${version}: ${reason}. ` +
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
      "A transaction's marker may be lost, so a read_committed reader leaves its records out. The verdict is `incomplete`.",
    describe: ({ producerId, firstOffset }) =>
      `The marker of producer ${producerId}'s transaction at offset ${firstOffset} may be among bytes that could not be read. Its records are left out, since they may be aborted.`,
  },
};
