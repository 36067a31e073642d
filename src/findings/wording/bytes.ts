// Findings about the bytes of a segment.

import type { Span } from "../../base/span.js";
import { flippedBitOdds } from "../../scan/resync/body-check.js";
import { counted, formatCrc, formatSize, grouped } from "../../text/units.js";
import type { TailEvidence } from "../facts.js";
import type { Observation } from "../observation.js";
import type { Entries } from "./entry.js";
import { BAD_CRC, BAD_HEADER, BAD_RECORDS, byLengths, OVERRUN } from "./readers.js";

const ALIGNMENTS: readonly (readonly [number, string])[] = [
  [128 * 1024, "whole 128 KiB blocks, the default record size of ZFS"],
  [4096, "whole 4 KiB blocks, as a file system or the page cache handles them"],
  [512, "whole 512-byte sectors"],
];
/** The batches on either side of a hole can add zeros of their own to it. */
const ALIGNMENT_SLACK_BYTES = 16;

function alignmentOf({ position, sizeBytes }: Span): string | undefined {
  return ALIGNMENTS.find(([blockBytes]) => {
    const [lead, trail] = [(blockBytes - (position % blockBytes)) % blockBytes, (position + sizeBytes) % blockBytes];
    return lead <= ALIGNMENT_SLACK_BYTES && trail <= ALIGNMENT_SLACK_BYTES && sizeBytes >= blockBytes;
  })?.[1];
}

const TAIL_EVIDENCE: Readonly<Record<TailEvidence, string>> = {
  remote: "Only a sealed segment is copied to tiered storage, so this is not a write in progress.",
  declared: "The file was given as complete, so this is not a write in progress.",
  sealed: "A later segment exists, so this is not a write in progress.",
  "clean-shutdown": "The broker shut down cleanly, so this is not a write in progress.",
  "recovery-point": "The recovery point says that these offsets were flushed, so this is not a write in progress.",
};

const isManyBatches = ({ doubts }: Observation): boolean => (doubts?.batches ?? 1) > 1;
const batchesOf = ({ doubts }: Observation): string => counted(doubts?.batches ?? 1, "batch", "batches");
const orMore = (observation: Observation): string =>
  isManyBatches(observation) ? ` It is one of ${batchesOf(observation)} in a row.` : "";
const HEADER_CAUSE = "Faulty memory, a faulty disk or a stray write changed a header field that no CRC covers.";
const PRODUCER_CAUSE =
  "A faulty producer, or damage from before the CRC was computed. Replicas probably hold the same bytes.";

export const BYTE_WORDING: Entries<
  | "preallocated-tail"
  | "torn-tail"
  | "torn-write"
  | "zero-hole"
  | "crc-mismatch"
  | "foreign-bytes"
  | "unreadable-sector"
  | "bad-length"
  | "bad-magic"
  | "bad-records"
  | "bad-compression"
> = {
  "preallocated-tail": {
    meaning: "The last segment ends in zeros, as it does under `preallocate=true`. A warning in `__consumer_offsets`.",
    describe: ({ isOffsetsTopic }, { sizeBytes }) =>
      `The segment ends in ${formatSize(sizeBytes ?? 0)} of zeros, as a preallocated active segment does.` +
      (isOffsetsTopic
        ? " The data is intact, but a 4.x group coordinator can read into the zeros and fail to load this partition" +
          " (KAFKA-20841). Set preallocate=false on the topic, then restart the brokers in turn."
        : ""),
  },
  "torn-tail": {
    meaning: "The segment ends inside a batch. An error unless it can be a write in progress.",
    describe: ({ missingBytes, closure }) =>
      `The segment ends inside a batch${missingBytes === null ? "'s header" : `, ${counted(missingBytes, "byte")} short`}. ` +
      (closure === undefined
        ? "In a partition's newest segment that is a write in progress, which the broker finishes or trims."
        : TAIL_EVIDENCE[closure]),
    cause: ({ closure }) =>
      closure === undefined
        ? null
        : "A crash before the data reached the disk, a full disk, or a copy that was cut short.",
    broker: ({ closure }) =>
      closure === undefined ? "The next start, which is unclean, trims the partial batch." : null,
    readers: OVERRUN,
  },
  "torn-write": {
    meaning: "A batch stops part-way, and intact batches follow it.",
    describe: ({ missingBytes }) =>
      `A batch stops ${counted(missingBytes, "byte")} short of its declared length, and intact batches follow.`,
    cause: "A write failed part-way, usually on a full disk, and later writes were appended to it.",
    readers: OVERRUN,
  },
  "zero-hole": {
    meaning: "There are zeros where batches should be.",
    describe: ({ zeros, closure }) => {
      const alignment = alignmentOf(zeros);
      const what = `${grouped(zeros.sizeBytes)} bytes from position ${zeros.position} are zeros${alignment === undefined ? "" : `: ${alignment}`}.`;
      return closure === undefined ? what : `${what} ${TAIL_EVIDENCE[closure]}`;
    },
    cause: "The storage lost a write: a power cut, a file system or volume fault, or an incomplete copy.",
    readers: byLengths,
  },
  "crc-mismatch": {
    meaning: "A batch's length is plausible, but its bytes do not match its CRC.",
    describe: ({ storedCrc, computedCrc, flippedBit }, observation) => {
      if (isManyBatches(observation)) return `${batchesOf(observation)} in a row do not match their CRCs.`;
      if (storedCrc === null || computedCrc === null) return "A batch does not match its CRC.";
      const what = `A batch does not match its CRC (stored ${formatCrc(storedCrc)}, computed ${formatCrc(computedCrc)}).`;
      if (flippedBit === null) return what;
      const odds = grouped(flippedBitOdds(observation.sizeBytes ?? 1));
      return `${what} One flipped bit explains it: bit ${flippedBit.bit} of byte ${flippedBit.position}. Other damage would look like that once in ${odds} cases.`;
    },
    cause: ({ flippedBit }) =>
      flippedBit === null
        ? "The bytes changed after they were written: a faulty disk, controller or memory, or a tool that edited the file."
        : "Faulty memory, or bit rot on the disk.",
    readers: BAD_CRC,
  },
  "foreign-bytes": {
    meaning: "Bytes that are not a batch, or not a batch of this log.",
    describe: (_, { sizeBytes }) => `There is no batch of this log in these ${counted(sizeBytes ?? 0, "byte")}.`,
    cause: "Something else's data landed here: a misdirected write, stale blocks after a crash, or another program.",
    readers: byLengths,
  },
  "unreadable-sector": {
    meaning: "The disk returned an I/O error for these bytes.",
    describe: ({ unreadableBytes }) => `The disk returned an I/O error for ${formatSize(unreadableBytes)} here.`,
    cause: "A failing disk, or a block that failed the file system's own checksum. See the kernel's log.",
    readers: byLengths,
    broker: "A read of these bytes takes the whole log directory offline.",
  },
  "bad-length": {
    meaning: "A batch's length field is damaged. Its CRC proves the right length, and that its records are intact.",
    describe: ({ storedLength, restoredLength }) =>
      `A batch's length reads ${storedLength}, but its CRC matches for ${restoredLength}. The records are still in the file.`,
    cause: HEADER_CAUSE,
    readers: (fact, observation) => (fact.storedLength > fact.restoredLength ? OVERRUN : byLengths(fact, observation)),
  },
  "bad-magic": {
    meaning: "A batch's magic byte is damaged.",
    describe: ({ storedMagic, restoredMagic }) =>
      `A batch's magic byte reads ${(storedMagic << 24) >> 24}` +
      (restoredMagic === null
        ? ", which no Kafka writes."
        : `, but its CRC matches for magic ${restoredMagic}. The records are still in the file.`),
    cause: HEADER_CAUSE,
    readers: { ...BAD_HEADER, consumer: 'Stuck here until it seeks: "Invalid magic found in record", or a CRC error.' },
  },
  "bad-records": {
    meaning: "A batch matches its CRC, but its records do not parse. Most are found only by `--deep`.",
    describe: ({ reason }, observation) => `A batch matches its CRC, but ${reason}.${orMore(observation)}`,
    cause: PRODUCER_CAUSE,
    readers: BAD_RECORDS,
  },
  "bad-compression": {
    meaning: "A batch matches its CRC, but does not decompress. Most are found only by `--deep`.",
    describe: ({ reason }, observation) => `A batch matches its CRC, but ${reason}.${orMore(observation)}`,
    cause: PRODUCER_CAUSE,
    readers: BAD_RECORDS,
  },
};
