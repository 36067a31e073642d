// `--topic-id`: puts a directory under a topic, which may be in another cluster than the one that wrote it.

import { METADATA_FILE } from "../../format/files/names.js";
import { encodePartitionMetadata, topicIdIn } from "../../format/files/text-files.js";
import { recordedSnapshots } from "../check/recorded-transactions.js";
import { openTransactionsOf } from "../transactions/open-transactions.js";
import type { Changes } from "./files.js";
import { aboutFile, stepOf, subjectOf } from "./steps.js";
import type { WorkingLog } from "./working-log.js";

/** The id to write; null if none was given, or the file has it. */
export function newTopicId({ choices: { topicId }, partition: { side } }: WorkingLog): string | null {
  return topicId === undefined || topicIdIn(side.contents.get(METADATA_FILE)) === topicId ? null : topicId;
}

/** Decides whether the log's producers must be forgotten, and warns of what the files cannot put right. */
export function weighTopicId(log: WorkingLog): void {
  const { side, segments, facts } = log.partition;
  const topicId = newTopicId(log);
  if (topicId === null) return;
  if (side.topic !== null && side.topic.id !== topicId) log.obstacles.add("other-topic-id");
  const isOtherTopic = topicIdIn(side.contents.get(METADATA_FILE)) !== null;
  const leaderEpoch = log.ranges.at(-1)?.leaderEpoch ?? -1;
  if (leaderEpoch > 0) log.cautions.push({ code: "high-leader-epoch", leaderEpoch });
  const hasProducers =
    segments.some(({ scan }) => scan.producers.traces.length > 0) ||
    recordedSnapshots(side).some(({ producers }) => (producers ?? []).length > 0);
  if (!hasProducers) return;
  log.cautions.push({ code: "old-producers" });
  // With no old id, this may be the same topic, whose coordinators have yet to end its open transactions.
  log.forgetsProducers = isOtherTopic || openTransactionsOf(facts).length === 0;
}

export function writeTopicId(log: WorkingLog, changes: Changes): void {
  const topicId = newTopicId(log);
  if (topicId === null) return;
  const blame = log.partition.observations.find(({ file }) => file === METADATA_FILE);
  changes.set(METADATA_FILE, [{ bytes: encodePartitionMetadata(topicId) }]);
  log.steps.push(
    stepOf({ action: "write-topic-id", topicId }, blame === undefined ? aboutFile(METADATA_FILE) : subjectOf(blame)),
  );
}
