// Findings about side files, and about a partition as a whole.

import { counted, formatOffsets } from "../../text/units.js";
import type { SideFact } from "../facts.js";
import type { Entries } from "./entry.js";

const NO_START = "The broker does not start.";
const DIRECTORY_FAILS = "The broker marks this log directory as failed, and stops if it has no other.";
const TORN_FILE = "A crash or a full disk while the file was written, or an edit by hand.";

const NEWEST_SNAPSHOT = "The node does not start: it loads this snapshot, the newest, and tries no other.";

const SET_ASIDE = "The broker treats the directory as a stray one, sets it aside, and starts the partition empty.";

function idAdvice(topicId: string | null): string {
  if (topicId === null) return "Take it from another replica; never make up a topic id.";
  return `In the metadata log, the topic of this name has the id ${topicId}. If it was not deleted and recreated since these records were written, segscan repair --topic-id=${topicId} writes that.`;
}

export const SIDE_FILE_WORDING: Entries<SideFact["code"]> = {
  "bad-index": {
    meaning: "An `.index` or `.timeindex` does not fit its segment, which is itself intact.",
    describe: ({ problem, entry }) =>
      ({
        order: `Entry ${entry} of this index is out of order.`,
        position: `Entry ${entry} of this index does not point at the start of a batch.`,
        offset: `Entry ${entry} of this index names an offset that is not at its position.`,
        timestamp: `Entry ${entry} of this index has a timestamp that is not the greatest up to its offset.`,
        cut: "This index ends inside an entry.",
        padded: "This index ends in zeros, though its segment is sealed.",
        short: "This index ends below its segment's greatest timestamp.",
        beyond: "An index of this segment names offsets that belong to the next one.",
      })[problem],
    broker: ({ problem }, { file }) => {
      const effect = !file?.endsWith(".timeindex")
        ? problem === "cut" || problem === "padded"
          ? "Look-ups still work."
          : "Fetches that start from that entry fail, or skip records."
        : problem === "padded"
          ? "The broker takes 1970 as the segment's newest time, so retention deletes it."
          : "Look-ups by time, and retention, can go wrong.";
      return `${effect} A clean start does not rebuild it. The segment is intact, so with the broker stopped it is safe to delete its .index: then the next start rebuilds all its indexes.`;
    },
  },
  "missing-index": {
    meaning: "A segment has no `.index`, in a whole copy of a log directory.",
    describe: () => "This segment has no offset index.",
    broker: "The next start recovers the segment and rebuilds its indexes. It is intact, so that deletes nothing.",
  },
  "bad-transaction-index": {
    meaning: "A `.txnindex` does not fit its segment's abort markers.",
    describe: ({ problem, producerId, offset }) =>
      ({
        cut: "This index ends inside an entry.",
        version: "This index has an entry of an unknown version.",
        "below-base": `This index has an entry for offset ${offset}, which is below its segment.`,
        overreach: `The entry for producer ${producerId}'s abort at offset ${offset} starts before that producer's previous marker.`,
        missing: `Producer ${producerId} aborted a transaction at offset ${offset}, and this index has no entry that covers it.`,
        extra: `This index says that producer ${producerId} aborted at offset ${offset}, where there is no abort marker.`,
      })[problem],
    broker: ({ problem, isRebuilt }) =>
      isRebuilt
        ? "The segment has no offset index, so the next start recovers it and writes this index again."
        : {
            cut: "The broker ignores the partial entry.",
            version: `"Unexpected aborted transaction version". ${NO_START}`,
            "below-base":
              "Any start recovers the segment, cuts it at its first damage if it has any, and writes this index again. Until then, read_committed consumers can get aborted records.",
            overreach:
              "read_committed consumers miss the committed records of that earlier transaction, and can get the aborted ones.",
            missing: "read_committed consumers get the aborted records as if they were committed.",
            extra: "read_committed consumers can miss committed records.",
          }[problem],
  },
  "bad-producer-snapshot": {
    meaning: "A producer `.snapshot` cannot be read. No data is lost.",
    describe: ({ reason }) => `This producer snapshot cannot be used: ${reason}. No data is lost.`,
    cause: TORN_FILE,
    broker: 'If the broker needs it, it logs "Failed to load producer snapshot", deletes it, and uses an older one.',
  },
  "bad-epoch-checkpoint": {
    meaning: "`leader-epoch-checkpoint` does not parse, or is out of order. An empty one is legal.",
    describe: ({ reason }) => `This checkpoint is invalid: ${reason}.`,
    cause: TORN_FILE,
    broker: (_, { severity }) =>
      severity === "error"
        ? `"Error while reading checkpoint file". ${DIRECTORY_FAILS}`
        : "Replicas may truncate at a wrong offset after an election.",
    wayOut: "segscan repair rebuilds it from the batches.",
  },
  "epoch-mismatch": {
    meaning: "Batches have a different leader epoch from the one that the checkpoint gives for their offsets.",
    describe: ({ leaderEpoch, checkpointEpoch, lastOffset }) =>
      `The batches up to offset ${lastOffset} have leader epoch ${leaderEpoch}, and the checkpoint says ${checkpointEpoch}. The records are intact.`,
    cause: "An epoch, which no CRC covers, was damaged; or the checkpoint is stale.",
    broker: "A follower at a lower epoch skips such a batch and all after it. Replicas may truncate at a wrong offset.",
  },
  "bad-partition-metadata": {
    meaning: "`partition.metadata` does not parse.",
    describe: ({ reason, topicId }) => `This file cannot be used: ${reason}. ${idAdvice(topicId)}`,
    cause: TORN_FILE,
    broker: `Loading the partition fails. ${DIRECTORY_FAILS}`,
    byHand: "Give segscan repair the id that kafka-topics --describe shows, with --topic-id.",
  },
  "missing-partition-metadata": {
    meaning: "A partition with data has no `partition.metadata`, on a KRaft broker.",
    describe: ({ topicId }) => `This file is missing. ${idAdvice(topicId)}`,
    broker: SET_ASIDE,
    byHand: "Give segscan repair the id that kafka-topics --describe shows, with --topic-id.",
  },
  "wrong-topic-id": {
    meaning:
      "`partition.metadata` has a different id from the one that the metadata log gives a topic of this name. A warning unless the broker stopped cleanly.",
    describe: ({ storedId, topicId }) => `This partition has the topic id ${storedId}. ${idAdvice(topicId)}`,
    cause: "The topic was deleted and recreated, or the directory comes from another cluster or an old backup.",
    broker: ({ otherTopic }) =>
      otherTopic === undefined
        ? SET_ASIDE
        : `That is the id of ${otherTopic}, so the broker keeps the directory, and fails to serve this partition.`,
    byHand: "If these records do belong to the present topic of this name, give segscan repair its id with --topic-id.",
  },
  "bad-checkpoint": {
    meaning: "One of a log directory's four offset checkpoints does not parse.",
    describe: ({ reason }) => `This checkpoint cannot be used: ${reason}.`,
    cause: TORN_FILE,
    broker: `"Error while reading checkpoint file". ${DIRECTORY_FAILS} Check the segments before you remove it: with no recovery point, an unclean start recovers every one.`,
    wayOut: "segscan repair on the log directory rewrites it with its intact entries.",
  },
  "bad-meta-properties": {
    meaning: "`meta.properties` does not identify its broker.",
    describe: ({ reason }) => `This file cannot be used: ${reason}.`,
    cause: TORN_FILE,
    broker: ({ isFatal }) =>
      isFatal
        ? NO_START
        : "The node marks this directory as failed, and stops if it has the metadata log or is the only one.",
    wayOut:
      "Write it again: version=1, with the cluster.id and node.id of the node's other directories, and the directory.id that segscan metadata --brokers or --quorum shows for it.",
  },
  "bad-read-offset": {
    meaning: "Graylog's `graylog2-committed-read-offset` does not parse, or is past the end of its journal.",
    describe: ({ reason }) => `Graylog cannot go on from this file: ${reason}.`,
    cause: "A crash or a full disk, or segments that were deleted while this file was kept.",
    broker: ({ isUnparsable }) =>
      isUnparsable
        ? "Graylog does not start."
        : "Graylog takes new messages up to that offset as processed, so they are lost.",
    wayOut:
      "Keep the journal. With Graylog stopped, segscan repair sets the offset to the journal's start, so that every message in it is processed, some for a second time.",
  },
  "bad-quorum-state": {
    meaning: "KRaft's `quorum-state` does not parse.",
    describe: ({ reason }) => `This file cannot be used: ${reason}.`,
    cause: TORN_FILE,
    broker: NO_START,
    wayOut:
      "Move the file away, and the node holds a new election. It forgets its last vote, so where there are other voters, start it only once they have a leader.",
  },
  "damaged-swap": {
    meaning: "A `.log.swap` file, which the cleaner was about to put in place, is damaged.",
    describe: ({ reason }) => `This segment is waiting to replace others, and ${reason}.`,
    broker: "A start finishes the swap, and deletes the segments that it covers.",
    byHand:
      "If all the segments that it covers are still there, move the .swap files away. Otherwise take the suffix off their names, and repair again.",
  },
  "bad-kraft-snapshot": {
    meaning: "A KRaft `.checkpoint` snapshot is damaged, or has no footer.",
    describe: ({ reason }) => `This metadata snapshot cannot be used: ${reason}.`,
    broker: ({ use }) =>
      ({
        needed: `${NEWEST_SNAPSHOT} The other files here do not hold all that it did, so take it from another controller.`,
        replaceable: `${NEWEST_SNAPSHOT} It starts once the file is moved away, since the other files here hold all that it did.`,
        older: "The node starts, since it loads only the newest snapshot. It cannot fall back on this one.",
        bootstrap: "A controller reads this file as it starts, and can fail on it.",
      })[use],
    byHand: "Take the snapshot from another controller.",
    wayOut: ({ use }) =>
      use === "needed" || use === "bootstrap" ? "Take the snapshot from another controller." : "Move the file away.",
  },
  "missing-kraft-snapshot": {
    meaning: "The metadata log starts above 0, and no snapshot covers its start.",
    describe: ({ logStartOffset }) =>
      `The metadata log starts at offset ${logStartOffset}, and no snapshot reaches that far.`,
    broker: `"Inconsistent snapshot state". ${NO_START}`,
    byHand: "Take the snapshot from another controller.",
  },
  "missing-segment": {
    meaning: "An index has no `.log` beside it.",
    describe: ({ baseOffset }) =>
      `The segment that starts at offset ${baseOffset} is gone, and its index is still here.`,
    broker: "The next start deletes the index. Consumers skip the missing offsets with no error.",
  },
  "log-too-short": {
    meaning: "A checkpoint, snapshot or index records offsets past the log's end.",
    describe: ({ source, recordedOffset, logEndOffset }) =>
      `The log ends before offset ${logEndOffset}, but ${source} says that it had reached ${recordedOffset}.`,
    cause: "Writes that a crash lost, a segment that was cut or deleted, or files copied at different times.",
    broker: ({ source, logEndOffset, recordedOffset }) =>
      source === "the log start offset"
        ? "The next start deletes every segment."
        : `A follower fetches ${formatOffsets(logEndOffset, recordedOffset - 1n)} again. A leader gives them to new records.`,
  },
  "sequence-break": {
    meaning: "A producer's sequence skips or repeats, in a log with no gap.",
    describe: ({ producerId, producerEpoch, sequence, expectedSequence, offset }) =>
      `Producer ${producerId} (epoch ${producerEpoch}) has sequence ${sequence} at offset ${offset}, where ${expectedSequence} was expected: records were ${sequence < expectedSequence ? "written twice" : "dropped"}, or its state had expired.`,
    broker: "Nothing: the broker checks sequences only as they arrive.",
  },
  "implausible-timestamp": {
    meaning: "A segment's first or last timestamp looks like a unit other than milliseconds, or is below -1.",
    describe: ({ timestamp, unit }) =>
      `The timestamp ${timestamp} ${unit === null ? "is negative" : `looks like ${unit}, not milliseconds`}.`,
    cause: "A fault in the producer.",
    broker: ({ unit }) =>
      unit === "seconds" || unit === null
        ? "Retention by time can delete such a segment at once."
        : "Retention by time never deletes such a segment, nor any after it.",
  },
  "leftover-files": {
    meaning:
      "`.deleted`, `.cleaned`, `.swap` or `.part` files, which are work in progress. Only a `.log.swap` is scanned.",
    describe: ({ files }) => `${counted(files.length, "file")} of unfinished deletion or compaction.`,
    broker: "The broker removes them, or finishes the swap.",
  },
  "set-aside-directory": {
    byHand: "It is damaged, but the broker does not serve it. To repair it anyway, give its own path.",
    meaning: "A `-delete`, `-future` or `-stray` directory, which the broker does not serve.",
    describe: ({ state }) =>
      `The broker does not serve this directory: it ${{ delete: "is marked for deletion, and the broker will delete it", future: "is being copied from another log directory", stray: "is not assigned to this broker" }[state]}.`,
  },
  "stray-directory": {
    meaning: "A log directory holds a directory that is not named like a partition.",
    describe: () => "This directory is not named like a partition.",
    broker: ({ mayBeUnused }) =>
      `"is not in the form of topic-partition". ${mayBeUnused ? "The broker does not start if log.dirs has this log directory, which only --config can tell." : NO_START}`,
    byHand: "Move it out of the log directory.",
  },
  "duplicate-partition": {
    meaning: "Two log directories of one broker hold the same partition.",
    describe: ({ otherPath }) => `The same broker also has this partition in ${otherPath}.`,
    broker: `"Duplicate log directories". ${NO_START}`,
    byHand: "Compare the two, and move one out of its log directory.",
  },
};
