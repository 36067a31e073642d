import type { FindingCode } from "../../../findings/facts.js";

/** Which command looks further. */
export type Scope =
  "partition" | "deep" | "compare" | "directory" | "config" | "metadata" | "groups" | "journal" | "space" | "none";

/** In a whole log, the first `cause` is explained. Failing that, what the broker has `healed`, and then an `echo`. */
export type Weight = "cause" | "healed" | "echo";

/** Messages that mean the same. The pattern has fragments of them. */
export type Family = readonly [pattern: RegExp, codes: FindingCode[], causes: string[], scope?: Scope, weight?: Weight];
