// The rebuilt cluster's state: what the surviving copy has, with the planned topics and voters in place of its own.

import { BOOTSTRAP_SNAPSHOT } from "../../format/files/names.js";
import { ZERO_UUID } from "../../format/messages/schema.js";
import { addTopic, setConfig } from "../../state/metadata/apply-topics.js";
import { ELR_FEATURE, featuresOfRelease, NEWEST_METADATA_VERSION } from "../../state/metadata/features.js";
import { ClusterImage, METADATA_VERSION, TOPIC_RESOURCE, type Topic } from "../../state/metadata/image.js";
import { replaySnapshotFile } from "../../state/metadata/read-log.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { ReadControls } from "../../storage/options.js";
import type { SurvivingTopic } from "../survivors/topics.js";
import type { RebuildNode } from "./nodes.js";
import type { Placed } from "./partitions.js";
import type { Notes } from "./wording.js";

/** The oldest release that a rebuild assumes by itself. Every Kafka 4 starts on its metadata too. */
const DEFAULT_RELEASE = "3.9";

/** In Kafka 3.9, a format leaves the first features and SCRAM users in a file of their own. */
export async function readBootstrap(
  nodes: readonly RebuildNode[],
  controls: ReadControls,
): Promise<ClusterImage | null> {
  for (const { directory } of nodes.flatMap(({ directories }) => directories)) {
    if ((await directory.statusOf(BOOTSTRAP_SNAPSHOT)) === null) continue;
    const replay = await replaySnapshotFile(directory, BOOTSTRAP_SNAPSHOT, controls).catch(nullIfUnreadable);
    if (replay?.failure === null) return replay.image;
  }
  return null;
}

export interface Releases {
  /** The one that `--release-version` names. */
  chosen: string | undefined;
  /** The oldest that could have written the records on the disks. */
  needed: string | null;
}

function featuresOf(
  copy: ClusterImage | null,
  bootstrap: ClusterImage | null,
  { chosen, needed }: Releases,
  notes: Notes,
): Map<string, number> {
  const features = new Map((copy ?? (chosen === undefined ? bootstrap : null))?.features);
  const level = features.get(METADATA_VERSION) ?? 0;
  if (level > NEWEST_METADATA_VERSION) notes.obstacle("later-release", { level });
  const floor = featuresOfRelease(chosen ?? needed ?? DEFAULT_RELEASE);
  // A copy's own levels are the operator's choice, unless the disks show that they were raised after it.
  const isRaised =
    copy === null || chosen !== undefined || (needed !== null && level < (floor.get(METADATA_VERSION) ?? 0));
  for (const [name, least] of isRaised ? floor : []) features.set(name, Math.max(features.get(name) ?? 0, least));
  if (copy === null && chosen === undefined)
    notes.caution("assumed-features", { level: features.get(METADATA_VERSION) ?? 0 });
  // With it, a broker's first registration counts as a crash and empties the ISR, which can leave no leader for good.
  if (features.delete(ELR_FEATURE)) notes.caution("elr-off");
  features.delete("kraft.version");
  return features;
}

/** Everything but the topics and the quorum. */
export function startImage(
  copy: ClusterImage | null,
  bootstrap: ClusterImage | null,
  releases: Releases,
  notes: Notes,
): ClusterImage {
  const [image, base] = [new ClusterImage(), copy ?? bootstrap ?? new ClusterImage()];
  const fill = <Value>(into: Map<string, Value>, from: Iterable<readonly [string, Value]>): void => {
    for (const [key, value] of from) into.set(key, value);
  };
  fill(image.features, featuresOf(copy, bootstrap, releases, notes));
  fill(
    image.configs,
    [...base.configs].filter(([, { resourceType }]) => resourceType !== TOPIC_RESOURCE),
  );
  fill(image.acls, base.acls);
  fill(image.quotas, base.quotas);
  fill(image.credentials, base.credentials);
  fill(image.tokens, base.tokens);
  image.zkMigrationState = base.zkMigrationState;
  return image;
}

export function addPlannedTopic(
  image: ClusterImage,
  { name, id, recorded }: SurvivingTopic,
  placed: readonly Placed[],
  configs: Iterable<readonly [string, string]>,
  nodes: readonly RebuildNode[],
): void {
  addTopic(image, { name, topicId: id });
  for (const [key, value] of configs)
    setConfig(image, { resourceType: TOPIC_RESOURCE, resourceName: name, name: key, value });
  for (const { plan, used } of placed) {
    const { partition, replicas, isr, leaderEpoch } = plan;
    const before = recorded?.states.get(partition);
    // With its directory named, a broker whose disk is not mounted does not start the replica anew on another.
    const directories = replicas.map((broker) => {
      const directory = used.find(({ nodeId }) => nodeId === broker)?.found.logDirectory;
      const given = nodes
        .find((node) => node.id === broker)
        ?.directories.find((found) => found.directory === directory);
      const awaited = plan.state === "waiting" ? before?.directories[before.replicas.indexOf(broker)] : undefined;
      return given?.id ?? awaited ?? ZERO_UUID;
    });
    const none = { addingReplicas: [], removingReplicas: [], elr: [], lastKnownElr: [], assignedAt: 0n };
    const partitionEpoch = (before?.partitionEpoch ?? 0) + leaderEpoch;
    (image.topics.get(name) as Topic).states.set(partition, {
      replicas,
      isr,
      // A follower in Kafka 3.9 never fetches from a leader that it met before that had registered. An election tells it.
      leader: null,
      leaderEpoch,
      partitionEpoch,
      directories,
      ...none,
    });
  }
}
