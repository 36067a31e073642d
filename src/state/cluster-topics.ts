// Finds the metadata log that speaks for a partition, and reads each such log once.
import { METADATA_TOPIC, parsePartitionName } from "../format/files/names.js";
import type { Target } from "../log/discover.js";
import { attempt, failureOf } from "../storage/storage.js";
import { readClusterMetadata } from "./cluster-metadata.js";
import type { TopicFacts } from "./metadata-replay.js";
import type { ReplayContext } from "./replay-log.js";

type Topics = ReadonlyMap<string, TopicFacts>;

const METADATA_DIRECTORY = `${METADATA_TOPIC}-0`;

export class MetadataIndex {
  private readonly byLogDirectory = new Map<string, Promise<Topics | null>>();
  private readonly byPath = new Map<string, Promise<Topics | null>>();

  /** @param targets All that were given, since a node can keep its metadata in a directory of its own. */
  constructor(
    private readonly context: ReplayContext,
    private readonly targets: readonly Target[],
  ) {}

  /** The topics of the partition's cluster; null unless a metadata log is at hand, and whole. */
  topicsFor({ directory, file }: Target): Promise<Topics | null> {
    if (directory === null || file !== null) return Promise.resolve(null);
    const logDirectory = this.context.tree.split(directory).directory;
    const topics = this.byLogDirectory.get(logDirectory) ?? this.find(logDirectory);
    this.byLogDirectory.set(logDirectory, topics);
    return topics;
  }

  private async find(logDirectory: string): Promise<Topics | null> {
    const { tree, logDirectories } = this.context;
    const sibling = tree.join(logDirectory, METADATA_DIRECTORY);
    if (attempt(() => tree.status(sibling))?.kind === "directory") return this.read(sibling);
    const node = await logDirectories.nodeOf(logDirectory);
    for (const { name, path, file } of node === null ? [] : this.targets) {
      const isCandidate = name?.topic === METADATA_TOPIC && file === null;
      if (isCandidate && (await logDirectories.nodeOf(tree.split(path).directory)) === node) return this.read(path);
    }
    return null;
  }

  private read(path: string): Promise<Topics | null> {
    const target = { path, name: parsePartitionName(METADATA_DIRECTORY), directory: path, file: null };
    const topics =
      this.byPath.get(path) ??
      readClusterMetadata(this.context, target).then(
        ({ isStartCovered, isContinuous, topics: found }) =>
          isStartCovered && isContinuous ? new Map(found.map((topic) => [topic.name, topic])) : null,
        (error: unknown) => failureOf(error) && null,
      );
    this.byPath.set(path, topics);
    return topics;
  }
}
