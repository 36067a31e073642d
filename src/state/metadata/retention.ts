// How long a topic keeps its records, as far as its metadata and its brokers' configs say.

import { BROKER_RESOURCE, type ClusterImage, resourceKey } from "./image.js";

const DEFAULT_RETENTION_MS = 7 * 24 * 3_600_000;
const RETENTION_KEYS = { "log.retention.ms": 1, "log.retention.minutes": 60_000, "log.retention.hours": 3_600_000 };

export const UNLIMITED_RETENTION = { "retention.ms": "-1", "retention.bytes": "-1" } as const;

/** The dynamic configs that hold for every broker. */
export function clusterDefaults(image: ClusterImage | null): ReadonlyMap<string, string> {
  return image?.configs.get(resourceKey(BROKER_RESOURCE, ""))?.values ?? new Map();
}

/** Infinity for a limit that deletes nothing. */
export interface Retention {
  compacts: boolean;
  retentionMs: number;
  retentionBytes: number;
}

/** @param defaults Brokers' configs, the one that counts most first. */
export function retentionOf(
  own: ReadonlyMap<string, string>,
  defaults: readonly ReadonlyMap<string, string>[],
): Retention {
  const defaultOf = (key: string): string | undefined => defaults.find((values) => values.has(key))?.get(key);
  const policy = own.get("cleanup.policy") ?? defaultOf("log.cleanup.policy") ?? "delete";
  const limitOf = (...values: number[]): number => {
    const limit = values.find((value) => !Number.isNaN(value)) ?? -1;
    return limit < 0 || !policy.includes("delete") ? Number.POSITIVE_INFINITY : limit;
  };
  const ofBroker = Object.entries(RETENTION_KEYS).map(([key, unitMs]) => Number(defaultOf(key)) * unitMs);
  return {
    compacts: policy.includes("compact"),
    retentionMs: limitOf(Number(own.get("retention.ms")), ...ofBroker, DEFAULT_RETENTION_MS),
    retentionBytes: limitOf(Number(own.get("retention.bytes")), Number(defaultOf("log.retention.bytes"))),
  };
}
