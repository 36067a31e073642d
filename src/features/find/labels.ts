// Labels the matches that a consumer may no longer see, though their bytes are on the disk.

import { sum } from "../../base/collections.js";
import { UsageError } from "../../base/errors.js";
import type { Batch } from "../../format/batch/batch.js";
import { INTERNAL_TOPICS, METADATA_TOPIC } from "../../format/files/names.js";
import { type Bounds, NO_BOUNDS } from "../../log/bounds.js";
import { checkpointsOf } from "../../log/log-directory.js";
import type { Partition } from "../../log/partition.js";
import { openPartition } from "../../log/record-stream.js";
import type { LogSegment } from "../../log/scan-log.js";
import type { PartitionLog } from "../../log/seek.js";
import { type Outcome, TransactionOutcomes } from "../../log/transaction-outcomes.js";
import type { MetadataLogs } from "../../state/metadata/read-log.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import type { ReadControls } from "../../storage/options.js";
import { printable } from "../../text/escape.js";
import { toJson } from "../../text/json.js";
import { keyName, lastOffsetsOf } from "./superseded.js";

export type Label =
  | "aborted"
  | "open-transaction"
  | "outcome-unknown"
  | "superseded"
  | "below-log-start"
  | `${"delete" | "stray" | "future"}-directory`;

const OF_OUTCOME: Readonly<Record<Outcome, Label[]>> = {
  commit: [],
  abort: ["aborted"],
  open: ["open-transaction"],
  unknown: ["outcome-unknown"],
};
/** The matches of a compacted log wait until the rest of it has been read. Memory allows this many characters of them. */
const MAX_HELD = 16 * 1024 * 1024;

export interface LabelOptions extends ReadControls {
  json: boolean;
  batches: boolean;
  bounds: Bounds;
  /** Look for later records of a key even where nothing shows that the topic is compacted. */
  superseded?: boolean | undefined;
  /** Called if a partition has too many matches to say of the later ones whether they are superseded. */
  onTooMany(partition: Partition, fromOffset: bigint): void;
}

export interface Match {
  line: string;
  labels: Label[];
  offset: bigint;
  key: Uint8Array | null;
}

export class Labeller {
  private outcomes: TransactionOutcomes | null = null;
  /** Null where no match has to wait. Undefined until the first match. */
  private held: Match[] | null | undefined;
  private heldLength = 0;
  private logStartOffset = 0n;

  constructor(
    private readonly partition: Partition,
    private log: PartitionLog,
    private readonly metadata: MetadataLogs,
    private readonly options: LabelOptions,
  ) {}

  private async start(): Promise<void> {
    const { partition, metadata, options } = this;
    const { logStartOffset, cleanerOffset } = await checkpointsOf(partition);
    const topic = partition.name?.topic ?? "";
    const policy = (await metadata.imageFor(partition))?.topics.get(topic)?.cleanupPolicy;
    const isCompacted = policy?.includes("compact") ?? (cleanerOffset !== null || INTERNAL_TOPICS.includes(topic));
    const canReadAgain = partition.file === null || (await partition.storage.status(partition.path)).kind === "file";
    this.logStartOffset = logStartOffset ?? 0n;
    if (options.superseded && !canReadAgain)
      throw new UsageError("--superseded reads its input twice, so it cannot take a pipe.");
    const isKeyed = topic !== METADATA_TOPIC && !options.batches;
    this.held = (isCompacted || options.superseded) && canReadAgain && isKeyed ? [] : null;
    // A marker can lie past the bounds.
    const { fromOffset, toOffset } = options.bounds;
    if (toOffset !== null && partition.file === null)
      this.log = await openPartition(partition, { signal: options.signal, bounds: { ...NO_BOUNDS, fromOffset } });
  }

  private async outcomeOf(batch: Batch, segment: LogSegment): Promise<Outcome> {
    if (!batch.transactional || batch.control) return "commit";
    // Matches may lie far apart, and the markers between them do not matter.
    if (this.outcomes?.isBefore(batch) ?? true) {
      await this.outcomes?.close();
      this.outcomes = new TransactionOutcomes(this.log, this.options);
    }
    const { segments } = this.log;
    const isSame = ({ file, remote }: LogSegment): boolean => file === segment.file && !remote === !segment.remote;
    const own = segments.includes(segment) ? segment : (segments.find(isSame) ?? segment);
    const outcome = await (this.outcomes as TransactionOutcomes).of(batch, own);
    // Its marker may be in the next segment.
    return outcome === "open" && this.partition.file !== null ? "unknown" : outcome;
  }

  private textOf({ line, labels }: Match): string {
    if (labels.length === 0) return line;
    const { path, name } = this.partition;
    if (this.options.json)
      return `${line.slice(0, -2)},"labels":${toJson(labels)}${name?.state ? `,"path":${toJson(path)}` : ""}}\n`;
    return `[${labels.join(", ")}${name?.state ? `: ${printable(path)}` : ""}] ${line}`;
  }

  /** Returns the lines that are ready. @param matches All in this batch. */
  async add(matches: readonly Match[], batch: Batch, segment: LogSegment): Promise<string> {
    if (this.held === undefined) await this.start();
    const [ofTransaction, state] = [OF_OUTCOME[await this.outcomeOf(batch, segment)], this.partition.name?.state];
    for (const { labels, offset } of matches) {
      labels.push(...ofTransaction);
      if (offset < this.logStartOffset) labels.push("below-log-start");
      if (state) labels.push(`${state}-directory`);
    }
    if (!this.held) return matches.map((match) => this.textOf(match)).join("");
    for (const match of matches) this.held.push(match);
    this.heldLength += sum(matches, ({ line }) => line.length);
    if (this.heldLength < MAX_HELD) return "";
    this.options.onTooMany(this.partition, batch.lastOffset + 1n);
    return this.release();
  }

  private async release(): Promise<string> {
    const held = this.held ?? [];
    this.held = null;
    const keys = new Map(held.flatMap(({ key }) => (key === null ? [] : [[keyName(key), key] as const])));
    const { signal, maxBatchBytes } = this.options;
    const last =
      keys.size === 0
        ? null
        : await lastOffsetsOf(this.partition, keys, (held[0] as Match).offset, { signal, maxBatchBytes }).catch(
            nullIfUnreadable,
          );
    for (const { key, offset, labels } of held)
      if (key !== null && (last?.get(keyName(key)) ?? offset) > offset) labels.push("superseded");
    return held.map((match) => this.textOf(match)).join("");
  }

  async end(): Promise<string> {
    await this.outcomes?.close();
    return this.release();
  }
}
