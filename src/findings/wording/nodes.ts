// Findings about a node as a whole: its config, its identity, its quorum and the partitions that it should hold.

import { brokerList, formatSize } from "../../text/units.js";
import type { NodeFact } from "../facts.js";
import type { Entries } from "./entry.js";

const EXITS = "The node does not start.";
const NEVER_FORMAT = "Do not format or wipe a directory that has held data.";

export const NODE_WORDING: Entries<NodeFact["code"]> = {
  "bad-config": {
    meaning: "Kafka refuses the config's roles, ids, directories or quorum. Needs `--config`.",
    describe: ({ reason }) => `Kafka refuses this config: ${reason}.`,
    broker: EXITS,
    wayOut: "Correct the config. If the start script adds settings, give each with --override.",
  },
  "missing-meta-properties": {
    meaning: "A directory in the config is absent, or has no `meta.properties`. Needs `--config`.",
    describe: ({ holds, isDefault }) =>
      ({
        "no-directory": "The config names this directory, and it does not exist.",
        nothing: "This directory has no meta.properties, and no partition.",
        partitions: "This directory has partitions, and no meta.properties.",
      })[holds] + (isDefault ? " It is Kafka's default, since the config sets no log.dirs (in lower case)." : ""),
    cause: ({ holds }) =>
      holds === "partitions"
        ? "The file was deleted, or left out of a copy."
        : "A volume that is not mounted, a new disk, or a wrong path.",
    broker: `"No meta.properties found". ${EXITS}`,
    wayOut: ({ holds }) =>
      holds === "partitions"
        ? "Write the file again: version=1, with the cluster.id and node.id of the node's other directories, and the directory.id that segscan metadata --brokers or --quorum shows for it."
        : "Mount the volume, or correct the path. Only if the disk is new, run kafka-storage format --ignore-formatted with this cluster's id: what it held before comes back empty.",
  },
  "identity-mismatch": {
    meaning:
      "A `meta.properties` has another node id than the config or the metadata log, or another cluster id than the node's other directories or its quorum.",
    describe: ({ key, stored, expected, source }) =>
      `This file has ${stored === null ? `no ${key}` : `${key}=${stored}`}, and ${source} has ${expected}.`,
    cause: "Another node's volume, a directory that was formatted again, or a changed config.",
    broker: EXITS,
    wayOut: `Attach the right volume, or correct the config. Edit the file only if the directory is this node's. ${NEVER_FORMAT}`,
  },
  "duplicate-directory-id": {
    meaning: "Two directories of one node have the same `directory.id`.",
    describe: ({ directoryId, otherPath }) =>
      `This file has the directory.id ${directoryId}, and so has the one in ${otherPath}.`,
    cause: "meta.properties was copied, or the config names one directory in two ways.",
    broker: `"Duplicate directory ID". ${EXITS}`,
    wayOut:
      "Name each directory in one way. In a copied file, write the id that segscan metadata --brokers or --quorum shows for the directory; for a new disk, delete that line.",
  },
  "misplaced-metadata-log": {
    meaning: "`__cluster_metadata-0` lies in a directory that the config does not name for it. Needs `--config`.",
    describe: ({ metadataLogDir }) => `By the config, the metadata log belongs in ${metadataLogDir}.`,
    cause: "metadata.log.dir was changed, or log.dirs was put in another order: the first is its default.",
    broker: `"Found unexpected metadata location". ${EXITS}`,
    wayOut:
      "If this is the node's metadata log, set metadata.log.dir to the directory that holds it. If it is a copy, move it out.",
  },
  "not-a-voter": {
    meaning:
      "A controller's node id and directory id are not among its quorum's voters. An error if it has no other controller to follow.",
    describe: ({ why, nodeId, directoryId, voters }) =>
      ({
        "no-voters": "The metadata log here names no voter, and the config names no controller but this one.",
        static: "This quorum is static, and the config has no controller.quorum.voters.",
        role: "This node is its quorum's only voter, and process.roles lacks controller.",
        ids: `This is node ${nodeId}, with ${directoryId === null ? "no directory.id" : `the directory.id ${directoryId}`}. The metadata log's voters are ${voters.map((voter) => `${voter.id} with ${voter.directoryId}`).join(", ")}.`,
      })[why],
    cause: "The metadata directory was moved, emptied or formatted again, or an id or the config was edited.",
    broker: (_, { severity }) =>
      severity === "error"
        ? "The node finds no leader, and never serves."
        : "The node follows the leader with no vote, so the quorum can bear one failure fewer.",
    wayOut: ({ why }, { severity }) =>
      ({
        "no-voters":
          "If the node has run before, set metadata.log.dir to the directory with its __cluster_metadata-0, or restore that. If it is lost, segscan rebuild writes a new one. Do not format it again: the broker would set every partition aside. A new node needs the other controllers' addresses, or a format as the first voter.",
        static: "Put controller.quorum.voters back in the config.",
        role: "Put controller back in process.roles.",
        ids:
          severity === "error"
            ? "Give meta.properties and the config the voter's ids again."
            : "If the disk is new, remove the old voter from the quorum, and add this controller.",
      })[why],
  },
  "metadata-replay-failure": {
    meaning: "A controller cannot apply a record of the metadata log, though its CRC matches.",
    describe: ({ recordType, offset, reason, followsGap }) =>
      `The ${recordType ?? "record"} at offset ${offset} cannot be ${recordType === null ? "read" : "applied"}: ${reason}.${followsGap ? " Records before it are missing, which may be the only reason." : ""}`,
    cause: "Lost or edited segments, files from different times or clusters, or a fault in Kafka.",
    broker: "A controller exits at this record. A node that is only a broker can go on, with wrong metadata.",
    wayOut:
      "Run segscan metadata on the other controllers. If a majority of them replay, move this copy's segments and later snapshots away: the node fetches them again. Otherwise keep every copy, and start none.",
  },
  "missing-partition": {
    meaning:
      "The metadata log or a checkpoint gives this broker a partition, and no log directory has it. A warning if other replicas have all of it.",
    describe: ({ topic, partition, directoryId, recordedOffset, foundAs, mayBeElsewhere }) =>
      [
        `${topic}-${partition} is assigned to this broker${directoryId === null ? "" : `, in the directory with id ${directoryId}`}, and is not here.`,
        recordedOffset !== null && `It had reached offset ${recordedOffset}.`,
        foundAs !== null && `Its files are in ${foundAs}.`,
        mayBeElsewhere && "It may be in a log directory that was not given.",
      ]
        .filter(Boolean)
        .join(" "),
    cause: ({ foundAs }) =>
      foundAs === null
        ? "A replaced disk, a shorter log.dirs, a deletion by hand, or a copy that left it out."
        : "A rename, by hand or by an earlier start.",
    broker: ({ otherReplicas, foundAs }) =>
      (foundAs?.endsWith("-delete") ? "The next start erases those files. It" : "The next start") +
      (otherReplicas.length > 0
        ? ` creates the partition empty, and fetches it from ${brokerList(otherReplicas)}.`
        : " creates the partition empty, and gives its offsets to new records. No other replica is known to have them all."),
    wayOut: ({ topic, partition, otherReplicas, foundAs }) =>
      foundAs !== null
        ? `Before the start, rename that directory to ${topic}-${partition}.`
        : otherReplicas.length > 0
          ? "Have one of those brokers running before this one starts."
          : "Before the start, mount its disk or restore its directory. A replica that is behind may hold most of it.",
  },
  "stray-partition": {
    meaning:
      "The metadata log does not assign a partition directory to this broker. An error if it knows nothing of the topic, and is not behind.",
    describe: ({ topicId, why }, { severity }) =>
      ({
        "unknown-topic": `The metadata log has no such partition of a topic with the id ${topicId}.${severity === "error" ? "" : " The quorum's log may be further on, and have it."}`,
        deleted: "Its topic has been deleted.",
        moved: "It has been moved to other brokers.",
        empty: "This directory has no segment and no topic id.",
        "other-node": "The metadata log has this very directory as another broker's.",
      })[why],
    cause: ({ why }) =>
      why === "unknown-topic"
        ? "The metadata log was cut, rolled back or formatted again, or the directory is another cluster's."
        : null,
    broker: "The next start renames it to end in -stray, and does not serve it.",
    wayOut: ({ why }) =>
      why === "other-node"
        ? "Give the node its own id again before the start."
        : why === "unknown-topic"
          ? "Before the start, restore the metadata log that knows this topic, or run segscan rebuild. If the directory does not belong here, move it out."
          : null,
  },
  "short-future": {
    meaning: "A `-future` directory that the next start puts in its partition's place is shorter than the partition.",
    describe: ({ endOffset, expectedOffset }) =>
      `The metadata log assigns the partition to this directory. It ends before offset ${endOffset}, and the partition has reached ${expectedOffset}.`,
    cause: "A crash at the end of a move between log directories, or a move by hand.",
    broker: ({ replaces }) =>
      `The next start serves it as the partition${replaces === null ? "" : `, and erases ${replaces}`}.`,
    wayOut: ({ replaces }) =>
      replaces === null
        ? "Restore the partition's own directory, and then move this one out."
        : "Before the start, move this directory out of the log directory.",
  },
  "unassigned-directory": {
    meaning:
      "A partition with no leader is assigned to a `directory.id` that none of the node's directories has. Needs `--config`.",
    describe: ({ assignedId }) =>
      `The metadata log puts this partition in the directory with id ${assignedId}, and no directory in the config has that id.`,
    cause: "A meta.properties was written again, or the partition was moved off a disk that is now gone.",
    broker: "The broker keeps the records, but the partition may get no leader at this start.",
    wayOut:
      "If this is that directory, put the id back in its meta.properties. Otherwise start the broker, and restart it if the partition has no leader.",
  },
  "unwritable-file": {
    meaning: "The owner of a log directory cannot use a file in it as a broker must. Needs `--config`.",
    describe: ({ owner, fileOwner, mode }) =>
      `User ${owner}, who owns the log directory, lacks access to this: it belongs to user ${fileOwner}, with mode ${mode}.`,
    cause: "Kafka or a copy was once run as root.",
    broker: (_, { file }) =>
      `Unless another group or an ACL lets it in, the node fails this log directory${/\.(time)?index$/.test(file ?? "") ? " when it first needs this index" : ""}, and stops if that has the metadata log or is the only one.`,
    wayOut: ({ owner }) => `Give everything in the log directory to user ${owner}, with chown -R and chmod -R u+rwX.`,
  },
  "disk-full": {
    meaning: "A log directory's file system has under 1 MiB free, or no inode. Needs `--config`.",
    describe: ({ freeBytes, lacksInodes }) =>
      `This file system has ${lacksInodes ? "no free inode" : `${formatSize(freeBytes)} free`}.`,
    broker:
      '"No space left on device". The node fails this log directory at the first write that finds no room, and stops if that has the metadata log or is the only one.',
    wayOut:
      "Grow the volume, or move whole partition directories to another log directory of this broker. Do not delete segments or indexes.",
  },
};
