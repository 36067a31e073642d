// Findings about tiered storage.

import { counted, formatOffsets, formatSize, grouped, offsetList } from "../../text/units.js";
import type { FactOf, RemoteFact } from "../facts.js";
import type { Observation } from "../observation.js";
import type { Entries } from "./entry.js";

const RETRIES = 'Consumers that reach this segment retry for ever, and get "Unknown server error".';

const OTHER_COPIES = {
  local: " The local log still has offsets of it, so those are not lost until local retention deletes them.",
  remote: " Another remote segment has offsets of it, so those are not lost.",
};

export function otherCopySentence({ remote, intactInBucket }: Observation): string {
  if (intactInBucket !== undefined)
    return ` Offsets ${offsetList(intactInBucket)} are intact in tiered storage: dump the partition's directory in the bucket to get them.`;
  return remote?.otherCopy ? OTHER_COPIES[remote.otherCopy] : "";
}

/** For a code that local segments have too. What that code says of starts and of cleaning does not hold here. */
export function remoteEffectOf({ fact }: Observation): string | null {
  if (fact.code === "crc-mismatch") return "The broker serves this batch, and a consumer throws an error at it.";
  return fact.code === "bad-transaction-index" && fact.problem === "missing"
    ? "read_committed consumers get the aborted records as if they were committed."
    : null;
}

function missingEffectOf({ objects }: FactOf<"missing-object">, { remote }: Observation): string | null {
  if (remote?.otherCopy) return null;
  if (objects.some((suffix) => [".log", ".index", ".timeindex", ".indexes", ".rsm-manifest"].includes(suffix)))
    return RETRIES + (objects.includes(".log") ? "" : " A broker's cache can hide this for a while.");
  return objects.includes(".txnindex") ? "read_committed consumers can get aborted records, with no error." : null;
}

const copiesOf = ({ segments, storedBytes }: FactOf<"orphan-objects" | "unused-objects">): string =>
  `${counted(segments, "segment")} (${formatSize(storedBytes)})`;

const UNCONFIRMED: Readonly<Record<FactOf<"unconfirmed-objects">["why"], string>> = {
  "no-metadata":
    "That is damage, unless a copy or a deletion is unfinished. Only the remote metadata tells: check a broker's log directory with --remote.",
  "log-start":
    "Retention may have deleted them since the log's start was last checkpointed. Only the remote metadata tells.",
  "older-metadata":
    "The bucket is newer than this copy of the remote metadata, so retention may have deleted them. Check with a running broker's logs.",
  "other-bucket":
    "Nothing of this cluster is under the path that --remote gives. If that is the right bucket and prefix, they are lost.",
  "other-prefix": "They were written under another key.prefix. Give --remote a path that holds both prefixes.",
};

export const REMOTE_WORDING: Entries<RemoteFact["code"]> = {
  "missing-object": {
    meaning: "A remote segment lacks some of its objects.",
    describe: ({ objects }) =>
      `This segment's ${objects.join(", ")} ${objects.length === 1 ? "object is" : "objects are"} not in the bucket.`,
    cause: "A lifecycle rule, a deletion by hand, or a copy of the bucket that is not whole.",
    broker: missingEffectOf,
  },
  "cut-object": {
    meaning: "A remote object is shorter than it was written.",
    describe: ({ storedBytes, expectedBytes, isUpperBound }) =>
      expectedBytes === null
        ? `This object ends early, after ${counted(storedBytes, "byte")}.`
        : `This object has ${grouped(storedBytes)} of its ${counted(expectedBytes, "byte")}.${isUpperBound ? " Its records were not read, so its first offsets may still be there." : ""}`,
    broker: ({ layout }, { file, remote }) =>
      layout === "kafka" && !remote?.otherCopy && file?.endsWith(".log")
        ? "Consumers skip the rest of this segment, with no error."
        : null,
  },
  "bad-object": {
    meaning: "A remote object cannot be decoded, or does not fit its manifest or the remote metadata.",
    describe: ({ reason }) => `This object is damaged: ${reason}.`,
  },
  "remote-gap": {
    meaning: "Some offsets of a tiered partition are in no remote segment, and not in the local log.",
    describe: ({ firstOffset, lastOffset, isRecorded }) =>
      isRecorded
        ? `No finished remote segment has ${formatOffsets(firstOffset, lastOffset)} in the log's leader epochs, and the local log starts above them.`
        : `No segment in the bucket has ${formatOffsets(firstOffset, lastOffset)}. That is a loss, unless the log now starts above them and the earlier objects are leftovers.`,
  },
  "unserved-remote-offsets": {
    meaning: "`leader-epoch-checkpoint` does not give the epochs of a tiered partition's remote segments.",
    describe: ({ firstOffset, lastOffset, firstEpoch }, { severity }) =>
      `This checkpoint ${firstEpoch === null ? "is missing or empty, so it has no" : "does not have the right"} epoch for ${formatOffsets(firstOffset, lastOffset)}, in tiered storage.${severity === "error" ? "" : " That is normal if a running broker has just been told to delete them. Otherwise, treat this as an error."}`,
    cause: "The file was deleted, or was rebuilt from the local segments alone.",
    broker: ({ deleted }) =>
      deleted?.length === 0
        ? "The broker cannot look these offsets up, so it does not serve them."
        : `Within seconds of becoming the leader, it deletes ${deleted === null ? "every remote segment whose epochs are all below the file's first" : `the remote segments of offsets ${offsetList(deleted)}`}, and logs that only at INFO.`,
    wayOut:
      "Keep the broker stopped. Copy the file from another replica, or rebuild it: segscan repair --remote BUCKET.",
  },
  "encrypted-objects": {
    meaning: "Remote segments are encrypted, and no key opens them. The verdict is `incomplete`.",
    describe: ({ segments, keyIds, hasKey }) =>
      `${counted(segments, "segment is", "segments are")} encrypted with the key ${keyIds.join(" or ")}, so only presence and sizes are known. ${hasKey ? "No key that was given opens them: it is another key, or their manifests are damaged." : "Give the private key with --remote-key FILE."}`,
  },
  "orphan-objects": {
    meaning: "Objects that no broker will read or delete. They only cost space.",
    describe: (fact) =>
      `The objects of ${copiesOf(fact)} are orphans: the partition's remote metadata was read whole, is newer than they are, and has deleted them or never had them. --json lists their ids.`,
  },
  "unused-objects": {
    meaning: "Objects that are not served now, as during a copy or a deletion. They do not count.",
    describe: (fact) =>
      `The objects of ${copiesOf(fact)} were left out: their copy or deletion is unfinished, or they may be newer than the metadata. That is normal. Do not delete them.`,
  },
  "unconfirmed-objects": {
    meaning: "Remote objects are missing or cut, and that may be normal. The verdict is `incomplete`.",
    describe: ({ why, offsets }) =>
      `Objects are missing or cut${offsets.length === 0 ? "" : ` for offsets ${offsetList(offsets)}`}. ${UNCONFIRMED[why]}`,
  },
  "no-remote-metadata": {
    meaning: "A partition's remote metadata was not read whole, so only its objects were. The verdict is `incomplete`.",
    describe: ({ reason }) =>
      `The objects were read by themselves, and not held to the remote metadata: ${reason}. Another broker may have it: add its __remote_log_metadata directories to the paths.`,
  },
  "other-remote-partitions": {
    meaning: "The bucket also has partitions that the given logs know nothing of. They were not read.",
    describe: ({ partitions }) =>
      `The bucket has ${counted(partitions, "other partition")}, not read since these logs hold neither a replica nor the remote metadata. To read them, check the bucket by itself.`,
  },
  "remote-offsets": {
    meaning: "A tiered partition starts below its first local segment, and `--remote` was not given.",
    describe: ({ firstOffset, lastOffset }) =>
      `The log starts below its local segments, as with tiered storage. To read ${formatOffsets(firstOffset, lastOffset)} too, give the bucket with --remote.`,
  },
};
