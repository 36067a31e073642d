// The notices that a rebuild and a restore share.

import type { OffsetRange } from "../../base/ranges.js";
import { brokerList, counted, formatOffsets, formatSize, formatTime, shortList } from "../../text/units.js";

/** One of the topics that could have a name. */
export interface Candidate {
  name: string;
  id: string;
  isRecorded: boolean;
  directories: number;
  strays: number;
  sizeBytes: number;
  newestTime: bigint | null;
}

export interface About {
  topic: string;
  partition: number;
}

export const nameOf = ({ topic, partition }: About): string => `${topic}-${partition}`;
export const rangeText = ({ first, last }: OffsetRange): string => formatOffsets(first, last);

function describe({ name, id, isRecorded, directories, strays, sizeBytes, newestTime }: Candidate): string {
  const facts = [
    counted(directories, "directory", "directories"),
    strays > 0 && `${strays} of them -stray`,
    formatSize(sizeBytes),
    newestTime !== null && `last record ${formatTime(newestTime)}`,
    isRecorded && "in the metadata",
  ];
  return `${name}=${id} (${facts.filter(Boolean).join(", ")})`;
}

export const SURVIVOR_WORDING = {
  "not-read": ({ path, reason }: { path: string; reason: string }): string => `${path}: ${reason}`,
  "several-clusters": ({ clusterIds }: { clusterIds: string[] }): string =>
    `These directories are of different clusters: ${shortList(clusterIds)}. Give those of one.`,
  "name-clash": ({ candidates }: { candidates: Candidate[] }): string =>
    `Different topics have one name: ${candidates.map(describe).join("; ")}. Choose with --topic-id NAME=ID. To keep another too, give it a new name in the same way.`,
  "unclear-name": ({ id, names }: { id: string; names: string[] }): string =>
    `The topic with the id ${id} has ${names.length > 1 ? `several names: ${shortList(names)}` : "no whole, legal name in its directories"}. Name it with --topic-id NAME=${id}.`,
  "no-such-topic-id": ({ name, id }: { name: string; id: string }): string =>
    `--topic-id ${name}=${id}: no directory and no metadata here has that id.`,
  "no-topic-id": ({ path }: { path: string }): string =>
    `${path} has records, and no usable partition.metadata to say whose they are. Give it its topic's id with segscan repair --topic-id, or pass it over with --leave-out.`,
  "too-many-partitions": ({ topic, count }: { topic: string; count: number }): string =>
    `A directory or a group gives ${topic} ${counted(count, "partition")}, which is past the limit. Pass over a misnamed directory with --leave-out.`,
  "deleted-topic": (topic: Candidate): string =>
    `The metadata says that ${describe(topic)} was deleted, so it is left out. --topic-id ${topic.name}=${topic.id} brings it back.`,
  "topic-left-out": (topic: Candidate): string => `${describe(topic)} is left out, as chosen.`,
  "uncommitted-tail": (facts: About & { path: string; offsets: OffsetRange }): string =>
    `${facts.path} has ${rangeText(facts.offsets)} from an earlier leader, above its high watermark. The later leader's history holds, so they are dropped.`,
  "out-of-sync": (facts: About & { brokers: number[]; logEndOffset: bigint }): string =>
    `${nameOf(facts)}: no replica here was in sync, by the metadata. Only ${brokerList(facts.brokers)} had every committed record, so any from offset ${facts.logEndOffset} on are lost.`,
  "groups-past-end": (facts: About & { offsets: OffsetRange }): string =>
    `${nameOf(facts)}: a consumer group has read ${rangeText(facts.offsets)}, and no replica here has them.`,
  "maybe-deleted": (facts: About & { path: string; offsets: OffsetRange }): string =>
    `${facts.path} has ${rangeText(facts.offsets)}, which were probably deleted: its leader epochs start above them. No log start offset is on record for it, so they come back.`,
  "only-stray": ({ topics }: { topics: string[] }): string =>
    `Only -stray directories have ${shortList(topics)}, and the metadata does not. They come back, though they may have been deleted on purpose.`,
  "whose-offsets": ({ topic }: { topic: string }): string =>
    `Groups keep their offsets by a topic's name, and ${topic} has not been one topic's alone. Its groups' positions may be another topic's: check them before the consumers start.`,
  "future-directories": ({ paths }: { paths: string[] }): string =>
    `Not used, as unfinished copies between a broker's disks: ${shortList(paths)}. If one is all that is left of its partition, take the suffix off its name.`,
  "guessed-shards": ({ topic, count }: { topic: string; count: number }): string =>
    `${topic} is taken to have ${counted(count, "partition")}, which fits its directories and the keys in them.`,
  "unknown-topics": ({ topics }: { topics: string[] }): string =>
    `Consumer groups have offsets for ${shortList(topics)}, of which no directory and no metadata is here.`,
};
