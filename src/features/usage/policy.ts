// The configs by which a broker deletes a partition's records.

import { METADATA_TOPIC, OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import type { ServerConfig } from "../../format/files/server-config.js";
import type { Partition } from "../../log/partition.js";
import { BROKER_RESOURCE, type ClusterImage, resourceKey } from "../../state/metadata/image.js";
import { clusterDefaults, retentionOf } from "../../state/metadata/retention.js";
import type { Policy } from "./result.js";

export interface Rules extends Policy {
  /** The cleaner takes a log once this share of it is dirty, and leaves records that are younger than the lag. */
  dirtyRatio: number;
  compactionLagMs: number;
}

const DEFAULT_DIRTY_RATIO = 0.5;
/** As a local retention, this means the whole log's. */
const SAME_AS_WHOLE = "-2";

const limitOrNull = (limit: number): number | null => (Number.isFinite(limit) ? limit : null);

/** Null if the metadata does not have the topic. */
export function rulesOf(
  { name, logDirectory }: Partition,
  image: ClusterImage | null,
  config: ServerConfig | null,
): Rules | null {
  const topic = name?.topic ?? METADATA_TOPIC;
  const isCoordinators = topic === OFFSETS_TOPIC || topic === TRANSACTIONS_TOPIC;
  if (!image?.topics.has(topic) && !isCoordinators) return null;
  const own = new Map(image?.topics.has(topic) ? image.topicConfigs(topic) : [["cleanup.policy", "compact"]]);
  const ofBroker = image?.configs.get(resourceKey(BROKER_RESOURCE, String(logDirectory?.node?.nodeId)))?.values;
  const defaults = [ofBroker ?? [], clusterDefaults(image), config?.values ?? []].flat();
  const setting = (key: string, brokerKey: string): string | undefined =>
    own.get(key) ?? defaults.find((values) => values.has(brokerKey))?.get(brokerKey);
  const isTiered = image?.isTiered(topic) ?? false;
  for (const key of isTiered ? ["retention.ms", "retention.bytes"] : []) {
    const local = setting(`local.${key}`, `log.local.${key}`) ?? SAME_AS_WHOLE;
    if (local !== SAME_AS_WHOLE) own.set(key, local);
  }
  const { compacts, retentionMs, retentionBytes } = retentionOf(own, defaults);
  const isOwn = own.has("retention.ms") || own.get("cleanup.policy") === "compact";
  const isBrokers = config !== null || defaults.some((values) => values.has("log.retention.ms"));
  return {
    source: isOwn ? "topic" : isBrokers ? "broker" : "assumed",
    compacts,
    retentionMs: limitOrNull(retentionMs),
    retentionBytes: limitOrNull(retentionBytes),
    isTiered,
    dirtyRatio: Number(setting("min.cleanable.dirty.ratio", "log.cleaner.min.cleanable.ratio") ?? DEFAULT_DIRTY_RATIO),
    compactionLagMs: Number(setting("min.compaction.lag.ms", "log.cleaner.min.compaction.lag.ms") ?? 0),
  };
}

export const policyOf = ({ source, compacts, retentionMs, retentionBytes, isTiered }: Rules): Policy => ({
  source,
  compacts,
  retentionMs,
  retentionBytes,
  isTiered,
});
