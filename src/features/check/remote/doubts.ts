// Missing and cut objects are not always damage. This finds the cases that are normal, and those that may be.

import { type Offsets, unionOf, without } from "../../../base/ranges.js";
import type { FactOf } from "../../../findings/facts.js";
import type { Observation } from "../../../findings/observation.js";
import { MANIFEST } from "../../../format/files/remote-names.js";
import { observeUnconfirmed } from "../../../log/remote/damage.js";
import type { Inventory } from "../../../log/remote/inventory.js";
import type { RemotePartition } from "../../../log/remote/place.js";
import type { PlacedCopy } from "./rules.js";

type Doubt = FactOf<"unconfirmed-objects">["why"];

const isMissing = ({ fact }: Observation): boolean =>
  fact.code === "missing-object" || (fact.code === "unreadable-file" && fact.errorCode === "ENOENT");
const isShortfall = (observation: Observation): boolean =>
  isMissing(observation) || observation.fact.code === "cut-object";
const isPartial = ({ observations }: PlacedCopy): boolean => observations.some(isShortfall);

/** The metadata says that each of these copies was finished, but it may be about another bucket, or out of date. */
function doubtsWithMetadata(
  { remote }: RemotePartition,
  placed: readonly PlacedCopy[],
  inventory: Inventory,
): (Doubt | null)[] {
  const { copies, recorded } = inventory;
  const isAbsent = ({ segment }: PlacedCopy): boolean => segment.copy.objects.size === 0;
  const prefixes = new Set(
    placed.filter((copy) => !isAbsent(copy)).map(({ segment }) => segment.copy.record?.prefix ?? null),
  );
  const isStale = copies.some(
    ({ record, objects }) =>
      record === null && [...objects.values()].some(({ modifiedMs }) => (modifiedMs ?? 0) > (recorded?.newestMs ?? 0)),
  );
  const firstThere = placed.findIndex((copy) => !isAbsent(copy));
  return placed.map((copy, at) => {
    if (!isAbsent(copy)) return null;
    if (!remote.owner?.isBucketKnown) return "other-bucket";
    const { prefix = null } = copy.segment.copy.record ?? {};
    if (prefix !== null && prefixes.size > 0 && !prefixes.has(prefix) && !prefixes.has(null)) return "other-prefix";
    return isStale && (firstThere < 0 || at < firstThere) ? "older-metadata" : null;
  });
}

/** A copy is made at the new end of the log, and again after a failure. A deletion is at the old end. */
function doubtsWithout(placed: readonly PlacedCopy[]): (Doubt | "normal" | null)[] {
  const whole = placed.filter((copy) => !isPartial(copy));
  const covered = unionOf(whole.flatMap(({ share }) => share ?? []));
  const [oldest, newest] = [placed[0]?.segment.baseOffset, placed.at(-1)?.segment.baseOffset];
  return placed.map((copy) => {
    if (!isPartial(copy)) return null;
    const {
      baseOffset,
      copy: { objects },
    } = copy.segment;
    const lacksObjects = copy.observations.some(isMissing);
    // The plugin writes a manifest last, and no deletion cuts an object.
    if (objects.has(MANIFEST) && !lacksObjects) return null;
    if (without([{ first: baseOffset, last: baseOffset }], covered).length === 0) return "normal";
    const mayBeDeleting = lacksObjects && baseOffset === oldest;
    const mayBeCopying = !objects.has(MANIFEST) && baseOffset === newest;
    // If every segment lacks objects, someone has probably fetched only some kinds.
    return mayBeDeleting || mayBeCopying || (lacksObjects && whole.length === 0) ? "no-metadata" : null;
  });
}

/** Returns the copies that count, without the findings that are in doubt, and a finding for each kind of doubt. */
export function withDoubts(
  partition: RemotePartition,
  placed: readonly PlacedCopy[],
  inventory: Inventory,
): { counted: PlacedCopy[]; doubts: Observation[] } {
  const judged = inventory.recorded === null ? doubtsWithout(placed) : doubtsWithMetadata(partition, placed, inventory);
  const doubted = new Map<Doubt, { file: string; offsets: Offsets[] }>();
  const counted = placed.flatMap((copy, at) => {
    const doubt = judged[at] ?? null;
    if (doubt === null || doubt === "normal") return doubt === null ? copy : [];
    const same = doubted.get(doubt) ?? { file: copy.segment.file, offsets: [] };
    if (
      copy.share !== null &&
      (copy.segment.endOffset !== null || placed.at(-1)?.segment.baseOffset !== copy.segment.baseOffset)
    )
      same.offsets.push(copy.share);
    doubted.set(doubt, same);
    // What it lacks may include its transaction index.
    return { ...copy, transactionIndex: null, observations: copy.observations.filter((found) => !isShortfall(found)) };
  });
  return {
    counted,
    doubts: Array.from(doubted, ([why, { file, offsets }]) => observeUnconfirmed(why, unionOf(offsets), file)),
  };
}
