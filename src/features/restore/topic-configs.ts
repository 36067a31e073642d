// A restored topic's configs: its recorded ones, but for those under which the target would refuse or delete its records.

import { MAX_INT64 } from "../../base/longs.js";
import { retentionOf, UNLIMITED_RETENTION } from "../../state/metadata/retention.js";
import type { Measures } from "./measure.js";
import type { TargetTopic } from "./target.js";
import type { Notes } from "./wording.js";

type Configs = Record<string, string>;

/** Over all of a topic's partitions. `sizeBytes` is that of the largest. */
export type Extremes = Pick<Measures, "sizeBytes" | "largestBatchBytes" | "times" | "hasKeyless">;

export interface RestoredConfigs {
  /** While the records are copied. */
  during: Configs;
  /** The changes afterwards. Null removes one. */
  after: Record<string, string | null>;
}

const TIMESTAMP_TYPE = "message.timestamp.type";
const [BEFORE_MAX, AFTER_MAX] = ["message.timestamp.before.max.ms", "message.timestamp.after.max.ms"];
/** These are about the old cluster's brokers or its bucket, or Kafka 4 no longer knows them. */
const NOT_CARRIED =
  /throttled\.replicas$|^remote\.|^local\.retention\.|^message\.(format\.version|downconversion\.enable|timestamp\.difference\.max\.ms)$/;
const DEFAULT_MAX_MESSAGE_BYTES = 1_048_588;
/** Time enough to finish a restore, and for consumers to read it. */
const GRACE_MS = 24 * 3_600_000;

function wouldDelete(configs: ReadonlyMap<string, string>, { times, sizeBytes }: Extremes, nowMs: number): boolean {
  const { retentionMs, retentionBytes } = retentionOf(configs, []);
  const isTooOld = times !== null && Number(times.oldest) + retentionMs < nowMs + Math.min(GRACE_MS, retentionMs / 2);
  return isTooOld || sizeBytes > retentionBytes;
}

/** The limits on timestamps under which a broker would refuse some of the records. */
function tightLimits(configs: ReadonlyMap<string, string>, { times }: Extremes, nowMs: number): string[] {
  const needs =
    times === null
      ? {}
      : { [BEFORE_MAX]: nowMs + GRACE_MS - Number(times.oldest), [AFTER_MAX]: Number(times.newest) - nowMs };
  return Object.entries(needs).flatMap(([key, neededMs]) => (Number(configs.get(key)) < neededMs ? key : []));
}

export interface TopicContext {
  topic: string;
  /** Null if no metadata has the topic. */
  recorded: ReadonlyMap<string, string> | null;
  replicationFactor: number;
  extremes: Extremes;
  nowMs: number;
}

function suspend({ during, after }: RestoredConfigs, key: string, value: string): void {
  if (during[key] !== value) after[key] = during[key] ?? null;
  during[key] = value;
}

export function configsOfNewTopic(
  { topic, recorded, replicationFactor, extremes, nowMs }: TopicContext,
  notes: Notes,
): RestoredConfigs {
  const dropped = [...(recorded?.keys() ?? [])].filter((key) => NOT_CARRIED.test(key));
  if (dropped.length > 0) notes.caution("configs-left-out", { topic, configs: dropped });
  const own = new Map([
    ["cleanup.policy", "delete"],
    ...[...(recorded ?? [])].filter(([key]) => !dropped.includes(key)),
  ]);
  const during: Configs = Object.fromEntries(own);
  const after: RestoredConfigs["after"] = {};

  // Where the topic followed its brokers' default, the target's may be shorter.
  if (during["cleanup.policy"]?.includes("delete")) {
    const isKnown = own.has("retention.ms");
    during["retention.bytes"] ??= "-1";
    if (!isKnown || wouldDelete(own, extremes, nowMs)) {
      Object.assign(during, UNLIMITED_RETENTION);
      const limits = Object.keys(UNLIMITED_RETENTION).flatMap((key) => (own.has(key) ? `${key}=${own.get(key)}` : []));
      notes.caution("unlimited-retention", { topic, recorded: limits });
    }
  }
  if (extremes.largestBatchBytes > Number(own.get("max.message.bytes") ?? DEFAULT_MAX_MESSAGE_BYTES))
    during["max.message.bytes"] = String(Math.ceil(1.25 * extremes.largestBatchBytes));
  if (replicationFactor > 0 && Number(own.get("min.insync.replicas")) > replicationFactor)
    during["min.insync.replicas"] = String(replicationFactor);

  const configs = { during, after };
  suspend(configs, TIMESTAMP_TYPE, "CreateTime");
  // The source has such records from before it was compacted.
  if (extremes.hasKeyless)
    for (const [key, value] of Object.entries({ "cleanup.policy": "delete", ...UNLIMITED_RETENTION }))
      suspend(configs, key, value);
  return configs;
}

/** @param inForce The topic as the target has it, or would make it. An earlier run may have lifted a limit already. */
export function liftTimeLimits(
  configs: RestoredConfigs,
  inForce: Omit<TargetTopic, "partitions">,
  { extremes, nowMs }: TopicContext,
): void {
  const lifted = [BEFORE_MAX, AFTER_MAX].filter((key) => inForce.ownKeys.has(key));
  for (const key of new Set([...lifted, ...tightLimits(inForce.configs, extremes, nowMs)]))
    suspend(configs, key, String(MAX_INT64));
}

export function finalConfigs({ during, after }: RestoredConfigs): Configs {
  return Object.fromEntries(
    Object.entries({ ...during, ...after }).filter((entry): entry is [string, string] => entry[1] !== null),
  );
}

/** A topic that somebody else has made is never changed, so it must be fit as it is. */
export function judgeExisting(
  { configs }: TargetTopic,
  { topic, recorded, extremes, nowMs }: TopicContext,
  notes: Notes,
): void {
  const isCompacted = (values: ReadonlyMap<string, string> | null): boolean =>
    values?.get("cleanup.policy")?.includes("compact") ?? false;
  if (configs.get(TIMESTAMP_TYPE) === "LogAppendTime") notes.obstacle("unfit-topic", { topic, why: "timestamps" });
  if (tightLimits(configs, extremes, nowMs).length > 0)
    notes.obstacle("unfit-topic", { topic, why: "timestamp-limit" });
  if (wouldDelete(configs, extremes, nowMs)) notes.obstacle("unfit-topic", { topic, why: "retention" });
  if (isCompacted(configs) && recorded === null) notes.caution("target-compacts", { topic });
  else if (isCompacted(configs) && !isCompacted(recorded)) notes.obstacle("unfit-topic", { topic, why: "compaction" });
}

export function limitBytesOf({ configs }: TargetTopic): number {
  return Math.min(
    Number(configs.get("max.message.bytes") ?? DEFAULT_MAX_MESSAGE_BYTES),
    Number(configs.get("segment.bytes") ?? Number.POSITIVE_INFINITY),
  );
}
