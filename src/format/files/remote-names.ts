// How tiered storage names its objects. `kafka` is the layout of Kafka's own LocalTieredStorage, `aiven` that of Aiven's plugin.

import { MAX_INT32 } from "../../base/longs.js";
import { baseOffsetInName, type PartitionName } from "./names.js";

export type Layout = "kafka" | "aiven";

export const MANIFEST = ".rsm-manifest";
export const INDEXES = ".indexes";
export const REMOTE_EPOCHS = ".leader_epoch_checkpoint";

/** The objects that every finished copy has. In Kafka's layout, a segment with an abort marker also has a `.txnindex`. */
export const REQUIRED_OBJECTS: Readonly<Record<Layout, readonly string[]>> = {
  kafka: [".log", ".index", ".timeindex", ".snapshot", REMOTE_EPOCHS],
  aiven: [".log", INDEXES, MANIFEST],
};

const SUFFIXES = new Set([...Object.values(REQUIRED_OBJECTS).flat(), ".txnindex"]);

export interface ObjectName {
  /** The name without its suffix, which the objects of one copy share. */
  stem: string;
  baseOffset: bigint;
  segmentId: string;
  suffix: string;
}

/** Reads `00000000000000000049-tPZHKsR9SK2YXoH9i5Iipw.log`. */
export function parseObjectName(name: string): ObjectName | null {
  const [, stem = "", segmentId = "", suffix = ""] = /^(\d{20}-([\w-]{21}[AQgw]))(\.[\w-]+)$/.exec(name) ?? [];
  const baseOffset = SUFFIXES.has(suffix) ? baseOffsetInName(stem) : null;
  return baseOffset === null ? null : { stem, baseOffset, segmentId, suffix };
}

export interface RemoteDirectoryName {
  layout: Layout;
  /** Aiven's `key.prefix` is part of the topic's name here, unless it ends in a slash. */
  name: PartitionName;
  topicId: string;
  /** Whether the id has the marks of a random UUID, as those that Kafka makes do. No word has them by chance. */
  isCertain: boolean;
}

/** Reads `payments-0-<topic id>`, or `0` in `payments-<topic id>`. */
export function parseRemoteDirectory(name: string, parentName: string): RemoteDirectoryName | null {
  const layout = /^\d+$/.test(name) ? "aiven" : "kafka";
  const {
    topic,
    digits = name,
    topicId = "",
  } = (layout === "aiven"
    ? /^(?<topic>.+)-(?<topicId>[\w-]{21}[AQgw])$/.exec(parentName)
    : /^(?<topic>.+)-(?<digits>\d+)-(?<topicId>[\w-]{21}[AQgw])$/.exec(name)
  )?.groups ?? {};
  if (topic === undefined || Number(digits) > MAX_INT32) return null;
  const isCertain = /^.{8}[Q-T].[CGKOSWaeimquy26-]/.test(topicId);
  return { layout, name: { topic, partition: Number(digits), state: null }, topicId, isCertain };
}
