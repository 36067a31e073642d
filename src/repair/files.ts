// Turns a draft's segments into the files that change, side files included.
import type { ScannedSegment } from "../check/partition-facts.js";
import { hasTransactions } from "../check/recorded-transactions.js";
import { EPOCH_FILE } from "../check/side-file-rules.js";
import { sameBytes } from "../codec/bytes.js";
import { greatestOf } from "../format/longs.js";
import { type OffsetSuffix, offsetFileName, offsetsNaming } from "../format/names.js";
import { encodeProducerSnapshot, encodeTransactionIndex } from "../format/side-indexes.js";
import { isTail } from "../scan/summary.js";
import type { Draft } from "./draft.js";
import { epochCheckpointOf } from "./epochs.js";
import { IndexBuilder } from "./index-builder.js";
import type { NewSegment } from "./layout.js";
import { runsOf } from "./parts.js";
import { joinPieces, type Piece } from "./pieces.js";
import { ProducerFiles } from "./producer-files.js";
import { aboutFile, stepOf, subjectOf } from "./steps.js";

/** The new contents of files, by name; null removes one. */
export type Changes = Map<string, Piece[] | null>;

const SEGMENT_SUFFIXES: readonly OffsetSuffix[] = [".log", ".index", ".timeindex", ".txnindex"];

class FileChanges {
  readonly changes: Changes = new Map();
  private readonly originals: Map<bigint | null, ScannedSegment>;
  private readonly blamed: Set<string | null>;
  /** A directory gets no kind of index that it does not have: a Graylog journal has no time index. */
  private readonly indexKinds: (".index" | ".timeindex")[];

  constructor(private readonly draft: Draft) {
    const { segments, observations, side } = draft.partition;
    this.originals = new Map(segments.map((segment) => [segment.baseOffset, segment]));
    this.blamed = new Set(observations.filter(({ severity }) => severity !== "info").map(({ file }) => file));
    this.indexKinds = ([".index", ".timeindex"] as const).filter(
      (suffix) => offsetsNaming(side.names, suffix).length > 0 || (suffix === ".index" && side.isWholeCopy),
    );
  }

  /** Sets a small file's contents, unless it has them. */
  write(name: string, bytes: Uint8Array): void {
    if (!sameBytes(this.draft.partition.side.contents.get(name) ?? null, bytes)) this.changes.set(name, [{ bytes }]);
  }

  remove(name: string): void {
    if (this.draft.partition.side.names.has(name)) this.changes.set(name, null);
  }

  /** A tail that a running broker leaves is kept while its segment is the last, and has no other change. */
  private isUnchanged({ baseOffset }: NewSegment, pieces: readonly Piece[], isLast: boolean): boolean {
    const { draft } = this;
    const { file = null, scan } = this.originals.get(baseOffset) ?? {};
    if (scan === undefined) return false;
    const tail = draft.partition.observations.find(
      (found) => found.file === file && found.severity !== "error" && found.doubts !== undefined,
    );
    const sizeBytes = isLast ? (tail?.position ?? scan.sizeBytes) : scan.sizeBytes;
    const [piece, second] = pieces;
    const isWhole =
      piece === undefined
        ? sizeBytes === 0
        : "path" in piece &&
          piece.path === draft.partition.pathOf(file ?? "") &&
          piece.position === 0 &&
          piece.sizeBytes === sizeBytes;
    if (isWhole && second === undefined) return true;
    const torn = scan.damage.at(-1);
    if (tail?.fact.code === "torn-tail" && torn !== undefined && isTail(torn)) {
      draft.setAside(file, torn);
      draft.steps.push(stepOf({ action: "drop", wouldHelp: null }, subjectOf(tail)));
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
    const { baseOffset, parts } = segment;
    const pieces = joinPieces(parts.flatMap((part) => part.pieces));
    const isChanged = !this.isUnchanged(segment, pieces, isLast);
    if (isChanged) this.changes.set(offsetFileName(baseOffset, ".log"), pieces);
    const needsIndexes = this.indexKinds.length > 0 && (isChanged || this.hasBadIndex(baseOffset, isLast));
    const indexes = needsIndexes ? new IndexBuilder(baseOffset) : null;
    if (indexes === null && producers === null) return;
    for await (const run of runsOf(this.draft.reader, pieces)) {
      indexes?.add(run);
      producers?.add(run);
    }
    const built = indexes?.finish();
    for (const suffix of built === undefined ? [] : this.indexKinds)
      this.write(offsetFileName(baseOffset, suffix), built?.[suffix] as Uint8Array);

    if (producers === null) return;
    const [name, aborts] = [offsetFileName(baseOffset, ".txnindex"), producers.takeAborts()];
    // With no offset index either, the broker rebuilds them all.
    if (this.draft.partition.side.names.has(name) || (aborts.length > 0 && this.indexKinds.length > 0))
      this.write(name, encodeTransactionIndex(aborts));
  }
}

export async function changesOf(
  draft: Draft,
  segments: readonly NewSegment[],
  isEpochFileWrong: boolean,
): Promise<Changes> {
  const { partition, sideFilesStaleFrom } = draft;
  const { side, observations } = partition;
  const has = (code: string): boolean => observations.some(({ fact }) => fact.code === code);
  const files = new FileChanges(draft);
  const followsProducers = hasTransactions(partition) || has("bad-producer-snapshot") || sideFilesStaleFrom !== null;
  const producers = followsProducers ? new ProducerFiles(draft) : null;
  for (const segment of segments) await files.addSegment(segment, segment === segments.at(-1), producers);

  const bases = new Set(segments.map(({ baseOffset }) => baseOffset));
  for (const { baseOffset } of partition.segments) {
    if (baseOffset === null || bases.has(baseOffset)) continue;
    for (const suffix of SEGMENT_SUFFIXES) files.remove(offsetFileName(baseOffset, suffix));
  }
  const logEnd = greatestOf([draft.endOfParts], segments.at(-1)?.baseOffset ?? 0n);
  producers?.passSnapshots(logEnd);
  for (const [offset, states] of producers?.snapshots ?? [])
    files.write(offsetFileName(offset, ".snapshot"), encodeProducerSnapshot(states));
  for (const offset of offsetsNaming(side.names, ".snapshot"))
    if (offset > logEnd) files.remove(offsetFileName(offset, ".snapshot"));
  if (side.names.has(EPOCH_FILE) && (isEpochFileWrong || has("bad-epoch-checkpoint") || sideFilesStaleFrom !== null))
    files.write(EPOCH_FILE, epochCheckpointOf(draft.parts));

  const findings = new Map(observations.map(({ file, fact }) => [file, fact.code]));
  for (const [name, pieces] of files.changes) {
    const subject = { ...aboutFile(name), finding: findings.get(name) ?? null };
    if (pieces === null) draft.steps.push(stepOf({ action: "remove" }, subject));
    else if (!name.endsWith(".log")) draft.steps.push(stepOf({ action: "rebuild" }, subject));
    else if (!side.names.has(name))
      draft.steps.push(stepOf({ action: "start-segment", baseOffset: draft.homeOf(name) }, subject));
  }
  return files.changes;
}
