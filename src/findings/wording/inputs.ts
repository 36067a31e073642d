// Findings about what could not be checked.

import type { ScanLimit } from "../../base/errors.js";
import type { FileKind } from "../../format/files/sniff.js";
import {
  MAX_FINDINGS,
  MAX_OPEN_TRANSACTIONS,
  MAX_PRODUCERS,
  MAX_SEQUENCE_BREAKS,
  MAX_UNREADABLE_BYTES,
} from "../../scan/limits.js";
import { counted, formatSize, grouped } from "../../text/units.js";
import type { Entries } from "./entry.js";

const UNPACK = "Unpack it, and check what is inside.";
const CHECK_ARCHIVE = "Give it to `segscan check` by itself, or unpack it.";
const USE_PARTITION = "Check the .log file beside it, or its whole directory.";

const NOT_A_NUMBER = '"NumberFormatException". The broker does not start while such a file is in a partition.';

const KINDS: Readonly<Record<FileKind, string>> = {
  gzip: `it is compressed with gzip. ${CHECK_ARCHIVE}`,
  zip: `it is a zip archive. ${CHECK_ARCHIVE}`,
  tar: `it is a tar archive. ${CHECK_ARCHIVE}`,
  zstd: `it is compressed with zstd. ${CHECK_ARCHIVE}`,
  xz: `it is compressed with xz. ${UNPACK}`,
  bzip2: `it is compressed with bzip2. ${UNPACK}`,
  image: "it is an image.",
  pdf: "it is a PDF document.",
  redpanda: "it is a Redpanda segment, which has a format of its own.",
  text: "it is text. Kafka's segments are in the directories that log.dirs names, not with the broker's own logs.",
  zeros: "it starts with zeros and holds no batch.",
  empty: "it is empty.",
  "offset-index": `it is an offset index. ${USE_PARTITION}`,
  "time-index": `it is a time index. ${USE_PARTITION}`,
  "transaction-index": `it is a transaction index. ${USE_PARTITION}`,
  "producer-snapshot": `it is a producer snapshot. ${USE_PARTITION}`,
  "remote-side-object": `it belongs to a segment in tiered storage. ${USE_PARTITION}`,
  unknown: "it holds no batch.",
};

const UNLISTED = {
  gaps: `The segment has more than ${grouped(MAX_FINDINGS)} gaps in its offsets, and the later ones are not listed.`,
  producers: `The segment has more than ${grouped(MAX_PRODUCERS)} producers. The sequences and transactions of the later ones were not checked.`,
  "sequence-breaks": `The segment has more than ${grouped(MAX_SEQUENCE_BREAKS)} breaks in its producers' sequences, and the others are not listed.`,
  "open-transactions": `The partition has more than ${grouped(MAX_OPEN_TRANSACTIONS)} open transactions, and the later ones are not listed.`,
};

const isUnlisted = (limit: ScanLimit): limit is keyof typeof UNLISTED => limit in UNLISTED;

const LIMITS: Readonly<Record<Exclude<ScanLimit, keyof typeof UNLISTED>, string>> = {
  findings: `after ${grouped(MAX_FINDINGS)} damaged spans`,
  stretches: `after ${grouped(MAX_FINDINGS)} changes of leader epoch or magic`,
  "unreadable-bytes": `after ${formatSize(MAX_UNREADABLE_BYTES)} of I/O errors, to spare the disk (image it with ddrescue)`,
  "look-back": "where it needed bytes that a stream no longer keeps (save the stream to a file)",
  "cut-archive": "where the archive is cut",
};

const REASONS: Readonly<Record<string, string>> = {
  EACCES: "Permission denied. Run as the broker's user, or as root.",
  ENOENT: "No such file or directory.",
  ENOLINK: "It is a link to nothing, or lies under one. Is a disk not mounted?",
  ELOOP: "It is a link that leads round in a loop.",
  EILSEQ:
    "Its name, or that of a directory above it, is not UTF-8. Rename it, or give a link to it that has a plain name.",
  EIO: "The disk returned an I/O error.",
};

export const INPUT_WORDING: Entries<
  | "not-a-segment"
  | "cut-archive"
  | "partial-copy"
  | "stray-log-file"
  | "stray-file"
  | "skipped-file"
  | "unreadable-file"
  | "file-vanished"
  | "changed-during-scan"
  | "limit-reached"
  | "batch-too-large"
  | "nothing-to-check"
  | "no-batches"
  | "search-limited"
> = {
  "search-limited": {
    meaning: "The library's search passed over a leftover, or had too many matches to label them all.",
    describe: ({ fromOffset }) =>
      fromOffset === null
        ? "This leftover of a deletion or a cleaning was not searched. To search it, give its path."
        : `There are too many matches to say which are superseded from offset ${fromOffset} on.`,
  },
  "no-batches": {
    meaning: "A file that the library was told is a complete segment has no batch.",
    describe: () => "The file was given as a complete segment, but it holds no batch.",
    cause: "The wrong file, or a copy that failed.",
  },
  "not-a-segment": {
    meaning: "The file is not a Kafka segment. The verdict is `incomplete`.",
    describe: ({ kind }) => `This is not a Kafka segment: ${KINDS[kind]}`,
  },
  "cut-archive": {
    meaning:
      "An archive ends early, its own framing is damaged, or it is past a limit. The verdict is at best `incomplete`.",
    describe: ({ reason, lastMember, isPastLimit }) =>
      `The archive is ${isPastLimit ? "past a limit" : "cut or damaged"} ${lastMember === null ? "before its first member" : `at or after ${lastMember}`} (${reason.replace(/\.$/, "")}). What came before was checked, and the rest was not. ${isPastLimit ? "Unpack it, and check the directory" : "Copy it again"}.`,
  },
  "partial-copy": {
    meaning: "A cut archive may lack files of this partition. The verdict is at best `incomplete`.",
    describe: () => "The archive may lack files of this partition, so only what is there was checked.",
  },
  "stray-log-file": {
    broker: ({ effect, baseOffset }) =>
      effect === "creates"
        ? `The broker starts, leaves this file unread, and makes an empty segment at offset ${baseOffset}. Consumers then skip from there to the next segment, with no error.`
        : effect === "ignores"
          ? "The broker starts, and leaves this file unread."
          : NOT_A_NUMBER,
    meaning: "A `.log` file in a partition directory is not named by an offset, so it was not scanned.",
    describe: () =>
      "This file is not named like a segment, so it was not scanned. Move it out of the partition, and check it by itself.",
    byHand: "Move it out of the log directory.",
  },
  "stray-file": {
    meaning:
      "A file in a partition directory has the suffix of a broker's file, but no offset in its name. A warning for the `._` files that macOS adds.",
    describe: ({ macFiles }) =>
      macFiles === 0
        ? "This file has the suffix of a broker's file, but is not named by an offset. Move it out of the partition."
        : `Copying on a Mac has added ${counted(macFiles, "file")} like this one. Delete the ._ files before a broker gets this directory.`,
    broker: NOT_A_NUMBER,
    byHand: "Move it out of the log directory.",
  },
  "skipped-file": {
    meaning:
      "An archive, or a compressed or renamed segment, lies in a directory and was not read. The verdict is `incomplete`.",
    describe: ({ kind }) =>
      kind === "remote"
        ? "Not read. This holds the objects of tiered storage, which check, dump and explain read."
        : `Not read. ${kind === "archive" ? "This is an archive, which may hold logs" : "This may be a compressed or renamed segment, which no broker reads either"}. ${CHECK_ARCHIVE}`,
    byHand: "Move it out of the log directory, or restore the segment under its own name.",
  },
  "unreadable-file": {
    meaning: "A file or directory could not be read. The verdict is `incomplete`.",
    describe: ({ errorCode, reason }) => `Not checked. ${REASONS[errorCode ?? ""] ?? reason}`,
  },
  "file-vanished": {
    meaning: "A segment or partition was deleted during the scan, as a running broker does.",
    describe: () => "This was deleted during the scan, as a running broker does.",
  },
  "changed-during-scan": {
    meaning: "Each read of the partition showed different faults. The verdict is `incomplete`.",
    describe: () =>
      "Each read showed different faults, so the files keep changing or the disk answers differently each time. Check a copy.",
  },
  "limit-reached": {
    meaning: "The check reached one of its limits. The verdict is at best `incomplete`.",
    describe: ({ limit }, { position }) =>
      isUnlisted(limit)
        ? UNLISTED[limit]
        : `The scan stopped at position ${position}, ${LIMITS[limit]}. The rest of the segment was not checked.`,
  },
  "batch-too-large": {
    meaning: "A batch is too large to open, compressed or not. The verdict is `incomplete`.",
    describe: ({ limitBytes }) =>
      `A batch holds more than ${formatSize(limitBytes)}, so its records were not read. Raise --max-batch-bytes, and give a file rather than a pipe.`,
    byHand: "Raise --max-batch-bytes.",
  },
  "nothing-to-check": {
    meaning: "A path or a partition holds no segment. The verdict is `incomplete`.",
    describe: ({ topics, isPartition }) =>
      isPartition
        ? "This partition has no .log segment, so nothing was checked. A broker that starts on it has none of its records."
        : topics.length > 0
          ? `No partition of ${topics.join(" or ")} is here, so nothing was checked.`
          : "No .log segments are here, so nothing was checked. Pass a segment, a partition directory such as orders-0, or a log directory.",
  },
};
