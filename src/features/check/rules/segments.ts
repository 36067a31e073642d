import { type Observation, observe } from "../../../findings/observation.js";
import type { PartitionFacts, ReadFailure } from "../../../log/partition-facts.js";
import { observeSegment, type SeekPoint } from "../../../log/segment-rules.js";
import { observeEpochs } from "./epochs.js";

export function observeFailure(file: string | null, failure: ReadFailure): Observation {
  return observe({ code: "unreadable-file", ...failure }, "error", { file });
}

/** Joins the scans of a partition's segments. The result is in log order. */
export function observePartition(partition: PartitionFacts): Observation[] {
  const { segments } = partition;
  const endsOf = (at: number) => {
    const segment = segments[at];
    return segment !== undefined && "scan" in segment ? segment.scan.ends : null;
  };

  // From the last segment back, because damage that reaches a segment's end is skipped into the next.
  const bySegment = new Map<string | null, Observation[]>();
  let laterSeek: SeekPoint | null | undefined;
  for (const [at, segment] of [...segments.entries()].reverse()) {
    const { file, endOffset } = segment;
    const nextSeek =
      laterSeek === undefined && endOffset !== null ? { offset: endOffset, skippedRecords: 0 } : (laterSeek ?? null);
    const neighbours = {
      timestampBefore: endsOf(at - 1)?.lastTimestamp ?? null,
      timestampAfter: endsOf(at + 1)?.firstTimestamp ?? null,
      nextSeek,
    };
    let observations: Observation[];
    if ("scan" in segment) observations = observeSegment(segment, partition, neighbours);
    // Retention and the cleaner delete segments at any time.
    else if (segment.failure.errorCode === "ENOENT" && !partition.isLoneFile)
      observations = [observe({ code: "file-vanished" }, "info", { file })];
    else observations = [observeFailure(file, segment.failure)];
    bySegment.set(file, observations);

    const opening = observations.find(
      ({ position, severity, doubts }) => position === 0 && severity === "error" && doubts !== undefined,
    );
    if (opening === undefined) laterSeek = undefined;
    else
      laterSeek =
        opening.seekOffset === null
          ? null
          : { offset: opening.seekOffset, skippedRecords: opening.skippedRecords ?? 0 };
  }

  for (const observation of observeEpochs(
    segments.filter((segment) => "scan" in segment),
    partition.side,
  ))
    bySegment.get(observation.file)?.push(observation);
  return [...bySegment.values()]
    .reverse()
    .flatMap((observations) => observations.sort((a, b) => (a.position ?? 0) - (b.position ?? 0)));
}
