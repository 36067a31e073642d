// The sentences of a repair plan.

import { WORDING } from "../../findings/finding.js";
import { EPOCH_FILE, METADATA_TOPIC, OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import { counted, formatOffsets, grouped } from "../../text/units.js";
import { MAX_CONFLICTS } from "./conflicts.js";
import type { Caution, MarkerSource, Obstacle, Place, ReplicaRefusal, Step } from "./steps.js";

const placeText = ({ file, position }: Place): string => `${file} at position ${position}`;

const HINTS = {
  "fix-bits": " One flipped bit would explain it, which --fix-bits corrects.",
  "keep-undecided": " It holds valid batches that may belong to the log, which --keep-undecided keeps.",
};

const CHECKPOINT_EFFECTS: Readonly<Record<string, string>> = {
  "recovery-point-offset-checkpoint": "is recovered from its first segment at the next unclean start",
  "replication-offset-checkpoint": "learns its high watermark from its replicas again",
  "log-start-offset-checkpoint": "serves again what kafka-delete-records removed from its first segment",
  "cleaner-offset-checkpoint": "is compacted again from its start",
};

const MARKER_SOURCES: Readonly<Record<MarkerSource, string>> = {
  index: "the .txnindex records it",
  coordinator: "its coordinator records it",
  user: "you decided",
};

function fateOf({ joins }: Extract<Step, { action: "leave-transaction" }>): string {
  if (joins === null) return "It is left open, and holds back read_committed consumers until a marker ends it.";
  const risk =
    joins.outcome === "commit"
      ? "if it was aborted, its records become visible as committed"
      : "if it was committed, its records become hidden as aborted";
  return `It joins its producer's next transaction, which ${joins.outcome}s at offset ${joins.offset}: ${risk}.`;
}

export function stepMessage(step: Step): string {
  switch (step.action) {
    case "restore-header":
      return `Restore the batch's ${step.fields.join(", ")}, which its CRC and its neighbours prove.`;
    case "copy-from-replica":
      return `Copy the batches from ${step.replica}.`;
    case "fix-bit":
      return `Flip bit ${step.bit} of byte ${step.bitPosition} back. The CRC then matches and every record parses. Other damage looks like one flipped bit about 1 time in ${grouped(step.oneIn)}.`;
    case "keep-undecided":
      return "Keep these valid batches, though the bytes do not prove that they belong to the log.";
    case "drop":
      if (step.sizeBytes === null || step.sizeBytes === 0)
        return "Continue without these offsets: no bytes of them are left.";
      return `Move the damaged bytes to quarantine.${step.lostOffsets === null ? " No offset is missing there." : ""}${step.wouldHelp === null ? "" : HINTS[step.wouldHelp]}`;
    case "drop-repeat":
      return "Move these batches to quarantine. The log holds the very same bytes in their right place.";
    case "drop-foreign":
      return `Move these valid batches to quarantine. ${step.replica} holds the same log, and shows what belongs at their offsets.`;
    case "start-at-snapshot":
      return `Start the log at offset ${step.logStartOffset}, since a snapshot holds the effect of every earlier record. A node drops a metadata log that has a hole.`;
    case "drop-snapshot":
      return "Move this snapshot to quarantine. Another snapshot or the log itself holds all that it did.";
    case "forget-producers":
      return `End the log with an empty segment and an empty producer snapshot at offset ${step.logEndOffset}. Otherwise a new producer that gets an old one's id can have a write acknowledged and never stored.`;
    case "set-recovery-point":
      return `Set the partition's recovery point to ${step.offset}, so that an unclean start does not bring the old producers back.`;
    case "choose":
      return `Two different runs of valid batches claim these offsets: the first in ${placeText(step.first)}, the last in ${placeText(step.last)}. ${step.kept === null ? "Look at both with segscan explain, and choose." : `Keep the ${step.kept}, and move the other to quarantine.`}`;
    case "drop-records":
      return "Remove these records. Their batch keeps its offsets, and the old batch goes to quarantine.";
    case "write-marker":
      return `Write the ${step.outcome} marker of producer ${step.producerId} at offset ${step.offset}, for its transaction from offset ${step.firstOffset}, as ${MARKER_SOURCES[step.source]}.`;
    case "leave-transaction":
      return `The marker of producer ${step.producerId}'s transaction from offset ${step.firstOffset} may be among the lost offsets, and nothing shows its outcome. ${fateOf(step)}`;
    case "keep-log-end":
      return `Keep the log end offset at ${step.logEndOffset} with an empty ${step.isEmptySegment ? "segment" : "batch"}, so that no offset is used twice.`;
    case "start-segment":
      return `Start a segment at offset ${step.baseOffset}, so that each batch lies in a segment whose name covers it.`;
    case "write-topic-id":
      return `Write the topic id ${step.topicId}.`;
    case "set-read-offset":
      return `Set it to ${step.offset}, so that Graylog processes the whole journal. Messages that it had processed are indexed again.`;
    case "mend-checkpoint":
      return `Rewrite it with its ${counted(step.entries, "intact entry", "intact entries")}. A partition that has none ${CHECKPOINT_EFFECTS[step.file ?? ""]}.`;
    case "rebuild":
      return "Rebuild it from the log.";
    case "remove":
      return "Remove it, since the repaired log has no place for it.";
    case "leave":
      return `Leave it as it is. ${(step.finding && WORDING[step.finding].byHand) ?? "A repair cannot fix this; segscan check describes it."}`;
  }
}

const REFUSALS: Readonly<Record<ReplicaRefusal, (offset: bigint | null) => string>> = {
  "same-directory": () => "it is the damaged directory itself",
  "other-partition": () => "it belongs to another topic or partition",
  "other-topic-id": () => "its topic id differs, so it is another topic of the same name",
  "neighbours-differ": (offset) => `its batch at offset ${offset} differs from this log's, so the two have diverged`,
  "epochs-differ": (offset) => `its leader epoch at offset ${offset} is not this log's, so the two have diverged`,
  unvouched: (offset) => `no batch or leader epoch near offset ${offset} shows that it holds the same log there`,
  "above-high-watermark": (offset) =>
    `from offset ${offset} on its batches are above its high watermark, and may never have been committed`,
};

const INTERNAL_GAPS: Readonly<Partial<Record<string, string>>> = {
  [OFFSETS_TOPIC]:
    "Groups can fall back to older offsets and read records again, and a lost group record can stop the shard from loading.",
  [TRANSACTIONS_TOPIC]: "Transactional ids can fall back to an older state, which can leave transactions hanging.",
};

export function cautionMessage(caution: Caution): string {
  switch (caution.code) {
    case "replica-refused":
      return `The replica ${caution.replica} is refused: ${REFUSALS[caution.reason](caution.offset)}.`;
    case "replica-compacted":
      return `${caution.replica} is compacted, and may have fewer records in the hole than this log had. If its cleaner has removed a tombstone there, an older value of that key comes back here.`;
    case "gap-left":
      return `The log has no bytes for ${formatOffsets(caution.offsets.first, caution.offsets.last)}, as when a segment is missing. Only a --replica can bring those back.`;
    case "unconfirmed-batches":
      return `The batches at ${formatOffsets(caution.offsets.first, caution.offsets.last)} are kept because their offsets fit, but they lie among bytes from elsewhere and may be another log's. A --replica would settle that.`;
    case "miscounted":
      return `The plan and the count of its result disagree about ${formatOffsets(caution.offsets.first, caution.offsets.last)}.`;
    case "may-be-tiered":
      return `${EPOCH_FILE} is rebuilt from local batches alone. If the topic uses tiered storage, do not install this: the broker would delete remote segments of earlier epochs. Repair with --remote BUCKET instead, or copy the file from another replica.`;
    case "old-producers":
      return "If these batches come from another cluster, its producer ids may be handed out again here. A follower rebuilds their state from the batches, and so does a start with no recovery point. Then a new producer's write can be acknowledged and never stored. Install this directory on every replica, with the recovery point at its log end.";
    case "high-leader-epoch":
      return `These batches have leader epochs up to ${caution.leaderEpoch}. If the partition's epoch is lower now, new writes get a lower epoch and followers skip the old batches. Raise it by elections before any client writes.`;
    case "may-have-committed":
      return `The coordinator committed a transaction that could be the one from offset ${caution.firstOffset}. If it is, the abort hides committed records.`;
    case "gaps-not-filled":
      return "This log has gaps that compaction may have made. They are not filled from a replica, since that could revive deleted keys. segscan compare tells whether a record is missing from them, and re-replicating brings it back.";
    case "log-extended":
      return "The marker goes at the end of the log, where other replicas may hold something else. Re-replicate them from this one.";
    case "no-replica":
      return "No --replica holds this partition.";
    case "followers-differ":
      return "Followers never fetch again below their log end, so this replica will differ from an intact one for good. If one exists, use --replica, or re-replicate from it.";
    case "replicas-keep-records":
      return "This does not erase the records. The quarantine holds their bytes, and so does the backup, or with --out the input. Other replicas keep them too, and serve them when they lead: drop them from each, or re-replicate the others from this one.";
    case "compacted-gap":
      return "This log is compacted, or has gaps already. In a compacted topic a lost record leaves its key's older value in force, and a lost tombstone revives a deleted key.";
    case "internal-topic-gap":
      return `${caution.topic} holds Kafka's own state, which is replayed from what is left. ${INTERNAL_GAPS[caution.topic] ?? "That state can fall back to an older one."}`;
    case "log-end-unknown":
      return `Nothing shows exactly where this log ended. Offsets from ${caution.logEndOffset} on may be used a second time, and a group that has committed beyond that will be reset.`;
    case "pending-swap":
      return "The cleaner left a .swap segment here. At its next start the broker puts that in the place of the segments that it covers, repaired or not.";
  }
}

export const OBSTACLE_MESSAGES: Readonly<Record<Obstacle, string>> = {
  "needs-accept-loss": "Records would be lost. Give an intact --replica, or allow the loss with --accept-loss.",
  "needs-keep": "Two valid batches claim the same offsets. Choose with --keep first or --keep last.",
  "needs-outcome":
    "A transaction's marker may be lost. Give a --replica, or decide with --outcome: commit, abort, or unknown to write no marker.",
  "metadata-gap": `${METADATA_TOPIC} must have no gap, or the node would replay a wrong picture of the cluster. Give another node's copy with --replica.`,
  "not-checked": "Some of this partition could not be checked, and a repair must not guess at it.",
  "not-a-directory":
    "A repaired segment beside its old indexes would be new damage. Give the whole partition directory instead of one file.",
  "too-many-conflicts": `More than ${MAX_CONFLICTS} runs of batches claim offsets that others hold. Re-replicate this partition, or save its records with segscan dump.`,
  "no-such-transaction":
    "--outcome names an offset at which no transaction starts. segscan transactions lists the open ones.",
  "outcome-contradicted":
    "--outcome contradicts the transaction's own marker, its .txnindex entry or its coordinator's records.",
  "other-topic-id":
    "The metadata log gives this topic another id than --topic-id does, so the broker would set the directory aside.",
  "old-transaction":
    "A transaction is open, and no coordinator of the new topic will end it. segscan transactions lists it. Decide with --outcome PARTITION:OFFSET=commit or abort.",
  "tiered-epochs": `This log has remote segments, and ${EPOCH_FILE} no longer gives their epochs. Without those, a broker deletes the remote segments. Repair with --remote BUCKET, which must show the epochs of them all. Or copy that file from another replica, and repair again.`,
  miscounted:
    "The count of the repaired log's offsets disagrees with the plan. That is a fault in segscan, so nothing is written. segscan dump can save the records.",
  "cannot-drop-records":
    "--drop-offsets names a transaction marker or a record in magic 0 or 1, which it does not remove.",
};
