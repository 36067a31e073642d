// Reads a node's copy of the metadata log: its latest sound snapshot, and the records after that.

import type { MetadataLog } from "../features/metadata/text.js";
import type { Batch } from "../format/batch/batch.js";
import { controlTypeOf } from "../format/batch/control-records.js";
import { offsetsNaming, parseKraftSnapshotName } from "../format/files/names.js";
import type { Target } from "../log/discover.js";
import { MetadataReplay } from "./metadata-replay.js";
import { type ReplayContext, replayLog } from "./replay-log.js";

async function replayFromSnapshot(
  context: ReplayContext,
  directory: string,
  names: readonly string[],
): Promise<{ replay: MetadataReplay; snapshot: MetadataLog["snapshot"] }> {
  for (const file of names.toSorted().reverse()) {
    const endOffset = parseKraftSnapshotName(file)?.endOffset;
    if (endOffset === undefined) continue;
    const replay = new MetadataReplay();
    let hasFooter = false;
    const target = { path: context.tree.join(directory, file), name: null, directory: null, file };
    const skipped = await replayLog(context, target, (batch: Batch) => {
      hasFooter = batch.control && batch.records().some((record) => controlTypeOf(record) === "snapshot-footer");
      replay.add(batch);
    });
    if (hasFooter && skipped.length === 0) return { replay, snapshot: { file, endOffset } };
  }
  return { replay: new MetadataReplay(), snapshot: null };
}

export async function readClusterMetadata(context: ReplayContext, target: Target): Promise<MetadataLog> {
  const names = context.tree.list(target.path).map(({ name }) => name);
  const [logStartOffset = 0n] = offsetsNaming(names, ".log");
  const { replay, snapshot } = await replayFromSnapshot(context, target.path, names);
  const from = snapshot?.endOffset ?? 0n;
  let [next, hasGap] = [from < logStartOffset ? logStartOffset : from, false];
  const add = (batch: Batch): void => {
    if (batch.lastOffset < from) return;
    hasGap ||= batch.baseOffset > next;
    next = batch.lastOffset + 1n;
    replay.add(batch);
  };
  const skipped = await replayLog(context, target, add, from);
  const isWhole = skipped.every(({ resumeOffset }) => resumeOffset !== null && resumeOffset <= from);
  return {
    path: target.path,
    logStartOffset,
    logEndOffset: next,
    snapshot,
    isStartCovered: from >= logStartOffset,
    isContinuous: isWhole && !hasGap && replay.undecodableOffset === null,
    topics: [...replay.topics.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
  };
}
