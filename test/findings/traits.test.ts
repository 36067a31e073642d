import { expect, it } from "vitest";
import { WORDING } from "../../src/findings/finding.js";
import { TRAITS } from "../../src/findings/traits.js";
import { verdictFor } from "../../src/findings/verdict.js";

/** For the codes whose wording depends on their facts. */
const WORST_FACTS = {
  "bad-epoch-checkpoint": {},
  "bad-kraft-snapshot": { use: "needed" },
  "stray-log-file": { effect: "fails" },
};

it("says that a start fails, or sets a partition aside, for just the codes whose wording says so", () => {
  const codesWith = (start) => Object.keys(TRAITS).filter((code) => TRAITS[code].start === start);
  const codesSaying = (pattern) =>
    Object.keys(TRAITS).filter((code) => {
      const { broker } = WORDING[code];
      if (code in WORST_FACTS) return pattern.test(broker(WORST_FACTS[code], { severity: "error" }));
      return typeof broker === "string" && pattern.test(broker);
    });
  expect(codesWith("fails")).toEqual(codesSaying(/does not start|directory as failed/));
  expect(codesWith("strays")).toEqual(codesSaying(/sets it aside/));
});

it("says what readers meet for every code of damaged bytes, and for no other", () => {
  const codes = Object.keys(TRAITS);
  expect(codes.filter((code) => WORDING[code].readers !== undefined)).toEqual(
    codes.filter((code) => TRAITS[code].records === "lost"),
  );
});

it("makes the verdict incomplete for just the codes that the manual says leave something unchecked", () => {
  const codes = Object.keys(TRAITS);
  expect(codes.filter((code) => verdictFor(code, "warning") === "incomplete")).toEqual(
    codes.filter((code) => code === "bad-frame" || WORDING[code].meaning.includes("`incomplete`")),
  );
});
