import { int32At } from "../../base/bytes.js";
import { legacyValueAt } from "../../format/batch/raw-header.js";
import { MAX_NESTED_BYTES } from "../limits.js";
import { type Fault, isTail } from "../summary.js";
import type { Reading, Window } from "../window.js";
import { diagnoseEnd, diagnoseHole } from "./diagnose.js";
import { headerAt, isFollowedPlausibly, MIN_ZERO_RUN_BYTES } from "./landing.js";
import { judgeCandidate, type Surroundings } from "./nesting.js";
import type { BatchSearch } from "./search.js";
import { type OffsetBounds, SpanProfile } from "./span-profile.js";

export interface ResyncContext extends Omit<Surroundings, "profile"> {
  search: BatchSearch;
  bounds: OffsetBounds;
}

/**
 * A legacy message's key and value lengths also give its end. If the CRC matches there, the search can skip its
 * contents.
 */
function* provenLegacyEnd(window: Window, profile: SpanProfile): Reading<number | null> {
  const header = profile.firstHeader;
  for (const magic of [1, 0]) {
    const valueAt = legacyValueAt(header, magic);
    if (valueAt - header.position > MAX_NESTED_BYTES) continue;
    const end = valueAt + Math.max(int32At(yield* window.peek(valueAt - 4, 4), 0), 0);
    const isWorthTesting =
      end - header.position <= MAX_NESTED_BYTES && (yield* isFollowedPlausibly(window, end, header.offset));
    if (isWorthTesting && (yield* profile.body.magicIfEndingAt(end)) !== null) return end;
  }
  return null;
}

function* faultUpTo({ window, search, bounds }: ResyncContext, profile: SpanProfile, end: number): Reading<Fault> {
  const fault = yield* diagnoseHole(window, profile, end);
  fault.endsInZeros = end - profile.zerosFrom >= MIN_ZERO_RUN_BYTES;
  if (fault.endsInZeros || fault.batches !== null || fault.undecided) return fault;
  const start = yield* search.lowerNeighbour(fault.position + 1, end, bounds);
  return start === null ? fault : { ...fault, sizeBytes: start - fault.position };
}

/** Finds where intact batches resume after the bad one at `position`. Returns the faults up to there, in order. */
export function* resynchronise(context: ResyncContext, position: number): Reading<Fault[]> {
  const { window, search } = context;
  const profile = new SpanProfile(window, yield* headerAt(window, position), context.bounds);
  const untestedBefore = search.untestedHeaders;
  let undecided = false;
  let faults: Fault[] | null = null;
  for (let from = (yield* provenLegacyEnd(window, profile)) ?? position + 1; faults === null; ) {
    const candidate = yield* search.next(from, profile);
    yield* profile.advanceTo(candidate);
    if (candidate >= window.sizeBytes) {
      faults = yield* diagnoseEnd(window, profile);
      break;
    }
    const rejection = yield* judgeCandidate({ ...context, profile }, candidate);
    if (rejection === null) faults = [yield* faultUpTo(context, profile, candidate)];
    else {
      undecided ||= rejection.undecided;
      from = rejection.skipTo;
    }
  }
  const [first] = faults;
  if (first !== undefined) {
    first.undecided ||= undecided;
    if (!isTail(first) && !first.proven) first.untestedHeaders = search.untestedHeaders - untestedBefore;
  }
  return faults;
}
