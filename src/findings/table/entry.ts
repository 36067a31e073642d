import type { FactOf, FindingCode, Observation } from "../observation.js";

export interface Entry<Code extends FindingCode> {
  /** What the code means, for the manual. */
  meaning: string;
  /** What was found in this case. */
  describe(fact: FactOf<Code>, observation: Observation): string;
  /** What the broker does if nothing is done. For damaged bytes, outlook.ts says. */
  broker?: string | ((fact: FactOf<Code>, observation: Observation) => string);
  /** What usually leaves this behind. */
  cause?: string | ((fact: FactOf<Code>) => string | null);
}

export type Entries<Codes extends FindingCode> = { [Code in Codes]: Entry<Code> };
