// Reads a node's copy of the metadata log: an intact snapshot, and the records after that.

import { higher, lower } from "../../base/longs.js";
import { isTrouble } from "../../findings/verdict.js";
import { parseKraftSnapshotName, QUORUM_FILE } from "../../format/files/names.js";
import { parseQuorumState } from "../../format/files/text-files.js";
import { NO_BOUNDS } from "../../log/bounds.js";
import { barePartition, kraftSnapshotFile, listFiles, onlySegment, type Partition } from "../../log/partition.js";
import { readPartition } from "../../log/record-stream.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { ReadControls } from "../../storage/options.js";
import { readFile } from "../../storage/read-file.js";
import { replayLog, untilUnreadable } from "../replay-log.js";
import type { ClusterImage, Quorum } from "./image.js";
import { MetadataReplay, type RecordWatcher, type ReplayFailure } from "./replay.js";

export interface MetadataLog {
  path: string;
  logStartOffset: bigint;
  /** The offset after the last record that was replayed. */
  logEndOffset: bigint;
  /** The snapshot that the replay starts from. */
  snapshot: { file: string; endOffset: bigint } | null;
  /** Whether that snapshot, or the log itself, goes back to offset 0. */
  isStartCovered: boolean;
  /** Whether every offset from there to the end is in the log, intact, and decodes. */
  isContinuous: boolean;
}

export interface ReplayedMetadata {
  log: MetadataLog;
  image: ClusterImage;
  /** The time of the last record. */
  timestamp: bigint | null;
  /** `followsGap` if records before it are missing, which may be the only reason that it fails. */
  failure: (ReplayFailure & { followsGap: boolean }) | null;
  /** How far the replay got before the first gap or failure. Null if it had nothing to start from. */
  sound: { endOffset: bigint; epoch: number } | null;
  /** The names of the directory's files. */
  names: ReadonlySet<string>;
}

/** A point in the log's past. Both are inclusive. */
export type AsOf = { offset: bigint } | { time: bigint };

export interface MetadataOptions extends ReadControls {
  asOf?: AsOf | undefined;
  /** Watches the log's records, from as far back as the files allow. */
  watcher?: RecordWatcher | undefined;
}

type Start = { replay: MetadataReplay; snapshot: MetadataLog["snapshot"] };

/** The snapshots that a replay could start from, best first. Null stands for the log's own start. */
function startsFor(
  names: ReadonlySet<string>,
  logStartOffset: bigint,
  { asOf, watcher }: MetadataOptions,
): Start["snapshot"][] {
  const snapshots = [...names].sort().flatMap((file) => {
    const endOffset = parseKraftSnapshotName(file)?.endOffset;
    return endOffset === undefined || (asOf && "offset" in asOf && endOffset > asOf.offset + 1n)
      ? []
      : { file, endOffset };
  });
  if (watcher === undefined) return snapshots.reverse();
  const reaching = snapshots.filter(({ endOffset }) => endOffset >= logStartOffset);
  return logStartOffset === 0n ? [...reaching.filter(({ endOffset }) => endOffset === 0n), null] : reaching;
}

/** Null unless the file is whole. */
export async function replaySnapshotFile(
  { storage, path }: Pick<Partition, "storage" | "path">,
  name: string,
  { signal, maxBatchBytes }: ReadControls,
): Promise<MetadataReplay | null> {
  const replay = new MetadataReplay();
  const lone = onlySegment(barePartition(storage, path, null), kraftSnapshotFile(storage, path, name));
  const skipped = await replayLog(readPartition(lone, { signal, maxBatchBytes }), (batch) => replay.add(batch, name));
  return replay.hasFooter && skipped.length === 0 ? replay : null;
}

async function replaySnapshot(
  partition: Partition,
  starts: Start["snapshot"][],
  options: MetadataOptions,
): Promise<Start> {
  const { asOf } = options;
  for (const snapshot of starts) {
    if (snapshot === null) break;
    const replay = await replaySnapshotFile(partition, snapshot.file, options);
    if (replay === null) continue;
    const isTooLate = asOf && "time" in asOf && snapshot.endOffset > 0n && (replay.snapshotTime ?? 0n) > asOf.time;
    if (!isTooLate) return { replay, snapshot };
  }
  return { replay: new MetadataReplay(), snapshot: null };
}

/** A snapshot names no leader, and no voter of a static quorum. `quorum-state` has both, as they were last. */
async function addQuorumState({ storage, path }: Partition, quorum: Quorum, isLatest: boolean): Promise<void> {
  const state = await readFile(storage, storage.join(path, QUORUM_FILE)).then(parseQuorumState, nullIfUnreadable);
  if (state === null || "reason" in state) return;
  if (quorum.voters.length === 0) quorum.voters = state.voters.map((id) => ({ id, directoryId: null, endpoints: [] }));
  if (isLatest && state.leaderId >= 0 && state.leaderEpoch > (quorum.epoch ?? -1))
    [quorum.leader, quorum.epoch] = [state.leaderId, state.leaderEpoch];
}

export async function readMetadataLog(partition: Partition, options: MetadataOptions): Promise<ReplayedMetadata> {
  const { signal, maxBatchBytes, asOf, watcher } = options;
  const { names, segments } = await listFiles(partition);
  const logStartOffset = segments[0]?.baseOffset ?? 0n;
  const { replay, snapshot } = await replaySnapshot(partition, startsFor(names, logStartOffset, options), options);
  const [fromOffset, toOffset] = [snapshot?.endOffset ?? 0n, asOf && "offset" in asOf ? asOf.offset : null];
  const isStartCovered = fromOffset >= logStartOffset;
  let [next, timestamp] = [higher(fromOffset, logStartOffset), fromOffset > 0n ? replay.snapshotTime : null];
  let [hasGap, followsGap] = [false, false];
  const hasStart = (snapshot !== null || isStartCovered) && replay.failure === null;
  const sound = { endOffset: fromOffset, epoch: parseKraftSnapshotName(snapshot?.file ?? "")?.epoch ?? 0 };
  replay.watcher = watcher;
  const isWanted = segments.length > 0 && (toOffset ?? fromOffset) >= fromOffset;
  const bounds = { ...NO_BOUNDS, fromOffset, toOffset };
  reading: for await (const item of isWanted
    ? untilUnreadable(readPartition(partition, { signal, maxBatchBytes, bounds }))
    : []) {
    if ("observation" in item) hasGap ||= isTrouble(item.observation);
    else
      for (const batch of item.batches) {
        hasGap ||= batch.baseOffset > next;
        if (asOf && "time" in asOf && batch.maxTimestamp > asOf.time) break reading;
        [next, timestamp] = [lower(batch.lastOffset, toOffset ?? batch.lastOffset) + 1n, batch.maxTimestamp];
        if (replay.failure === null) followsGap = hasGap || !isStartCovered;
        replay.add(batch, item.segment.file, toOffset);
        if (!followsGap && replay.failure === null) [sound.endOffset, sound.epoch] = [next, batch.leaderEpoch];
      }
  }
  await addQuorumState(partition, replay.image.quorum, asOf === undefined);
  const isContinuous = !hasGap && !replay.lacksRecords;
  const log = { path: partition.path, logStartOffset, logEndOffset: next, snapshot, isStartCovered, isContinuous };
  const failure = replay.failure && { ...replay.failure, followsGap };
  return { log, image: replay.image, timestamp, failure, sound: hasStart ? sound : null, names };
}

/** Reads each metadata log at most once. */
export class MetadataLogs {
  private readonly known = new Map<Partition, Promise<ReplayedMetadata | null>>();

  constructor(private readonly controls: ReadControls) {}

  /** Null if it cannot be read. */
  replay(log: Partition): Promise<ReplayedMetadata | null> {
    const { signal, maxBatchBytes } = this.controls;
    const replayed = this.known.get(log) ?? readMetadataLog(log, { signal, maxBatchBytes }).catch(nullIfUnreadable);
    this.known.set(log, replayed);
    return replayed;
  }

  /** The state of a partition's cluster. Null unless its node's metadata log is present and lacks no record. */
  async imageFor({ logDirectory }: Partition): Promise<ClusterImage | null> {
    const replayed = logDirectory?.metadataLog ? await this.replay(logDirectory.metadataLog) : null;
    return replayed?.log.isStartCovered && replayed.log.isContinuous ? replayed.image : null;
  }
}
