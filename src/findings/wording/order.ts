// Findings about the order of offsets and epochs.
import { counted, formatOffsets } from "../../text/units.js";
import type { GapEvidence } from "../facts.js";
import type { Entries } from "./entry.js";
import { BAD_OFFSET } from "./readers.js";

const offsetsOf = ({ firstOffset, lastOffset }: { firstOffset: bigint; lastOffset: bigint }): string =>
  formatOffsets(firstOffset, lastOffset);
const MIXED_FILES = "Files from different replicas or times were mixed, or a segment was renamed.";

const GAP_EVIDENCE: Readonly<Record<GapEvidence, string>> = {
  index: " An index shows that records were there.",
  "misplaced-batches": " Batches from elsewhere may lie in their place.",
  "metadata-log": "",
};

export const ORDER_WORDING: Entries<
  | "bad-base-offset"
  | "offset-regression"
  | "offset-below-base"
  | "offset-overflow"
  | "segment-overlap"
  | "offset-gap"
  | "unconfirmed-batches"
  | "leader-epoch-falls"
> = {
  "bad-base-offset": {
    meaning: "A batch matches its CRC, but its offset does not fit between its neighbours'.",
    describe: ({ restoredOffset }) =>
      "A batch matches its CRC, but its offset does not fit its place" +
      `${restoredOffset === null ? "" : `: it should be ${restoredOffset}`}. The records are still in the file.`,
    cause: "Faulty memory, a faulty disk or a stray write changed the offset, which no CRC covers.",
    readers: BAD_OFFSET,
  },
  "offset-regression": {
    meaning: "Valid batches claim offsets that other batches of the segment hold.",
    describe: ({ foundOffset }, { doubts }) =>
      `${counted(doubts?.batches ?? 1, "valid batch is", "valid batches are")} out of order here, starting at offset ${foundOffset}.`,
    cause: "A block was written twice or to the wrong place, or files were joined.",
    readers: BAD_OFFSET,
  },
  "offset-below-base": {
    meaning: "Intact batches have offsets below the one in the segment's name.",
    describe: (fact) =>
      `The segment's name says that it starts at ${fact.baseOffset}, but it holds ${offsetsOf(fact)}.`,
    cause: MIXED_FILES,
  },
  "offset-overflow": {
    meaning: "Intact batches lie more than 2^31 - 1 offsets above the segment's base, where no index can point.",
    describe: (fact) =>
      `The segment holds ${offsetsOf(fact)}, more than 2^31 - 1 above its base offset ${fact.baseOffset}. No index can point there.`,
    cause: "An old broker's cleaner merged segments that lay too far apart, or a segment was renamed.",
  },
  "segment-overlap": {
    meaning: "Intact batches reach the next segment's base offset.",
    describe: (fact) =>
      `The segment holds ${offsetsOf(fact)}, but the next one starts at ${fact.nextBaseOffset}. A broker looks those offsets up there.`,
    cause: MIXED_FILES,
  },
  "offset-gap": {
    meaning:
      "Offsets are missing with no damaged bytes in their place. An error where something shows that records were there.",
    describe: (fact) =>
      `No batch holds ${offsetsOf(fact)}, and no bytes are damaged there.${fact.isNeverCompacted ? " The metadata log shows no compaction of this topic, and its files show none." : ""}${fact.evidence === undefined ? "" : GAP_EVIDENCE[fact.evidence]}`,
    broker: "Consumers skip the gap with no error. A gap in the metadata log leaves the cluster's state wrong.",
    cause: "A segment was deleted or cut short, by hand or by a broker's recovery; or a repair dropped records.",
  },
  "unconfirmed-batches": {
    meaning:
      "Valid batches between two damaged spans count as intact because their offsets fit, but nothing else confirms them.",
    describe: ({ ranges }) =>
      `${counted(ranges.length, "run of valid batches lies", "runs of valid batches lie")} among bytes from elsewhere, the first at ${formatOffsets(ranges[0]?.first ?? null, ranges[0]?.last ?? null)}. ` +
      "Their offsets fit, so they count as intact, but no index entry confirms that they are this log's. Only a replica can settle that.",
    cause:
      "A block of another file was written here, or two separate faults lie on either side of the log's own batches.",
  },
  "leader-epoch-falls": {
    meaning: "Leader epochs do not rise through these batches. Their records are intact. A warning for epoch -1.",
    describe: (fact) => {
      const after = fact.epochBefore === null ? "" : `, after epoch ${fact.epochBefore}`;
      const before = fact.epochAfter === null ? "" : `, before epoch ${fact.epochAfter}`;
      return `The leader epoch is ${fact.leaderEpoch} at ${offsetsOf(fact)}${after}${before}. The records are intact.`;
    },
    broker:
      "A follower at a lower epoch skips such a batch and all after it. A recovery puts a wrong epoch in the checkpoint.",
    cause:
      "The epoch, which no CRC covers, was damaged; or this replica took batches from a leader that it should not have followed.",
    byHand: "Nothing proves what the epoch of these batches was.",
  },
};
