// Which topics the surviving directories belong to. A topic is its id; a directory's name only suggests its name.

import { ascending, groupBy, sum } from "../../base/collections.js";
import { greatestOf } from "../../base/longs.js";
import { isTopicName } from "../../format/files/names.js";
import type { ClusterImage, Topic } from "../../state/metadata/image.js";
import type { Notices } from "./notices.js";
import type { Replica } from "./replicas.js";
import type { Candidate, SURVIVOR_WORDING } from "./wording.js";

export interface TopicChoices {
  /** The id of the topic that is to have each name. */
  topicIds?: ReadonlyMap<string, string> | undefined;
  /** Whether a directory with no topic id, as before Kafka 2.8, goes by its name. */
  goesByName?: boolean | undefined;
}

export interface SurvivingTopic {
  name: string;
  id: string;
  /** In the metadata copy. Its name there may be another. */
  recorded: Topic | null;
  /** The name under which groups have its offsets. Null if another topic has had that name too. */
  committedAs: string | null;
  replicas: Replica[];
}

type Notes = Notices<typeof SURVIVOR_WORDING>;

/** A broker cuts a topic's name short to fit the suffix of a stray directory. */
const MAX_DIRECTORY_NAME = 255;

function namesOf({ recorded, replicas }: Pick<SurvivingTopic, "recorded" | "replicas">): string[] {
  const uncut = replicas.filter(
    ({ isStray, found: { storage, path } }) => !isStray || storage.split(path).name.length < MAX_DIRECTORY_NAME,
  );
  return [...new Set([...(recorded ? [recorded.name] : []), ...uncut.map(({ partition }) => partition.name.topic)])];
}

function candidateOf({ name, id, recorded, replicas }: SurvivingTopic): Candidate {
  const newestTime = greatestOf(
    replicas.map((replica) => replica.newestTime),
    -1n,
  );
  return {
    name,
    id,
    isRecorded: recorded !== null,
    directories: replicas.length,
    strays: replicas.filter(({ isStray }) => isStray).length,
    sizeBytes: sum(replicas, ({ sizeBytes }) => sizeBytes),
    newestTime: newestTime < 0n ? null : newestTime,
  };
}

function nameTopics(
  replicas: readonly Replica[],
  image: ClusterImage | null,
  chosen: ReadonlyMap<string, string>,
  notes: Notes,
): SurvivingTopic[] {
  const byId = groupBy(replicas, ({ topicId }) => topicId);
  const ids = new Set([...(image?.topicsById.keys() ?? []), ...replicas.flatMap(({ topicId }) => topicId ?? [])]);
  for (const [id, name] of chosen) if (!ids.has(id)) notes.obstacle("no-such-topic-id", { name, id });
  const idsByName = new Map<string, Set<string>>();
  for (const id of ids)
    for (const name of image?.removedTopicIds.has(id)
      ? []
      : namesOf({ recorded: image?.topicsById.get(id) ?? null, replicas: byId.get(id) ?? [] }))
      idsByName.set(name, (idsByName.get(name) ?? new Set<string>()).add(id));
  return [...ids].flatMap((id) => {
    const parts = { id, recorded: image?.topicsById.get(id) ?? null, replicas: byId.get(id) ?? [] };
    const names = namesOf(parts);
    const isShared = (former: string): boolean => (idsByName.get(former)?.size ?? 0) > 1;
    const topic = { ...parts, committedAs: names.length === 1 && !names.some(isShared) ? (names[0] as string) : null };
    const [name = ""] = chosen.has(id) ? [chosen.get(id)] : names;
    if (chosen.has(id)) return { ...topic, name };
    if (image?.removedTopicIds.has(id)) notes.caution("deleted-topic", candidateOf({ ...topic, name }));
    else if (names.length !== 1 || !isTopicName(name)) notes.obstacle("unclear-name", { id, names });
    else return { ...topic, name };
    return [];
  });
}

/** Gives a directory without an id the only one that its name has, or else its name in place of one. */
function withIdsByName(replicas: readonly Replica[], image: ClusterImage | null): Replica[] {
  return [...groupBy(replicas, ({ partition }) => partition.name.topic)].flatMap(([name, namesakes]) => {
    const [id = name, other] = new Set([
      ...namesakes.flatMap(({ topicId }) => topicId ?? []),
      ...[image?.topics.get(name)?.id ?? []].flat(),
    ]);
    return namesakes.map((replica) =>
      replica.topicId === null && other === undefined ? { ...replica, topicId: id } : replica,
    );
  });
}

/** In the order of their names. A replica that is in none of them is not used. */
export function identifyTopics(
  found: readonly Replica[],
  image: ClusterImage | null,
  { topicIds = new Map(), goesByName }: TopicChoices,
  notes: Notes,
): SurvivingTopic[] {
  const replicas = goesByName ? withIdsByName(found, image) : found;
  const chosen = new Map(Array.from(topicIds, ([name, id]) => [id, name]));
  for (const { topicId, sizeBytes, partition } of replicas)
    if (topicId === null && sizeBytes > 0) notes.obstacle("no-topic-id", { path: partition.path });
  // Kafka takes two names that differ only in "." and "_" for the same.
  const namesakes = groupBy(nameTopics(replicas, image, chosen, notes), ({ name }) => name.replaceAll(".", "_"));
  const topics = [...namesakes.values()].flatMap((rivals) => {
    const kept = rivals.length === 1 ? rivals : rivals.filter(({ id }) => chosen.has(id));
    if (kept.length === 0) notes.obstacle("name-clash", { candidates: rivals.map(candidateOf) });
    else for (const rival of rivals) if (!kept.includes(rival)) notes.caution("topic-left-out", candidateOf(rival));
    return kept;
  });
  const revived = topics.filter(
    (topic) => image !== null && topic.recorded === null && topic.replicas.every(({ isStray }) => isStray),
  );
  if (revived.length > 0) notes.caution("only-stray", { topics: revived.map(({ name }) => name) });
  for (const { name, committedAs } of topics) if (committedAs === null) notes.caution("whose-offsets", { topic: name });
  return topics.sort((a, b) => ascending(a.name, b.name));
}
