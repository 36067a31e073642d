// The plan for one partition: what is read, what the target has of it already, and where its groups go on.

import { greatestOf } from "../../base/longs.js";
import { findingOf } from "../../findings/finding.js";
import type { Replica } from "../survivors/replicas.js";
import type { SurvivingTopic } from "../survivors/topics.js";
import { producerOf, readTargetEnd } from "./copy-partition.js";
import type { GroupOffset } from "./groups.js";
import { type Measures, measure } from "./measure.js";
import { type MapStore, mapLine } from "./offset-map.js";
import type { GroupPosition, PartitionRestore } from "./result.js";
import type { Selection } from "./selection.js";
import { type SourceContext, sourceOf } from "./source.js";
import type { Producer, Target, TopicPartition } from "./target.js";
import { type Outcomes, settleTransactions } from "./transactions.js";

export interface PartitionContext extends SourceContext {
  target: Target | null;
  map: MapStore | null;
  until: bigint | null;
  outcomes: Outcomes;
}

export interface PartitionJob {
  plan: PartitionRestore;
  /** These two are null if no replica survives. */
  selection: Selection | null;
  measures: Measures | null;
  /** The one that an earlier run has written with. */
  producer: Producer | null;
  positions: { group: string; position: GroupPosition }[];
}

/** @param place In the target. */
export async function planPartition(
  topic: SurvivingTopic,
  replicas: readonly Replica[],
  commits: readonly GroupOffset[],
  { exists, ...place }: TopicPartition & { exists: boolean },
  context: PartitionContext,
): Promise<PartitionJob> {
  const { target, map, until, outcomes, notes, options } = context;
  const about = { topic: topic.name, partition: place.partition };
  const { offset: recordsBefore = 0n, last = null } = target && exists ? await readTargetEnd(target, place) : {};
  let [selection, measures]: [Selection | null, Measures | null] = [null, null];
  if (replicas.length === 0) notes.loss("no-replica", about);
  else {
    const source = await sourceOf(topic, replicas, context);
    const leftOut = await settleTransactions(source, outcomes, context);
    selection = { source, leftOut, until, signal: options.signal, maxBatchBytes: options.maxBatchBytes };
    measures = await measure(selection, {
      offsets: commits.map(({ offset }) => offset),
      held: last?.records() ?? [],
      needsKeys: topic.recorded?.cleanupPolicy?.includes("compact") ?? false,
      onRun: (run) => map?.draft?.write(mapLine(about, run)),
    });
    for (const trouble of measures.troubles)
      notes.loss("unreadable", { ...about, offsets: trouble.lostOffsets, reason: findingOf(trouble).message });
    const [first, read] = [
      source.endOffset,
      greatestOf(
        commits.map(({ offset }) => offset),
        0n,
      ),
    ];
    if (read > first && topic.committedAs !== null)
      notes.loss("groups-past-end", { ...about, offsets: { first, last: read - 1n } });
  }

  const records = measures?.records ?? 0n;
  if (recordsBefore > 0n && (last === null || recordsBefore > records || !measures?.isPrefix))
    notes.obstacle("holds-other-data", place);
  const { log, filled = [] } = selection?.source ?? {};
  return {
    plan: {
      partition: place.partition,
      path: log?.path ?? null,
      filled,
      records,
      sizeBytes: measures?.sizeBytes ?? 0,
      recordsBefore,
    },
    selection,
    measures,
    producer: last && producerOf(last),
    positions: commits.map(({ group, offset, metadata }) => ({
      group,
      position: { ...place, sourceOffset: offset, targetOffset: measures?.translated.get(offset) ?? 0n, metadata },
    })),
  };
}
