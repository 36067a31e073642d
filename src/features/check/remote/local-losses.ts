// Tells a local loss that the bucket still has its offsets.

import { MAX_INT64 } from "../../../base/longs.js";
import { unionOf, within } from "../../../base/ranges.js";
import type { CheckedPartition } from "../result.js";

/** Only a segment with no finding counts, and only where the metadata shows that it is the log's. */
export function noteRemoteCopies(checked: readonly CheckedPartition[]): void {
  const remotes = new Map(
    checked.flatMap((found) => (found.remote?.hasMetadata ? [[found.partition.path, found] as const] : [])),
  );
  for (const { partition, observations } of checked) {
    const remote = partition.tier && remotes.get(partition.tier.path);
    if (remote === undefined) continue;
    const faulty = new Set(remote.observations.map(({ file }) => file));
    const intact = unionOf(
      remote.segments.flatMap(({ file, firstOffset: first, lastOffset: last }) =>
        faulty.has(file) || first === null || last === null ? [] : { first, last },
      ),
    );
    for (const observation of observations) {
      const { lostOffsets: lost } = observation;
      const held = lost === null ? [] : within(intact, { first: lost.first ?? 0n, last: lost.last ?? MAX_INT64 });
      if (held.length > 0) observation.intactInBucket = held;
    }
  }
}
