import type { FindingCode, Observation, Placement, Severity } from "../check/observation.js";
import { BYTE_FINDINGS } from "./catalogue/bytes.js";
import type { Entries, Entry } from "./catalogue/entry.js";
import { FLEET_FINDINGS } from "./catalogue/fleet.js";
import { INPUT_FINDINGS } from "./catalogue/inputs.js";
import { ORDER_FINDINGS } from "./catalogue/order.js";
import { SIDE_FILE_FINDINGS } from "./catalogue/side-files.js";
import { STREAM_FINDINGS } from "./catalogue/streams.js";
import { type Outlook, outlookOf } from "./outlook.js";
import { counted } from "./units.js";

/** One thing that a check found. */
export interface Finding extends Placement {
  /** Stable across releases, unlike the wording. */
  code: FindingCode;
  severity: Severity;
  /** What was found, in a sentence or two. */
  message: string;
  /** What usually leaves this behind. */
  cause: string | null;
  /** What happens if nothing is done. */
  outlook: Outlook;
  /** The facts behind the message, which depend on the code. */
  details: Readonly<Record<string, unknown>>;
}

export const CATALOGUE: Entries<FindingCode> = {
  ...BYTE_FINDINGS,
  ...ORDER_FINDINGS,
  ...SIDE_FILE_FINDINGS,
  ...STREAM_FINDINGS,
  ...INPUT_FINDINGS,
  ...FLEET_FINDINGS,
};

function doubtsOf({ doubts }: Observation): string {
  const undecided = doubts?.undecided
    ? " There are valid batches in this span, but the bytes cannot decide whether they belong to the log at those offsets, so they do not count as intact."
    : "";
  const untested = doubts?.untestedHeaders
    ? ` ${counted(doubts.untestedHeaders, "possible header")} in it went untested, to keep the search fast.`
    : "";
  return undecided + untested;
}

export function findingOf(observation: Observation): Finding {
  const { fact, severity, doubts, ...placement } = observation;
  const { code, ...details } = fact;
  const { describe, cause = null, broker = null } = CATALOGUE[code] as Entry<FindingCode>;
  return {
    code,
    severity,
    ...placement,
    message: describe(fact, observation) + doubtsOf(observation),
    cause: typeof cause === "function" ? cause(fact) : cause,
    outlook: outlookOf(observation, typeof broker === "function" ? broker(fact, observation) : broker),
    details: { ...details, ...doubts },
  };
}
