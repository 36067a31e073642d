// The configs that a rebuild sets. Where it cannot know a topic's own, it chooses those that delete nothing.

import { OFFSETS_TOPIC, REMOTE_LOG_TOPIC, SHARE_STATE_TOPIC, TRANSACTIONS_TOPIC } from "../../format/files/names.js";
import type { ServerConfig } from "../../format/files/server-config.js";
import { BROKER_RESOURCE, type ClusterImage } from "../../state/metadata/image.js";
import { clusterDefaults, retentionOf, UNLIMITED_RETENTION } from "../../state/metadata/retention.js";
import type { SurvivingTopic } from "../survivors/topics.js";
import type { InternalFacts } from "./internal-topics.js";
import type { PartitionPlan } from "./result.js";
import type { Notes } from "./wording.js";

type Configs = Record<string, string>;

const UNCLEAN = "unclean.leader.election.enable";
const TIERED = "remote.storage.enable";
const COORDINATOR_SEGMENT_BYTES = String(100 * 1024 * 1024);
/** Retention runs every five minutes, so a segment that outlives it by this much shows that it was longer. */
const RETENTION_SLACK_MS = 3_600_000;
/** Kafka Streams, Connect and Schema Registry compact these. */
const USUALLY_COMPACTED = /^_schemas$|-changelog$|connect.*(configs?|offsets?|status(es)?)$/;

/** For each internal topic: the prefix of the broker's settings for it, and what a broker creates it with. */
export const INTERNAL: Readonly<Partial<Record<string, { prefix: string; configs: Configs }>>> = {
  [OFFSETS_TOPIC]: {
    prefix: "offsets.topic",
    configs: {
      "cleanup.policy": "compact",
      "compression.type": "producer",
      "segment.bytes": COORDINATOR_SEGMENT_BYTES,
    },
  },
  [TRANSACTIONS_TOPIC]: {
    prefix: "transaction.state.log",
    configs: {
      "cleanup.policy": "compact",
      "compression.type": "uncompressed",
      "segment.bytes": COORDINATOR_SEGMENT_BYTES,
      "min.insync.replicas": "2",
      [UNCLEAN]: "false",
    },
  },
  [SHARE_STATE_TOPIC]: {
    prefix: "share.coordinator.state.topic",
    configs: {
      "cleanup.policy": "delete",
      "compression.type": "producer",
      "segment.bytes": COORDINATOR_SEGMENT_BYTES,
      "min.insync.replicas": "2",
      ...UNLIMITED_RETENTION,
    },
  },
  [REMOTE_LOG_TOPIC]: {
    prefix: "rlmm.config.remote.log.metadata.topic",
    configs: { "cleanup.policy": "delete", [TIERED]: "false", ...UNLIMITED_RETENTION },
  },
};

export interface ConfigContext {
  image: ClusterImage | null;
  configs: readonly ServerConfig[];
  internal: InternalFacts;
  /** When the cluster last wrote, if that was after the metadata copy's end. */
  ranUntil: bigint | null;
  nowMs: number;
  keepsAll: boolean;
}

export const settingOf = (configs: readonly ServerConfig[], key: string): string | undefined =>
  configs.find(({ values, isBroker }) => isBroker && values.has(key))?.values.get(key);

const isTrue = (value: string | undefined): boolean => value?.trim().toLowerCase() === "true";

function internalConfigs(
  { prefix, configs: usual }: { prefix: string; configs: Configs },
  partitions: readonly PartitionPlan[],
  { configs }: ConfigContext,
): Configs {
  const own = { ...usual };
  if ("segment.bytes" in own)
    own["segment.bytes"] = settingOf(configs, `${prefix}.segment.bytes`) ?? COORDINATOR_SEGMENT_BYTES;
  const minIsr = Number(settingOf(configs, `${prefix}.min.isr`) ?? own["min.insync.replicas"]);
  // With fewer replicas than that, the coordinator could never write.
  if (minIsr > 0)
    own["min.insync.replicas"] = String(
      partitions.reduce((least, { replicas }) => Math.min(least, replicas.length), minIsr),
    );
  return own;
}

/** Whether a replica that lacks records could be elected, just because its broker starts first. */
function mayElectUnclean(own: ReadonlyMap<string, string>, { image, configs }: ConfigContext): boolean {
  if (own.has(UNCLEAN)) return isTrue(own.get(UNCLEAN));
  const dynamic = [...(image?.configs.values() ?? [])].filter(({ resourceType }) => resourceType === BROKER_RESOURCE);
  return (
    !configs.some(({ isController }) => isController) ||
    [...dynamic, ...configs].some(({ values }) => isTrue(values.get(UNCLEAN)))
  );
}

/** Collects the topics that each note is about, so that each is said once. */
export class TopicConfigs {
  private readonly lists = {
    unknown: [] as string[],
    outdated: [] as string[],
    expiring: [] as string[],
    compacted: [] as string[],
    tiered: [] as string[],
    guarded: [] as string[],
    untraced: [] as string[],
  };

  constructor(private readonly context: ConfigContext) {}

  private ofUnrecorded({ name, replicas }: SurvivingTopic): Configs {
    this.lists.unknown.push(name);
    if (USUALLY_COMPACTED.test(name) || replicas.some(({ isCompacted }) => isCompacted))
      this.lists.compacted.push(name);
    // The brokers' own default may be to compact.
    return { "cleanup.policy": "delete", ...UNLIMITED_RETENTION };
  }

  private ofRecorded({ name, replicas }: SurvivingTopic, own: ReadonlyMap<string, string>): Configs {
    const { image, configs, ranUntil, nowMs, keepsAll } = this.context;
    if (keepsAll) return UNLIMITED_RETENTION;
    const { retentionMs, retentionBytes } = retentionOf(own, [
      clusterDefaults(image),
      ...configs.filter(({ isBroker }) => isBroker).map(({ values }) => values),
    ]);
    const isTooLarge = replicas.some(
      ({ sizeBytes, oldestSegmentBytes }) => sizeBytes > 0 && sizeBytes - oldestSegmentBytes >= retentionBytes,
    );
    const expiresBy = (timeMs: number): boolean =>
      isTooLarge ||
      replicas.some(
        ({ oldestSegmentTime }) => oldestSegmentTime >= 0n && Number(oldestSegmentTime) + retentionMs < timeMs,
      );
    if (ranUntil !== null && expiresBy(Number(ranUntil) - RETENTION_SLACK_MS)) {
      this.lists.outdated.push(name);
      return UNLIMITED_RETENTION;
    }
    if (expiresBy(nowMs)) this.lists.expiring.push(name);
    return {};
  }

  private ofTiering({ name, id, replicas, recorded }: SurvivingTopic, own: ReadonlyMap<string, string>): Configs {
    const { internal } = this.context;
    if (internal.tieredIds.has(id) || isTrue(own.get(TIERED))) this.lists.tiered.push(name);
    // A topic on which tiering was switched off has said so in its configs.
    if (internal.tieredIds.has(id)) return own.has(TIERED) ? {} : { [TIERED]: "true" };
    if (recorded === null && replicas.some(({ logStartOffset, start }) => (logStartOffset ?? start) < start))
      this.lists.untraced.push(name);
    return {};
  }

  /** Those that are set over the recorded ones. */
  of(topic: SurvivingTopic, partitions: readonly PartitionPlan[]): Configs {
    const { name, recorded } = topic;
    const own = (recorded && this.context.image?.topicConfigs(recorded.name)) ?? new Map<string, string>();
    const internal = Object.hasOwn(INTERNAL, name) ? INTERNAL[name] : undefined;
    let configs: Configs;
    if (internal !== undefined) configs = recorded === null ? internalConfigs(internal, partitions, this.context) : {};
    else
      configs = {
        ...(recorded === null ? this.ofUnrecorded(topic) : this.ofRecorded(topic, own)),
        ...this.ofTiering(topic, own),
      };
    if (
      UNCLEAN in configs ||
      partitions.every(({ isr, replicas }) => isr.length === replicas.length) ||
      !mayElectUnclean(own, this.context)
    )
      return configs;
    this.lists.guarded.push(name);
    return { ...configs, [UNCLEAN]: "false" };
  }

  /** @param isRemoteWhole Whether every partition of the remote metadata has survived. Null if there is none at all. */
  report(isRemoteWhole: boolean | null, notes: Notes): void {
    const { unknown, outdated, expiring, compacted, tiered, guarded, untraced } = this.lists;
    const cautions = {
      "unknown-retention": unknown,
      "maybe-compacted": compacted,
      "outdated-retention": outdated,
      "retention-deletes": expiring,
      "tiered-topics": tiered,
      "clean-elections": guarded,
    } as const;
    for (const [code, topics] of Object.entries(cautions))
      if (topics.length > 0) notes.caution(code as keyof typeof cautions, { topics });
    if (untraced.length > 0 || isRemoteWhole === false || (isRemoteWhole === null && tiered.length > 0))
      notes.loss("remote-metadata-lost", { topics: [...tiered, ...untraced] });
    for (const { path, isBroker, values } of tiered.length > 0 ? this.context.configs : [])
      if (isBroker && !isTrue(values.get("remote.log.storage.system.enable")))
        notes.obstacle("no-tiered-storage", { path, topics: tiered });
  }
}
