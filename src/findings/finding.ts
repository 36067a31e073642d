import { counted } from "../text/units.js";
import type { FindingCode } from "./facts.js";
import type { Observation, Placement, Severity } from "./observation.js";
import { brokerSentence, type Outlook } from "./outlook.js";
import { BYTE_WORDING } from "./wording/bytes.js";
import type { Entries, Entry } from "./wording/entry.js";
import { INPUT_WORDING } from "./wording/inputs.js";
import { NODE_WORDING } from "./wording/nodes.js";
import { ORDER_WORDING } from "./wording/order.js";
import { otherCopySentence, REMOTE_WORDING, remoteEffectOf } from "./wording/remote.js";
import { REPORT_WORDING } from "./wording/reports.js";
import { SIDE_FILE_WORDING } from "./wording/side-files.js";
import { STREAM_WORDING } from "./wording/streams.js";

/** One thing that a check found. */
export interface Finding extends Placement {
  /** Stable across releases, unlike the wording. */
  code: FindingCode;
  severity: Severity;
  /** What was found, in a sentence or two. */
  message: string;
  /** The usual cause. */
  cause: string | null;
  /** What happens if nothing is done. */
  outlook: Outlook;
  /** How to get past it. Null for damaged bytes, whose advice depends on the other replicas. */
  wayOut: string | null;
  /** The facts behind the message, which depend on the code. */
  details: Readonly<Record<string, unknown>>;
}

export const WORDING: Entries<FindingCode> = {
  ...BYTE_WORDING,
  ...ORDER_WORDING,
  ...SIDE_FILE_WORDING,
  ...NODE_WORDING,
  ...REMOTE_WORDING,
  ...STREAM_WORDING,
  ...INPUT_WORDING,
  ...REPORT_WORDING,
};

function doubtsOf({ doubts }: Observation): string {
  const undecided = doubts?.undecided
    ? " There are valid batches in this span, but the bytes do not show whether they belong to the log at those offsets, so they do not count as intact."
    : "";
  const untested = doubts?.untestedHeaders
    ? ` ${counted(doubts.untestedHeaders, "possible header")} in it went untested, to keep the search fast.`
    : "";
  return undecided + untested;
}

/** Adds the wording to an observation. The result is for output only. */
export function findingOf(observation: Observation): Finding {
  const { fact, severity, doubts, atStart, remote, intactInBucket, ...placement } = observation;
  const { code, ...details } = fact;
  const entry = WORDING[code] as Entry<FindingCode>;
  const wording: Entry<FindingCode> =
    remote === undefined || code in REMOTE_WORDING
      ? entry
      : { meaning: entry.meaning, describe: entry.describe, broker: () => remoteEffectOf(observation) };
  const { describe, cause = null, broker = null, readers, byHand = null, wayOut = byHand } = wording;
  const isMet = severity === "error" && doubts !== undefined && atStart?.kind !== "set-aside";
  const met = isMet && (typeof readers === "function" ? readers(fact, observation) : readers);
  const ofBroker = typeof broker === "function" ? broker(fact, observation) : broker;
  return {
    code,
    severity,
    ...placement,
    message: describe(fact, observation) + doubtsOf(observation) + otherCopySentence(observation),
    cause: typeof cause === "function" ? cause(fact) : cause,
    outlook: {
      consumer: null,
      follower: null,
      cleaner: null,
      ...met,
      broker: remote ? ofBroker : brokerSentence(observation, ofBroker),
    },
    wayOut: severity === "info" ? null : typeof wayOut === "function" ? wayOut(fact, observation) : wayOut,
    details: { ...details, ...doubts, ...remote, ...(intactInBucket && { intactInBucket }) },
  };
}
