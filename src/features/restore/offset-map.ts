// The offset map: JSON lines. The first describes the restore, and each other is a run of records with both offsets.

import { hasFields, isText, listOf, oneOf, orNull, upTo } from "../../base/shape.js";
import type { Run } from "./measure.js";
import type { TopicPartition } from "./target.js";

export interface MapHeader {
  offsetMapVersion: 1;
  sourceClusterId: string | null;
  targetClusterId: string;
  /** A later run sends as the same producer, so that a broker knows a batch of this one that arrives late. */
  producerId: string;
  producerEpoch: number;
  topics: { source: string; target: string; isCreated: boolean }[];
}

export const isMapHeader = hasFields<MapHeader>({
  offsetMapVersion: oneOf(1),
  sourceClusterId: orNull(isText),
  targetClusterId: isText,
  producerId: (value) => isText(value) && /^\d{1,18}$/.test(value),
  producerEpoch: upTo(0x7fff),
  topics: listOf(
    hasFields<MapHeader["topics"][number]>({ source: isText, target: isText, isCreated: oneOf(true, false) }),
  ),
});

/** @param place In the source. */
export function mapLine({ topic, partition }: TopicPartition, { sourceOffset, targetOffset, count }: Run): string {
  return `{"topic":${JSON.stringify(topic)},"partition":${partition},"sourceOffset":"${sourceOffset}","targetOffset":"${targetOffset}","count":"${count}"}\n`;
}

/** Where the map is kept. A new one replaces the old only once it is whole. */
export interface MapStore {
  path: string;
  /** That of an earlier run. */
  earlier: MapHeader | null;
  /** Null for a plan, which writes nothing. */
  draft: { write(text: string): void; keep(): Promise<void> } | null;
}
