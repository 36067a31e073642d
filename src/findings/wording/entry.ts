import type { FactOf, FindingCode } from "../facts.js";
import type { Observation } from "../observation.js";
import type { Readers } from "./readers.js";

export interface Entry<Code extends FindingCode> {
  /** What the code means, for the manual. */
  meaning: string;
  /** What was found in this case. */
  describe(fact: FactOf<Code>, observation: Observation): string;
  /** What the broker does if nothing is done. Where this is absent or null, outlook.ts says what its start deletes. */
  broker?: string | ((fact: FactOf<Code>, observation: Observation) => string | null);
  /** What happens to consumers, followers and the cleaner at these damaged bytes. */
  readers?: Readers | ((fact: FactOf<Code>, observation: Observation) => Readers);
  /** What to do by hand, if `repair` does not fix it. */
  byHand?: string;
  /** How to get past it, where that is more than `byHand` says or a repair does. */
  wayOut?: string | ((fact: FactOf<Code>, observation: Observation) => string | null);
  /** The usual cause. */
  cause?: string | ((fact: FactOf<Code>) => string | null);
}

export type Entries<Codes extends FindingCode> = { [Code in Codes]: Entry<Code> };
