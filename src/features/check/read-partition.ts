// Reads a partition: its checkpoints, then its segments, then its other files. In that order a live broker cannot make
// the side files disagree with the log. The epoch checkpoint comes early, since the scan uses it.

import { mapConcurrently } from "../../base/tasks.js";
import { type Observation, observe, observeFailure } from "../../findings/observation.js";
import { isDamage } from "../../findings/verdict.js";
import {
  EPOCH_FILE,
  isAbandonedSwap,
  isOffsetFile,
  isSwapSegment,
  METADATA_FILE,
  METADATA_TOPIC,
  OFFSETS_TOPIC,
  parseKraftSnapshotName,
  QUORUM_FILE,
} from "../../format/files/names.js";
import { kindByName } from "../../format/files/sniff.js";
import { checkpointsOf } from "../../log/log-directory.js";
import { placeOfPartition } from "../../log/log-evidence.js";
import {
  isServed,
  kraftSnapshotFile,
  type Listing,
  listFiles,
  observeUnlisted,
  type Partition,
} from "../../log/partition.js";
import { observeRemoteEpochs } from "../../log/remote/epoch-rule.js";
import { type LocalLog, localLogOf, observeRemoteOffsets } from "../../log/remote/place.js";
import { maxGapsOf } from "../../log/segment-rules.js";
import { observeUnreadIndexes, oncePerFile } from "../../log/unread-entries.js";
import type { ScanJob, ScanOutcome } from "../../scan/scan-file.js";
import type { SegmentScan } from "../../scan/summary.js";
import type { ScanScheduler } from "../../scan/threads/scheduler.js";
import type { UsageTimes } from "../../scan/totals/usage.js";
import { loadShard } from "../../state/load-shard.js";
import type { MetadataLogs } from "../../state/metadata/read-log.js";
import { failureOf, NOT_A_FILE, nullIfUnreadable } from "../../storage/failures.js";
import type { ReadControls } from "../../storage/options.js";
import { readFile } from "../../storage/read-file.js";
import type { FileStatus } from "../../storage/storage.js";
import { type PartitionFacts, scannedSegments } from "./facts.js";
import type { RemoteSummary } from "./result.js";
import { observeDirectory } from "./rules/directory.js";
import { observeFileNames } from "./rules/file-names.js";
import { observeReplay } from "./rules/metadata-replay.js";
import { observeEpochCheckpoint, observeSwap } from "./rules/side-files.js";
import { readAtStart, type WantedSegment } from "./startup/start-reads.js";

/** What the checks of all partitions share. */
export interface CheckContext {
  scheduler: ScanScheduler;
  metadata: MetadataLogs;
  controls: ReadControls;
  deep: boolean;
  digest: boolean;
  chainsCrcs: boolean;
  /** Read only the segments that a start reads. */
  isStartup: boolean;
  /** Read no segment, and check only that the objects in tiered storage are there with their sizes. */
  isQuick: boolean;
  usage?: ((partition: Partition) => UsageTimes) | undefined;
  /** Ends when a broker has had time to put a segment in a directory that it had just made. */
  settled(): Promise<void>;
}

export interface PartitionReading {
  facts: PartitionFacts;
  observations: Observation[];
  remote?: RemoteSummary;
}

const isSmallFile = (name: string): boolean =>
  isOffsetFile(name, ".snapshot") ||
  isOffsetFile(name, ".txnindex") ||
  [EPOCH_FILE, METADATA_FILE, QUORUM_FILE].includes(name);

const isLateFile = (name: string): boolean =>
  name !== EPOCH_FILE && (isSmallFile(name) || isSwapSegment(name) || parseKraftSnapshotName(name) !== null);

interface ReadFiles {
  contents: Map<string, Uint8Array>;
  kraftSnapshots: Map<string, SegmentScan>;
  /** About files that could not be read, or are damaged and not kept. */
  failures: Observation[];
}

type JobEvidence = Pick<ScanJob, "log" | "maxGaps">;

/** The observations about files that are not segments, and were not read. */
async function observeOtherFiles(
  partition: Partition,
  listing: Listing,
  facts: PartitionFacts,
  failures: readonly Observation[],
): Promise<Observation[]> {
  // A directory that is set aside gets no evidence from its log directory, but a start loads it all the same.
  const isInLogDirectory = facts.side?.isWholeCopy || (facts.name?.state && (await partition.logDirectory?.meta()));
  const misnamed = observeFileNames(listing, facts, Boolean(isInLogDirectory));
  const indexes = scannedSegments(facts).flatMap(({ file, indexFiles }) => observeUnreadIndexes(file, indexFiles));
  const unread = oncePerFile([...observeUnlisted(partition, listing), ...indexes, ...failures]);
  // An error about a file's name says that it was not scanned.
  const faulted = new Set(misnamed.filter(isDamage).map(({ file }) => file));
  return [...unread.filter(({ file }) => !faulted.has(file)), ...misnamed];
}

/** Reads a partition, repeatedly if needed. A later read scans only the segments that have changed. */
export class PartitionReader {
  /** False once a pipe has been read. */
  canRepeat = true;
  private isRepeat = false;
  /** By file name. `version` changes whenever the outcome could. */
  private readonly scans = new Map<string | null, { version: string; outcome: ScanOutcome }>();

  constructor(
    private readonly partition: Partition,
    private readonly context: CheckContext,
  ) {}

  async read(): Promise<PartitionReading> {
    const { partition, isRepeat } = this;
    const checkpoints = await checkpointsOf(partition, isRepeat);
    const image = partition.file === null ? await this.context.metadata.imageFor(partition) : null;
    const topic = image?.topics.get(partition.name?.topic ?? "") ?? null;
    const listing = await this.list();
    if ("fact" in listing) {
      this.canRepeat = false;
      return {
        facts: { segments: [], ...placeOfPartition(partition, checkpoints, new Set(), null) },
        observations: [listing],
      };
    }
    const { names } = listing;
    const read: ReadFiles = { contents: new Map(), kraftSnapshots: new Map(), failures: [] };
    if (names.has(EPOCH_FILE)) await this.readSideFiles([EPOCH_FILE], read);
    const place = placeOfPartition(partition, checkpoints, names, read.contents.get(EPOCH_FILE) ?? null);
    const isTiered = isServed(partition) && (partition.tier !== undefined || image?.isTiered(topic?.name ?? ""));
    const ofTiers = isTiered
      ? await this.observeTiers(localLogOf(listing, checkpoints, read.contents.get(EPOCH_FILE) ?? null))
      : [];
    if (this.context.isQuick) {
      this.isRepeat = true;
      const facts = { segments: [], ...place };
      return { facts, observations: [...ofTiers, ...observeEpochCheckpoint([], facts, read), ...read.failures] };
    }
    const evidence = { log: place.log, maxGaps: maxGapsOf(place, topic?.wasCompacted === false) };
    const wanted = this.context.isStartup
      ? await readAtStart(partition, listing, checkpoints.recoveryPoint)
      : listing.segments;
    const segments = await Promise.all(
      wanted.map(async (segment) => Object.assign(await this.scanOnce(segment, evidence), segment)),
    );
    this.isRepeat = true;
    if (partition.file !== null) {
      const facts = { segments, ...place };
      return { facts, observations: observeDirectory(facts) };
    }

    await this.readSideFiles(
      [...names].filter((name) => isLateFile(name) && !isAbandonedSwap(name, names)).sort(),
      read,
    );
    const { contents, kraftSnapshots, failures } = read;
    const facts = { segments, side: { names, contents, kraftSnapshots, topic, ...checkpoints }, ...place };
    const observations = [
      ...observeDirectory(facts),
      ...(await observeOtherFiles(partition, listing, facts, failures)),
      ...ofTiers,
    ];
    if (this.context.deep && partition.name?.topic === OFFSETS_TOPIC && isServed(partition))
      observations.push(...(await loadShard(partition, this.context.controls)).failures);
    if (partition.name?.topic === METADATA_TOPIC && isServed(partition))
      observations.push(...observeReplay(await this.context.metadata.replay(partition), observations));
    return { facts, observations };
  }

  /** Makes the next read scan this file's segment again, changed or not. */
  forget(file: string | null): void {
    this.scans.delete(file?.replace(/\.\w+$/, ".log") ?? null);
  }

  private async observeTiers(local: LocalLog): Promise<Observation[]> {
    const metadata = await this.partition.tier?.remote.owner?.recorded(this.isRepeat);
    const recorded = metadata !== undefined && "segments" in metadata ? metadata : null;
    return [...observeRemoteEpochs(local, recorded), ...observeRemoteOffsets(this.partition, local)];
  }

  private async list(): Promise<Listing | Observation> {
    const { file } = this.partition;
    const kind = kindByName(file ?? "");
    if (kind !== null) return observe({ code: "not-a-segment", kind }, "warning", { file });
    return listFiles(this.partition, this.isRepeat).catch((error: unknown) => {
      const failure = failureOf(error);
      return failure.errorCode === "ENOENT"
        ? observe({ code: "file-vanished" }, "info")
        : observeFailure(null, failure);
    });
  }

  private async scanOnce(segment: WantedSegment, evidence: JobEvidence): Promise<ScanOutcome> {
    const status = await this.partition.storage.status(segment.path).catch(nullIfUnreadable);
    if (status?.kind === "directory") return { failure: NOT_A_FILE };
    if (status?.kind === "stream") {
      this.canRepeat = false;
      // Opening a pipe that merely lies in a directory could wait for ever.
      if (this.partition.file === null) return { failure: NOT_A_FILE };
    }
    const version = `${segment.endOffset} ${evidence.log?.cleanEnd} ${status?.identity} ${status?.stamp}`;
    const known = this.scans.get(segment.file);
    const outcome =
      known?.version === version ? known.outcome : await this.scan(segment, evidence, status, this.isRepeat);
    this.scans.set(segment.file, { version, outcome });
    return outcome;
  }

  private scan(
    { path, baseOffset, endOffset, hasIndex, onlyEnd }: WantedSegment,
    { log, maxGaps }: JobEvidence,
    status: FileStatus | null,
    isExtra: boolean,
  ): Promise<ScanOutcome> {
    const { scheduler, deep, digest, chainsCrcs, controls } = this.context;
    const job = {
      path,
      baseOffset,
      endOffset,
      hasIndex,
      onlyEnd,
      sizeBytes: status?.sizeBytes ?? 0,
      deep,
      digest,
      chainsCrcs,
      log,
      maxGaps,
      maxBatchBytes: controls.maxBatchBytes,
      usage: this.context.usage?.(this.partition),
    };
    return scheduler.scan(job, status, isExtra);
  }

  private async readSideFile(file: string): Promise<ScanOutcome | { bytes: Uint8Array }> {
    const { storage, path: directory } = this.partition;
    const path = storage.join(directory, file);
    try {
      if (isSmallFile(file)) return { bytes: await readFile(storage, path) };
      const baseOffset = isSwapSegment(file) ? BigInt(file.slice(0, 20)) : 0n;
      return await this.scan(
        { ...kraftSnapshotFile(storage, directory, file), baseOffset },
        { log: null },
        await storage.status(path),
        true,
      );
    } catch (error) {
      return { failure: failureOf(error) };
    }
  }

  private async readSideFiles(
    wanted: readonly string[],
    { contents, kraftSnapshots, failures }: ReadFiles,
  ): Promise<void> {
    const read = await mapConcurrently(wanted, this.partition.storage.maxRequests, async (file) => ({
      file,
      outcome: await this.readSideFile(file),
    }));

    for (const { file, outcome } of read) {
      if ("bytes" in outcome) contents.set(file, outcome.bytes);
      else if ("scan" in outcome && isSwapSegment(file)) failures.push(...observeSwap(file, outcome.scan));
      else if ("scan" in outcome) kraftSnapshots.set(file, outcome.scan);
      else if (outcome.failure.errorCode !== "ENOENT") failures.push(observeFailure(file, outcome.failure));
    }
  }
}
