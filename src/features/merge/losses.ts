// Finds which other replicas have the offsets that one replica lacks.

import { higher, lower } from "../../base/longs.js";
import { type OffsetRange, type Offsets, within, without } from "../../base/ranges.js";
import { type Digest, wholeOffsets } from "../check/digest.js";
import { divergenceOf } from "./divergence.js";
import { lackedBy, type StoredPartition } from "./stored-report.js";

export interface Replica extends StoredPartition {
  host: string | null;
}

export interface KnownReplica {
  replica: Replica;
  digest: Digest;
}

export type Place = Pick<Replica, "host" | "brokerId" | "path">;
type Copy = Place & { offsets: Offsets[] };

/** Offsets that one replica cannot read, and where else they are. */
export interface Loss extends Place {
  /** The finding's code. */
  code: string;
  lostOffsets: OffsetRange;
  /** Replicas that have a record for each of the listed offsets. */
  intactOn: Copy[];
  /** Replicas where the offsets are undamaged, but compaction or an earlier repair may have removed records. */
  possiblyOn: Copy[];
  /** Offsets that are on none of the replicas that have a report. */
  onNoReplica: OffsetRange[];
}

export const placeOf = ({ host, brokerId, path }: Replica): Place => ({ host, brokerId, path });

export function lossesOf({ replica, digest: own }: KnownReplica, known: readonly KnownReplica[]): Loss[] {
  const donors = known
    // An older report on the same directory does not count as another copy.
    .filter(({ replica: { host, path } }) => host !== replica.host || path !== replica.path)
    .map(({ replica: other, digest }) => {
      // After two replicas diverge, the same offsets hold different records.
      const divergence = divergenceOf(own, digest);
      const held = divergence === null ? digest.held : within(digest.held, { first: 0n, last: divergence.first - 1n });
      return {
        place: placeOf(other),
        held,
        whole: wholeOffsets({ ...digest, held }),
        end: divergence === null ? digest.highWatermark : null,
      };
    });
  // Where an end of the loss is unknown, take it from the other replicas and the high watermark.
  const starts = donors.flatMap(({ held }) => held[0]?.first ?? []);
  const ends = [own.highWatermark, ...donors.flatMap(({ held, end }) => [end, (held.at(-1)?.last ?? -1n) + 1n])];
  const highest = ends.reduce<bigint>((most, end) => higher(most, end ?? 0n), 0n) - 1n;
  return replica.findings.flatMap((finding): Loss[] => {
    const lostOffsets = lackedBy(finding);
    if (lostOffsets === null) return [];
    const first = lostOffsets.first ?? starts.reduce(lower, lostOffsets.last ?? starts[0] ?? 0n);
    const lost = { first, last: lostOffsets.last ?? higher(highest, first) };
    const copies = (offsetsOf: (donor: (typeof donors)[number]) => Offsets[]): Copy[] =>
      donors
        .map((donor) => ({ ...donor.place, offsets: offsetsOf(donor) }))
        .filter(({ offsets }) => offsets.length > 0);
    const intactOn = copies(({ whole }) => within(whole, lost));
    const intact = intactOn.flatMap(({ offsets }) => offsets);
    const possiblyOn = copies(({ held }) => without(within(held, lost), intact));
    const found = [...intact, ...possiblyOn.flatMap(({ offsets }) => offsets)];
    const onNoReplica = found.length === 0 ? [lostOffsets] : without([lost], found);
    return [{ ...placeOf(replica), code: finding.code, lostOffsets, intactOn, possiblyOn, onNoReplica }];
  });
}
