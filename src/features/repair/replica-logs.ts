// Finds the replicas that a repair may take batches from, and reads them.
import type { Observation } from "../../findings/observation.js";
import { parsePartitionMetadata } from "../../format/files/text-files.js";
import { EVERYTHING } from "../../log/bounds.js";
import { discover, type Target } from "../../log/discover.js";
import { LogDirectories } from "../../log/log-directory.js";
import { readLog } from "../../log/record-stream.js";
import { PartitionLog } from "../../log/seek.js";
import { attempt, readSideFile, type Storage } from "../../storage/storage.js";
import { requireTargets } from "../check/check-logs.js";
import { METADATA_FILE } from "../check/rules/side-files.js";
import type { OffsetWindow, Replica } from "./replicas.js";
import type { Caution, ReplicaRefusal } from "./steps.js";

const MAX_METADATA_BYTES = 4096;

const isSamePartition = ({ name: a }: Target, { name: b }: Target): boolean =>
  a?.topic === b?.topic && a?.partition === b?.partition;

async function topicIdOf(tree: Storage, directory: string): Promise<string | null> {
  const path = tree.join(directory, METADATA_FILE);
  if (attempt(() => tree.status(path))?.kind !== "file") return null;
  const metadata = parsePartitionMetadata((await readSideFile(tree, path, MAX_METADATA_BYTES)).bytes);
  return "topicId" in metadata ? metadata.topicId : null;
}

export class ReplicaLogs {
  private readonly targets: Target[] = [];
  private readonly logDirectories: LogDirectories;

  constructor(
    private readonly tree: Storage,
    private readonly paths: readonly string[],
  ) {
    this.logDirectories = new LogDirectories(tree);
    for (const path of paths) {
      const discovery = discover(tree, [path]);
      requireTargets(discovery);
      this.targets.push(...discovery.targets.filter((target) => target.path === path || !target.name?.state));
    }
  }

  /** @param others Every partition of the repair, since a replica that was named may be meant for another. */
  async of(target: Target, others: readonly Target[]): Promise<{ replicas: Replica[]; cautions: Caution[] }> {
    const { tree } = this;
    const [replicas, cautions] = [[] as Replica[], [] as Caution[]];
    const ownId = await topicIdOf(tree, target.path);
    for (const candidate of this.targets) {
      const { path, name, file } = candidate;
      // A copy may have been renamed. Its batches must then show what it is.
      const fits =
        isSamePartition(candidate, target) || (this.paths.includes(path) && (name === null || target.name === null));
      if (!fits && (!this.paths.includes(path) || others.some((other) => isSamePartition(candidate, other)))) continue;
      const topicId = file === null ? await topicIdOf(tree, path) : null;
      let reason: ReplicaRefusal | null = null;
      if (!fits) reason = "other-partition";
      else if (tree.status(path).identity === tree.status(target.path).identity) reason = "same-directory";
      else if (ownId !== null && topicId !== null && ownId !== topicId) reason = "other-topic-id";
      if (reason !== null) cautions.push({ code: "replica-refused", replica: path, reason, offset: null });
      else
        replicas.push(
          await this.open(candidate, topicId !== null && topicId === ownId && isSamePartition(candidate, target)),
        );
    }
    if (this.paths.length > 0 && replicas.length + cautions.length === 0) cautions.push({ code: "no-replica" });
    return { replicas, cautions };
  }

  private async open(target: Target, hasSameTopicId: boolean): Promise<Replica> {
    const { highWatermark, cleanerOffset, isWholeCopy } = await this.logDirectories.evidenceFor(target);
    const cleanedUpTo = cleanerOffset ?? (isWholeCopy || highWatermark !== null ? 0n : null);
    const read = (windows: readonly OffsetWindow[]): ReturnType<Replica["read"]> => this.read(target, windows);
    return { path: target.path, hasSameTopicId, highWatermark, cleanedUpTo, read };
  }

  private async *read(target: Target, windows: readonly OffsetWindow[]): ReturnType<Replica["read"]> {
    const { tree } = this;
    const partition = await PartitionLog.open(tree, target, this.logDirectories);
    const log = await partition.logFor({ ...EVERYTHING, fromOffset: windows[0]?.from ?? null }, false);
    const segments = log.segments.filter(({ baseOffset, endOffset }) =>
      windows.some(
        ({ from, to }) => (endOffset === null || from < endOffset) && (to === null || (baseOffset ?? 0n) < to),
      ),
    );
    yield { unreadable: { from: 0n, to: segments[0]?.baseOffset ?? null } };
    const windowOf = ({ lostOffsets }: Observation, at: number): OffsetWindow => {
      const { baseOffset = null, endOffset = null } = segments[at] ?? {};
      const last = lostOffsets?.last ?? null;
      return { from: lostOffsets?.first ?? baseOffset ?? 0n, to: last === null ? endOffset : last + 1n };
    };
    for await (const item of readLog(
      { ...log, segments },
      { deep: true, copy: false, onBadRecords: () => undefined },
    )) {
      if ("batches" in item) {
        const file = segments[item.segment]?.file ?? "";
        yield { path: target.file === null ? tree.join(target.path, file) : target.path, batches: item.batches };
      } else if (item.observation.severity !== "info") yield { unreadable: windowOf(item.observation, item.segment) };
    }
  }
}
