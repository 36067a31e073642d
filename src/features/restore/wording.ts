// The sentence of each notice in a restore's plan.

import type { OffsetRange } from "../../base/ranges.js";
import type { Marker } from "../../format/batch/control-records.js";
import { SERVER, topicFlag } from "../../text/commands.js";
import { shellWord } from "../../text/escape.js";
import { counted, numberList, shortList } from "../../text/units.js";
import type { Notices, WithCommand } from "../survivors/notices.js";
import { type About, nameOf, rangeText, SURVIVOR_WORDING } from "../survivors/wording.js";

type OfTopic = { topic: string };
type Ranged = About & { offsets: OffsetRange };
type Transaction = Ranged & { key: string; producerId: bigint; records: number };

const transactionText = (facts: Transaction): string =>
  `${nameOf(facts)}: a transaction of producer ${facts.producerId} has ${counted(facts.records, "record")} in ${rangeText(facts.offsets)}`;

const UNFIT = {
  timestamps: "would give every record a new time. Set its message.timestamp.type to CreateTime",
  "timestamp-limit":
    "would refuse timestamps as old or as new as these. Lift its message.timestamp.before.max.ms and .after.max.ms",
  retention: "would delete records soon after they arrive. Set its retention.ms and retention.bytes to -1",
  compaction: "is compacted and the source was not, so it would delete records. Set its cleanup.policy to delete",
};

export const RESTORE_WORDING = {
  ...SURVIVOR_WORDING,

  "not-a-partition": ({ path }: { path: string }): string =>
    `${path} is not a whole partition directory with a name such as orders-0, so nothing says where its records belong.`,
  "no-such-topic": ({ topics }: { topics: string[] }): string =>
    `${topics.length === 0 ? "There is no topic to copy here" : `Not among the topics to copy: ${shortList(topics)}`}. Kafka's internal topics are never copied.`,
  "bad-target-name": ({ topic }: OfTopic): string =>
    `${topic} is an internal topic, or the name that two topics would get. Correct --rename.`,
  "other-map": ({ path }: { path: string }): string =>
    `${path} is the offset map of a restore to another cluster, or of other topics. Give this one its own with --offset-map.`,
  "other-partition-count": ({ topic, count, found }: OfTopic & { count: number; found: number }): string =>
    `The target's ${topic} has ${counted(found, "partition")} and the source's has ${count}, so keys would go to other partitions. Use --rename, or make the topic again.`,
  "holds-other-data": (place: About): string =>
    `The target's ${nameOf(place)} holds records other than those that this restore puts first. Use --rename, or delete that topic. To go on with an earlier run, give the same paths and flags.`,
  "unfit-topic": ({ topic, why }: OfTopic & { why: keyof typeof UNFIT }): string =>
    `The target's ${topic} ${UNFIT[why]}, or delete it so that the restore makes it.`,
  "cannot-create": ({ topic, reason }: OfTopic & { reason: string }): string =>
    `The cluster would not create ${topic}: ${reason} You can create it yourself, empty and with the same partitions.`,
  "needs-repair": (facts: About & { path: string }): string =>
    `${facts.path} has damage that needs a decision, or could not be read. Run segscan repair on it with --out, and give the result; or pass it over with --leave-out.`,
  "no-such-transaction": ({ key }: { key: string }): string =>
    `--outcome names ${key}, and no transaction without a marker starts there.`,
  "outcome-contradicted": (facts: Transaction & { outcome: Marker }): string =>
    `${transactionText(facts)}. Its coordinator decided to ${facts.outcome} it, against --outcome.`,

  "no-replica": (about: About): string => `${nameOf(about)} has no replica here. It stays empty.`,
  "no-shard": ({ shards }: { shards: number[] }): string =>
    `__consumer_offsets has no replica here of partitions ${numberList(shards)}. Their groups get no offsets, and start where auto.offset.reset says.`,
  "unfilled-hole": (facts: Ranged): string =>
    `${nameOf(facts)}: no replica here can supply ${rangeText(facts.offsets)}.${facts.topic === "__consumer_offsets" ? " Some groups may get an older position, or none." : ""}`,
  unreadable: (facts: About & { offsets: OffsetRange | null; reason: string }): string =>
    `${nameOf(facts)}: ${facts.offsets === null ? "part of the log" : rangeText(facts.offsets)} cannot be read. ${facts.reason}`,
  "other-offsets": (facts: Ranged & { path: string; used: string }): string =>
    facts.path === facts.used
      ? `${nameOf(facts)}: ${facts.path} has had ${rangeText(facts.offsets)}, and no replica here has them now.`
      : `${nameOf(facts)}: ${facts.path} has had ${rangeText(facts.offsets)}, where ${facts.used}, which is read, has none or other records. --leave-out passes over a replica.`,
  "remote-offsets": (facts: Ranged): string =>
    `${nameOf(facts)}: ${rangeText(facts.offsets)} may be in tiered storage. Give the bucket with --remote.`,
  "undecided-transaction": (facts: Transaction & { isAtEnd: boolean }): string =>
    `${transactionText(facts)}, and ${facts.isAtEnd ? "no marker" : "its marker may be lost"}. Nothing here shows that it was committed, so they are left out. --outcome ${facts.key}=commit copies them.`,

  "decided-transaction": (facts: Transaction & { outcome: Marker; isChosen: boolean }): string =>
    `${transactionText(facts)}, and no marker. They are ${facts.outcome === "commit" ? "copied" : "left out"}, as ${facts.isChosen ? "--outcome says" : "its coordinator decided"}.`,
  "unconfirmed-batches": (facts: Ranged): string =>
    `${nameOf(facts)}: ${rangeText(facts.offsets)} are copied, though they lie among foreign bytes and may be another log's.`,
  "earlier-offsets": (facts: Ranged & { path: string }): string =>
    `${facts.path} still has ${rangeText(facts.offsets)}, which the replica that is read has deleted. They are not copied.`,
  "no-groups": (): string =>
    "No __consumer_offsets is among the paths, so no group gets offsets. Each starts where auto.offset.reset says.",
  "share-groups": ({ groups }: { groups: string[] }): string =>
    `The state of share groups is not copied: ${shortList(groups)}.`,

  "group-has-offsets": ({ group, partitions }: { group: string; partitions: string[] }): string =>
    `The group ${group} has other offsets in the target for ${shortList(partitions)}. They were left as they are.`,
  "unknown-configs": ({ topic, isCompacted }: OfTopic & { isCompacted: boolean }): string =>
    `No metadata has ${topic}, so its configs are unknown, and so is whether it had further partitions.${isCompacted ? " It was probably compacted, and is not now." : ""}`,
  "configs-left-out": ({ topic, configs }: OfTopic & { configs: string[] }): string =>
    `${topic}: ${configs.join(", ")} only fit the old cluster, and are left out.`,
  "target-compacts": ({ topic }: OfTopic): string =>
    `The target's ${topic} is compacted, and nothing here says that the source was. It keeps only the last record of each key.`,
  "unlimited-retention": ({ topic, recorded }: OfTopic & { recorded: string[] }): string | WithCommand =>
    recorded.length === 0
      ? `${topic} gets unlimited retention, since its own is unknown and the target's default could delete old records on arrival.`
      : {
          message: `${topic} gets unlimited retention, since its own could delete old records on arrival. Once they have been read, this sets it back:`,
          command: `kafka-configs ${SERVER} --alter ${topicFlag(topic)} --add-config ${shellWord(recorded.join())}`,
        },
};

export type Notes = Notices<typeof RESTORE_WORDING>;
