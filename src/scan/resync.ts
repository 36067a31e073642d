import { diagnoseEnd, diagnoseHole } from "./diagnose.js";
import { headerAt } from "./landing.js";
import { judgeCandidate, type Surroundings } from "./nesting.js";
import type { BatchSearch } from "./search.js";
import { type OffsetBounds, SpanProfile } from "./span-profile.js";
import { type Fault, isTail } from "./summary.js";
import type { Reading } from "./window.js";

export interface ResyncContext extends Omit<Surroundings, "profile"> {
  search: BatchSearch;
  bounds: OffsetBounds;
}

/** Finds where intact batches go on after the bad one at `position`. Returns the faults up to there, in order. */
export function* resynchronise(context: ResyncContext, position: number): Reading<Fault[]> {
  const { window, search } = context;
  const profile = new SpanProfile(window, yield* headerAt(window, position), context.bounds);
  const untestedBefore = search.untestedHeaders;
  let undecided = false;
  let faults: Fault[] | null = null;
  for (let from = position + 1; faults === null; ) {
    const candidate = yield* search.next(from, profile);
    yield* profile.advanceTo(candidate);
    if (candidate >= window.sizeBytes) {
      faults = yield* diagnoseEnd(window, profile);
      break;
    }
    const rejection = yield* judgeCandidate({ ...context, profile }, candidate);
    if (rejection === null) faults = [yield* diagnoseHole(window, profile, candidate)];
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
