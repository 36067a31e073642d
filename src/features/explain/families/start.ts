// Error lines about a node's identity, its metadata log and its log directories.

import type { Family } from "./family.js";

export const START_FAMILIES: readonly Family[] = [
  [
    /only supports versions|Unsupported metadata[. ]version|No MetadataVersion with|Unsupported feature|does not support metadata.version|Can't downgrade|Unknown metadata id|Unhandled record type|Quorum state data version/i,
    ["metadata-replay-failure"],
    [
      "This Kafka is older than the one that set the cluster's metadata.version or wrote its metadata, or too new for it. Run the release that the cluster last ran: going back is no downgrade of the data.",
    ],
    "metadata",
  ],
  [
    /no (topic|partition) with that ID was found|duplicate TopicRecord|Can't find topic with ID|Unable to (replay|find partition|delete topic with id|clear elr|find a topic|find credential)|did not match the current broker epoch|that broker was not registered|Failed to find existing ACL|Next Producer ID from replayed|(Begin|End|Abort)TransactionRecord|Unable to apply \w+ record|MetadataParseException/i,
    ["metadata-replay-failure", "offset-gap"],
    [
      "A record of the metadata log does not fit those before it: a segment is missing, or files from different times are mixed. Do not format: the brokers would set their partitions aside.",
    ],
    "metadata",
  ],
  [
    /Inconsistent snapshot state|doesn't have a last fetch epoch and there is a snapshot|expected to find snapshot file/i,
    ["missing-kraft-snapshot"],
    ["The metadata log's start was deleted, and so was the snapshot that covered it."],
    "directory",
  ],
  [
    /First (batch is not a control batch|control record is not a snapshot header)|Unable to Opens? a snapshot file|Error while loading snapshot|Asked to load snapshot|No FeatureLevelRecord for|binary bootstrap metadata/i,
    ["bad-kraft-snapshot"],
    ["A metadata snapshot is empty, cut or damaged. A node loads only its newest one."],
    "directory",
  ],
  [
    /(reading|writing) the Quorum status/i,
    ["bad-quorum-state"],
    ["The metadata log's quorum-state is empty or cut, or cannot be written."],
    "directory",
  ],
  [
    /(ConfigException|requirement failed).*(node\.id|broker\.id|process\.roles|controller\.(quorum|listener)|log\.dirs?|zookeeper\.connect)/i,
    ["bad-config"],
    ["Kafka refuses the config's roles, ids, directories or quorum. No file has been touched."],
    "config",
  ],
  [
    /Found unexpected metadata location/i,
    ["misplaced-metadata-log"],
    ["metadata.log.dir, or the first entry of log.dirs, is no longer the directory with the metadata log."],
    "config",
  ],
  [
    /Inconsistent(Cluster|Node|Broker)Id|INCONSISTENT_CLUSTER_ID|(doesn't|does not) match (stored|previous)|Invalid cluster\.id|Duplicate directory ID|reserved directory ID/i,
    ["identity-mismatch", "duplicate-directory-id"],
    [
      "A meta.properties has another cluster id, node id or directory id than the config or the cluster expects: another node's volume, a second format, or a ZooKeeper that has lost its data.",
      "Deleting meta.properties hides that, and the partitions can then be deleted or set aside. Find out which side has changed: the gate sees only this node, and segscan check on copies of all the controllers compares them.",
    ],
    "config",
  ],
  [
    /Duplicate_?Broker_?Registration|is already registered with directory/i,
    ["identity-mismatch"],
    [
      "Another broker is registered with this node id, or with one of these directories. Just after a kill that is the broker's own last run, and ends with its session.",
    ],
    "config",
    "healed",
  ],
  [
    /meta\.properties|(node|cluster)[. ]ID (was )?not (found|specified)|I\/O error in metadata log directory|No such directory as/i,
    ["missing-meta-properties", "bad-meta-properties"],
    [
      "A directory has no usable meta.properties: its volume is not mounted, its path is wrong, or it is new. Format only a disk that has never held data.",
    ],
    "config",
  ],
  [
    /partition metadata file|does not have a topic ID|InconsistentTopicId|Tried to (assign|record) topic ID|exists, but its ID is|INCONSISTENT_TOPIC_ID|does not match the topic ID/i,
    ["bad-partition-metadata", "missing-partition-metadata", "wrong-topic-id"],
    ["A partition.metadata is missing or cut, or has the topic id of another topic. Take it from another replica."],
    "directory",
  ],
  [
    /marked (as )?stray|stray (log|replica)/i,
    ["stray-partition", "missing-partition"],
    [
      "The metadata does not assign this partition to this broker. That is normal after a deletion or a move. After a format or a cut of the metadata log, the -stray directories may be the only copy: keep them, and segscan rebuild takes them back.",
    ],
    "config",
  ],
  [
    /not in the form of topic-partition/i,
    ["stray-directory"],
    ["A directory that is not a partition, such as a backup or lost+found, is in the log directory."],
    "directory",
  ],
  [
    /Duplicate log director/i,
    ["duplicate-partition"],
    ["A partition was copied to a second log directory of the same broker, or log.dirs names one directory twice."],
    "directory",
  ],
  [
    /(reading|line in|version of the) (\S+ )?checkpoint file|checkpoint file \(|-offset-checkpoint file of directory|Expected \[?\d+\]? entries/i,
    ["bad-checkpoint", "bad-epoch-checkpoint"],
    ["A checkpoint was zeroed or cut by a crash, or edited by hand."],
    "directory",
  ],
];
