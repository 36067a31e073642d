// Error lines that follow from some other failure, and do not name it.

import type { Family } from "./family.js";

export const ECHO_FAMILIES: readonly Family[] = [
  [
    /all log dirs in .* have failed|none of the specified log dirs|Stopping serving (logs|replicas) in dir|are offline|offline log dir|Failed to load \S+ during broker startup|Error while loading log dir|KAFKA_STORAGE_ERROR|Disk error when trying to access log file/i,
    ["disk-full", "unwritable-file", "bad-checkpoint", "bad-epoch-checkpoint"],
    [
      "A log directory has failed, and a broker stops when it has no other. The first I/O error before this line says why: a full disk, a permission, a failing disk, or a file that does not parse.",
    ],
    "config",
    "echo",
  ],
  [
    /(Error|Exception) while (appending records|rolling|flushing|renaming dir|deleting|truncating|writing|increasing log start)|Disk error while|due to IOException|Failed to (write to|access) checkpoint file|Failed to create (or validate )?data directory|Error (writing|freezing|renaming) (file )?snapshot/i,
    ["disk-full", "unwritable-file"],
    [
      "The broker could not write. The exception after this line says why: a full disk, a permission, a failing disk, or on Windows a file that is in use. It does not mean that the file is damaged.",
    ],
    "config",
    "echo",
  ],
  [
    /as uncleanable|Received exception when fetching the next record|Failed to load metadata from|Error loading (offsets|transactions) from|Error processing fetch|Exception while reading from|Failed to read from segment|Error processing data for partition/i,
    ["crc-mismatch", "zero-hole", "bad-records", "preallocated-tail"],
    ["Something in the partition cannot be read. The lines that follow this one name the cause."],
    "deep",
    "echo",
  ],
  [
    /Error loading metadata log record|Error generating new metadata image|Unhandled fault in MetadataLoader|metadata loading fault|Error applying topics delta/i,
    ["metadata-replay-failure", "bad-kraft-snapshot"],
    ["The node could not apply its metadata log. The exception after this line says why."],
    "metadata",
    "echo",
  ],
  [
    /unable to register with the controller quorum|Unknown leader endpoints|waiting for (the )?controller|Unable to register (the )?(broker|controller)/i,
    ["not-a-voter", "identity-mismatch"],
    [
      "The node found no leader of the metadata quorum. Too few controllers are up or reachable, or this one's ids are no longer a voter's.",
    ],
    "config",
    "echo",
  ],
  [
    /Fatal error during \w+ startup|Exiting Kafka due to fatal exception|Error starting LogManager|threads during logs loading|Encountered fatal fault/i,
    [],
    ['The start failed. The last "Caused by" under this line names the reason.'],
    "config",
    "echo",
  ],
];
