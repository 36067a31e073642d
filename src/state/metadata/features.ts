// The feature levels that Kafka knows, up to release 4.4.

import { type ClusterImage, METADATA_VERSION } from "./image.js";

/** The last level of `metadata.version` in each release. */
const RELEASES = Object.entries({
  "3.0": 1,
  "3.1": 2,
  "3.2": 3,
  "3.3": 7,
  "3.4": 8,
  "3.5": 11,
  "3.6": 14,
  "3.7": 19,
  "3.8": 20,
  "3.9": 21,
  "4.0": 25,
  "4.1": 27,
  "4.2": 29,
  "4.3": 30,
  "4.4": 33,
});

export const NEWEST_METADATA_VERSION = 33;
/** Kafka 4 refuses anything older. */
export const OLDEST_METADATA_VERSION = 7;

export const ELR_FEATURE = "eligible.leader.replicas.version";

const HIGHEST_LEVELS = new Map([
  [METADATA_VERSION, NEWEST_METADATA_VERSION],
  ["kraft.version", 1],
  ["group.version", 1],
  ["transaction.version", 2],
  [ELR_FEATURE, 1],
  ["share.version", 2],
  ["streams.version", 1],
]);

/** Such as `3.9-IV0`. Null for a level of a later release. */
export function metadataVersionName(level: number): string | null {
  const at = RELEASES.findIndex(([, last]) => level <= last);
  if (at < 0 || level < 1) return null;
  // Release 3.0 has only IV1.
  return `${RELEASES[at]?.[0]}-IV${level - (RELEASES[at - 1]?.[1] ?? -1) - 1}`;
}

/** A level that we do not know may be a later release's, so the nodes' own registrations decide. */
export function isSupported({ brokers, controllers }: ClusterImage, feature: string, level: number): boolean {
  if (level < (feature === METADATA_VERSION ? 1 : 0)) return false;
  if (level <= (HIGHEST_LEVELS.get(feature) ?? 0)) return true;
  const ranges = [...brokers.values(), ...controllers.values()].flatMap(({ features }) => features);
  return ranges.length === 0 || ranges.some((range) => range.name === feature && range.maxSupportedVersion >= level);
}

/** From this level on, a partition's record names each replica's log directory. */
export const DIRECTORIES_METADATA_VERSION = 17;

/** The features that a format switches on, by the release from which it does. */
const FEATURES_SINCE: readonly (readonly [release: string, feature: string, level: number])[] = [
  ["4.0", "group.version", 1],
  ["4.0", "transaction.version", 2],
  ["4.2", "share.version", 1],
  ["4.2", "streams.version", 1],
];

/** The releases whose clusters can be in KRaft mode in production. */
export const KRAFT_RELEASES = RELEASES.filter(([, level]) => level >= OLDEST_METADATA_VERSION).map(([name]) => name);

/** Levels that every node of a release, or of a later one, supports. */
export function featuresOfRelease(release: string): Map<string, number> {
  const levelOf = (name: string): number => RELEASES.find(([known]) => known === name)?.[1] ?? 0;
  const features = FEATURES_SINCE.filter(([since]) => levelOf(since) <= levelOf(release));
  return new Map([[METADATA_VERSION, levelOf(release)], ...features.map(([, name, level]) => [name, level] as const)]);
}
