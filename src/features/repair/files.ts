// Works out which files change for a working log's segments, side files included.

import { sameBytes } from "../../base/bytes.js";
import { greatestOf } from "../../base/longs.js";
import type { Observation } from "../../findings/observation.js";
import { EPOCH_FILE, type OffsetSuffix, offsetFileName, offsetsNaming } from "../../format/files/names.js";
import { encodeProducerSnapshot, encodeTransactionIndex } from "../../format/files/side-indexes.js";
import { orphanOffsets } from "../../log/partition.js";
import type { ScannedSegment } from "../../log/places.js";
import { isTail } from "../../scan/summary.js";
import { hasTransactions } from "../check/recorded-transactions.js";
import { tablesOf } from "./batch-ranges.js";
import { epochCheckpointOf } from "./epochs.js";
import { type FilePart, joinParts } from "./file-parts.js";
import { IndexBuilder } from "./index-builder.js";
import type { NewSegment } from "./layout.js";
import { ProducerFiles } from "./producer-files.js";
import { aboutFile, stepOf, subjectOf } from "./steps.js";
import type { WorkingLog } from "./working-log.js";

/** The new contents of files, by name; null removes one. */
export type Changes = Map<string, FilePart[] | null>;

const SEGMENT_SUFFIXES: readonly OffsetSuffix[] = [".log", ".index", ".timeindex", ".txnindex"];

class FileChanges {
  readonly changes: Changes = new Map();
  private readonly originals: Map<bigint | null, ScannedSegment>;
  private readonly blamed: Set<string | null>;
  private readonly tails: Map<string | null, Observation>;
  /**
   * Only the kinds of index that the directory already has are built. A Graylog journal has no time index, for example.
   */
  private readonly indexKinds: (".index" | ".timeindex")[];

  constructor(private readonly log: WorkingLog) {
    const { segments, observations, side } = log.partition;
    this.originals = new Map(segments.map((segment) => [segment.baseOffset, segment]));
    this.blamed = new Set(observations.filter(({ severity }) => severity !== "info").map(({ file }) => file));
    const tails = observations.filter(({ severity, doubts }) => severity !== "error" && doubts !== undefined);
    this.tails = new Map(tails.map((tail) => [tail.file, tail]));
    this.indexKinds = ([".index", ".timeindex"] as const).filter(
      (suffix) => offsetsNaming(side.names, suffix).length > 0 || (suffix === ".index" && side.isWholeCopy),
    );
  }

  /** Sets a small file's contents, unless they are already the same. */
  write(name: string, bytes: Uint8Array): void {
    if (!sameBytes(this.log.partition.side.contents.get(name) ?? null, bytes)) this.changes.set(name, [{ bytes }]);
    else this.changes.delete(name);
  }

  remove(name: string): void {
    if (this.log.partition.side.names.has(name)) this.changes.set(name, null);
  }

  /** A tail left by a running broker is kept if its segment is still the last, and has no other change. */
  private isUnchanged({ baseOffset }: NewSegment, parts: readonly FilePart[], isLast: boolean): boolean {
    const { log } = this;
    const { file = null, scan } = this.originals.get(baseOffset) ?? {};
    if (scan === undefined) return false;
    const tail = this.tails.get(file);
    const sizeBytes = isLast ? (tail?.position ?? scan.sizeBytes) : scan.sizeBytes;
    const [part, second] = parts;
    const isWhole =
      part === undefined
        ? sizeBytes === 0
        : "path" in part &&
          part.path === log.partition.pathOf(file ?? "") &&
          part.position === 0 &&
          part.sizeBytes === sizeBytes;
    if (isWhole && second === undefined) return true;
    const torn = scan.damage.at(-1);
    if (tail?.fact.code === "torn-tail" && torn !== undefined && isTail(torn)) {
      log.setAside(file, torn);
      log.steps.push(stepOf({ action: "drop", wouldHelp: null }, subjectOf(tail)));
    }
    return false;
  }

  private hasBadIndex(baseOffset: bigint, isLast: boolean): boolean {
    const original = this.originals.get(baseOffset);
    const isUnreadable = original?.hasIndex === true && original.indexFiles?.offsets === null;
    const outrunsLog = !isLast && (original?.scan.indexes.indexedBeyond ?? null) !== null;
    return (
      isUnreadable ||
      outrunsLog ||
      this.indexKinds.some((suffix) => this.blamed.has(offsetFileName(baseOffset, suffix)))
    );
  }

  async addSegment(segment: NewSegment, isLast: boolean, producers: ProducerFiles | null): Promise<void> {
    const { baseOffset, ranges } = segment;
    const parts = joinParts(ranges.flatMap((range) => range.parts));
    const isChanged = !this.isUnchanged(segment, parts, isLast);
    if (isChanged) this.changes.set(offsetFileName(baseOffset, ".log"), parts);
    const needsIndexes = this.indexKinds.length > 0 && (isChanged || this.hasBadIndex(baseOffset, isLast));
    const indexes = needsIndexes ? new IndexBuilder(baseOffset) : null;
    if (indexes === null && producers === null) return;
    for await (const table of tablesOf(this.log.reader, parts)) {
      indexes?.add(table);
      producers?.add(table);
    }
    const built = indexes?.finish();
    for (const suffix of built === undefined ? [] : this.indexKinds)
      this.write(offsetFileName(baseOffset, suffix), built?.[suffix] as Uint8Array);

    if (producers === null) return;
    const [name, aborts] = [offsetFileName(baseOffset, ".txnindex"), producers.takeAborts()];
    // With no offset index either, the broker rebuilds them all.
    if (this.log.partition.side.names.has(name) || (aborts.length > 0 && this.indexKinds.length > 0))
      this.write(name, encodeTransactionIndex(aborts));
  }
}

export async function changesOf(
  log: WorkingLog,
  segments: readonly NewSegment[],
  isEpochFileWrong: boolean,
): Promise<Changes> {
  const { partition, sideFilesStaleFrom } = log;
  const { side, observations } = partition;
  const has = (code: string): boolean => observations.some(({ fact }) => fact.code === code);
  const files = new FileChanges(log);
  const followsProducers = hasTransactions(partition) || has("bad-producer-snapshot") || sideFilesStaleFrom !== null;
  const producers = followsProducers ? new ProducerFiles(log) : null;
  for (const segment of segments) await files.addSegment(segment, segment === segments.at(-1), producers);

  const bases = new Set(segments.map(({ baseOffset }) => baseOffset));
  for (const baseOffset of [...partition.segments.map((segment) => segment.baseOffset), ...orphanOffsets(side.names)]) {
    if (baseOffset === null || bases.has(baseOffset)) continue;
    for (const suffix of SEGMENT_SUFFIXES) files.remove(offsetFileName(baseOffset, suffix));
  }
  const logEnd = greatestOf([log.endOfRanges], segments.at(-1)?.baseOffset ?? 0n);
  producers?.passSnapshots(logEnd);
  for (const [offset, states] of producers?.snapshots ?? [])
    files.write(offsetFileName(offset, ".snapshot"), encodeProducerSnapshot(states));
  for (const offset of offsetsNaming(side.names, ".snapshot"))
    if (offset > logEnd) files.remove(offsetFileName(offset, ".snapshot"));
  if (log.forgetsProducers) files.write(offsetFileName(logEnd, ".snapshot"), encodeProducerSnapshot([]));
  const isStale = isEpochFileWrong || has("bad-epoch-checkpoint") || sideFilesStaleFrom !== null;
  if (has("unserved-remote-offsets") || (side.names.has(EPOCH_FILE) && isStale))
    files.write(EPOCH_FILE, epochCheckpointOf(log));

  const findings = new Map(observations.map(({ file, fact }) => [file, fact.code]));
  for (const [name, parts] of files.changes) {
    const subject = { ...aboutFile(name), finding: findings.get(name) ?? null };
    if (parts === null) log.steps.push(stepOf({ action: "remove" }, subject));
    else if (!name.endsWith(".log")) log.steps.push(stepOf({ action: "rebuild" }, subject));
    else if (!side.names.has(name))
      log.steps.push(stepOf({ action: "start-segment", baseOffset: log.segmentBaseOf(name) }, subject));
  }
  return files.changes;
}
