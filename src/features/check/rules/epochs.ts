import { type Observation, observe } from "../../../findings/observation.js";
import { epochAt, parseEpochCheckpoint } from "../../../format/files/checkpoint.js";
import { EPOCH_FILE } from "../../../format/files/names.js";
import type { ScannedSegment } from "../../../log/places.js";
import { heaviestChain } from "../../../scan/order/heaviest-chain.js";
import type { EpochRange } from "../../../scan/summary.js";
import type { SideFiles } from "../facts.js";

const NO_EPOCH = -1;

interface EpochLink {
  file: string | null;
  epochRange: EpochRange;
  first: number;
  last: number;
  weight: number;
}

/** Leader epochs never fall, and no CRC covers them. Blames the fewest batches that restore their order. */
export function observeEpochs(segments: readonly ScannedSegment[], side: SideFiles | undefined): Observation[] {
  const links = segments.flatMap(({ file, scan }) =>
    scan.epochRanges
      .filter(({ magic }) => magic === 2)
      .map(
        (epochRange): EpochLink => ({
          file,
          epochRange,
          first: epochRange.leaderEpoch,
          last: epochRange.leaderEpoch,
          weight: epochRange.batches,
        }),
      ),
  );
  if (links.every((link, at) => link.first >= (links[at - 1]?.first ?? NO_EPOCH))) return [];

  // An epoch that comes back after an interruption, or that the checkpoint has, is more likely to be real.
  for (const [at, link] of links.entries()) if (links[at - 2]?.first === link.first) link.weight += 0.5;
  const recorded = parseEpochCheckpoint(side?.contents.get(EPOCH_FILE) ?? new Uint8Array(0));
  for (const link of links)
    if (Array.isArray(recorded) && epochAt(recorded, link.epochRange.lastOffset) === link.first) link.weight += 1;
  const ordered = heaviestChain(
    links.filter((link) => link.first > NO_EPOCH),
    true,
  );
  const observations: Observation[] = [];
  let epochBefore: number | null = null;
  let nextOrdered = 0;
  for (const [at, link] of links.entries()) {
    if (ordered.has(link)) {
      epochBefore = link.first;
      continue;
    }
    nextOrdered = Math.max(nextOrdered, at);
    while (nextOrdered < links.length && !ordered.has(links[nextOrdered] as EpochLink)) nextOrdered++;
    const epochAfter = links[nextOrdered]?.first ?? null;
    const { leaderEpoch, position, sizeBytes, firstOffset, lastOffset } = link.epochRange;
    // Tools write -1, and so does the cleaner when it upgrades legacy records.
    if (leaderEpoch === NO_EPOCH && (epochBefore === null || epochAfter === null)) continue;
    const fact = { code: "leader-epoch-falls", leaderEpoch, epochBefore, epochAfter, firstOffset, lastOffset } as const;
    observations.push(
      observe(fact, leaderEpoch === NO_EPOCH ? "warning" : "error", { file: link.file, position, sizeBytes }),
    );
  }
  return observations;
}
