import { counted } from "../text/units.js";
import type { FindingCode, Observation, Placement, Severity } from "./observation.js";
import { type Outlook, outlookOf } from "./outlook.js";
import { BYTE_FINDINGS } from "./table/bytes.js";
import type { Entries, Entry } from "./table/entry.js";
import { INPUT_FINDINGS } from "./table/inputs.js";
import { ORDER_FINDINGS } from "./table/order.js";
import { FLEET_FINDINGS } from "./table/reports.js";
import { SIDE_FILE_FINDINGS } from "./table/side-files.js";
import { STREAM_FINDINGS } from "./table/streams.js";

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

export const FINDINGS: Entries<FindingCode> = {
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
  const { describe, cause = null, broker = null } = FINDINGS[code] as Entry<FindingCode>;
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
