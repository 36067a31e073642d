// How long a topic keeps its records, as far as its metadata and its brokers' configs say.

import { BROKER_RESOURCE, type ClusterImage, resourceKey } from "./image.js";

const DEFAULT_RETENTION_MS = 7 * 24 * 3_600_000;
const RETENTION_KEYS = { "log.retention.ms": 1, "log.retention.minutes": 60_000, "log.retention.hours": 3_600_000 };

export const UNLIMITED_RETENTION = { "retention.ms": "-1", "retention.bytes": "-1" } as const;

/** The dynamic configs that hold for every broker. */
export function clusterDefaults(image: ClusterImage | null): ReadonlyMap<string, string> {
  return image?.configs.get(resourceKey(BROKER_RESOURCE, ""))?.values ?? new Map();
}

/**
 * Infinity if time deletes nothing.
 * @param defaults Brokers' configs, the one that counts most first.
 */
export function retentionMsOf(
  own: ReadonlyMap<string, string>,
  defaults: readonly ReadonlyMap<string, string>[],
): number {
  const defaultOf = (key: string): string | undefined => defaults.find((values) => values.has(key))?.get(key);
  if (!(own.get("cleanup.policy") ?? defaultOf("log.cleanup.policy") ?? "delete").includes("delete"))
    return Number.POSITIVE_INFINITY;
  const ofBroker = Object.entries(RETENTION_KEYS).map(([key, unitMs]) => Number(defaultOf(key)) * unitMs);
  const retentionMs =
    [Number(own.get("retention.ms")), ...ofBroker].find((value) => !Number.isNaN(value)) ?? DEFAULT_RETENTION_MS;
  return retentionMs < 0 ? Number.POSITIVE_INFINITY : retentionMs;
}
