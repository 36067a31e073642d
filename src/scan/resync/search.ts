import { HEADER_BYTES, MAGIC_AT } from "../../../assembly/kafka-format.js";
import { CRC_CREDIT_BYTES, MAX_EXPLAINED_BYTES } from "../limits.js";
import type { BatchWalk } from "../walk.js";
import { MAX_WINDOWED_BYTES, type Reading, type Window } from "../window.js";
import { headerAt } from "./landing.js";
import type { OffsetBounds, SpanProfile } from "./span-profile.js";

interface Budget {
  bytes: number;
  untested: number;
}

interface SearchGoal extends OffsetBounds {
  /** If set, only a batch that ends exactly here matches. */
  endingAt: number | null;
  budget: Budget;
  profile: SpanProfile | null;
}

/** Looks for the next batch with a good CRC. One instance serves a whole segment, so the CRC budget is per segment. */
export class BatchSearch {
  private readonly budget: Budget = { bytes: CRC_CREDIT_BYTES, untested: 0 };

  constructor(
    private readonly window: Window,
    private readonly walk: BatchWalk,
  ) {}

  /** How many headers have gone untested so far. */
  get untestedHeaders(): number {
    return this.budget.untested;
  }

  /** The position of the first such batch from `from` on, or the end of the input. */
  *next(from: number, profile: SpanProfile): Reading<number> {
    const untestedBefore = this.budget.untested;
    const goal = { ...profile.bounds, endingAt: null, budget: this.budget, profile };
    const found = (yield* this.forward(from, goal)) ?? this.window.sizeBytes;
    return this.budget.untested === untestedBefore ? found : yield* this.backward(from, found, profile.bounds);
  }

  /** False headers may have used up the budget just before real batches. Search back from `found` to recover those. */
  private *backward(floor: number, found: number, bounds: OffsetBounds): Reading<number> {
    const from = Math.max(floor, found - Math.min(MAX_EXPLAINED_BYTES, this.window.reachBytes / 2));
    const budget = { bytes: 0, untested: 0 };
    let start = found;
    // Real batches refill the budget, so only the first one or two can have been skipped.
    for (let steps = 0; steps < 4 && this.window.canReadAgain(from); steps++) {
      budget.bytes = start - from;
      const earlier = yield* this.forward(from, { ...bounds, endingAt: start, budget, profile: null });
      if (earlier === null) break;
      start = earlier;
    }
    return start;
  }

  /**
   * Where a valid batch starts that has too low an offset for the search, but that the one at `found` continues. The
   * two came here together, so the second is no more certain to belong than the first.
   */
  *lowerNeighbour(floor: number, found: number, { minOffset }: OffsetBounds): Reading<number | null> {
    const from = Math.max(floor, found - MAX_WINDOWED_BYTES);
    if (minOffset === 0n || !this.window.canReadAgain(from)) return null;
    const budget = { bytes: found - from, untested: 0 };
    const start = yield* this.forward(from, {
      minOffset: 0n,
      maxOffset: minOffset - 1n,
      endingAt: found,
      budget,
      profile: null,
    });
    if (start === null) return null;
    const [earlier, later] = [yield* headerAt(this.window, start), yield* headerAt(this.window, found)];
    return earlier.lastOffset() + 1n === later.firstOffset() ? start : null;
  }

  private *forward(from: number, goal: SearchGoal): Reading<number | null> {
    const { window } = this;
    const { budget, endingAt, minOffset, maxOffset } = goal;
    for (let at = from; at < (endingAt ?? window.sizeBytes); ) {
      const loadedBytes = yield* window.load(at, HEADER_BYTES);
      if (loadedBytes <= MAGIC_AT) break;
      const roomBytes = Math.min((endingAt ?? window.sizeBytes) - at, window.lookBackBytes);
      const index = window.indexOf(at);
      const limits = { roomBytes, mustFill: endingAt !== null, minOffset, maxOffset, budgetBytes: budget.bytes };
      const result = window.walker.search(
        index,
        index + Math.min(loadedBytes - MAGIC_AT, roomBytes),
        index + loadedBytes,
        limits,
      );
      budget.bytes = result.budgetBytes;
      budget.untested += result.untested;
      at += result.distanceBytes;
      yield* goal.profile?.advanceTo(at) ?? [];
      if (result.outcome === "nothing") continue;
      if (result.outcome === "found" || (yield* this.holds(at, budget))) return at;
      at++;
    }
    return null;
  }

  /** Tests a candidate that reaches past the window. */
  private *holds(position: number, budget: Budget): Reading<boolean> {
    const header = yield* headerAt(this.window, position);
    const sizeBytes = header.end - position;
    if (sizeBytes > this.window.reachBytes) return false;
    if ((yield* this.walk.test(header, sizeBytes)) !== null) return true;
    // A stream may turn out to end before the batch would.
    if (header.end <= this.window.sizeBytes) budget.bytes -= sizeBytes;
    return false;
  }
}
