// Where else the offsets are that one replica lacks.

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
  /** That of the finding. */
  code: string;
  lostOffsets: OffsetRange;
  /** Each of these offsets has its record there. */
  intactOn: Copy[];
  /** Undamaged there, but compaction or an earlier repair may have removed records. */
  possiblyOn: Copy[];
  /** Among the replicas that have a report. */
  onNoReplica: OffsetRange[];
}

export const placeOf = ({ host, brokerId, path }: Replica): Place => ({ host, brokerId, path });

export function lossesOf({ replica, digest: own }: KnownReplica, known: readonly KnownReplica[]): Loss[] {
  const donors = known
    // An older report on the same directory is no other copy.
    .filter(({ replica: { host, path } }) => host !== replica.host || path !== replica.path)
    .map(({ replica: other, digest }) => {
      // From where two replicas part, the same offsets hold other records.
      const parting = divergenceOf(own, digest);
      const held = parting === null ? digest.held : within(digest.held, { first: 0n, last: parting.first - 1n });
      return {
        place: placeOf(other),
        held,
        whole: wholeOffsets({ ...digest, held }),
        end: parting === null ? digest.highWatermark : null,
      };
    });
  // An end that this replica cannot bound is bounded by the others, and by what was committed.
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
