import { expect, it } from "vitest";
import { WORDING } from "../../src/findings/finding.js";
import { TRAITS } from "../../src/findings/traits.js";
import { verdictFor } from "../../src/findings/verdict.js";

/** For the codes whose wording depends on their facts. */
const WORST_FACTS = {
  "unwritable-file": {},
  "bad-meta-properties": {},
  "stray-directory": {},
  "wrong-topic-id": {},
  "not-a-voter": {},
  "bad-epoch-checkpoint": {},
  "bad-kraft-snapshot": { use: "needed" },
  "stray-log-file": { effect: "fails" },
};

it("says that a start fails, or sets a partition aside, for just the codes whose wording says so", () => {
  const codesWith = (start) => Object.keys(TRAITS).filter((code) => TRAITS[code].start === start);
  const sentenceOf = (code) => {
    const { broker = "" } = WORDING[code];
    if (typeof broker === "string") return broker;
    return code in WORST_FACTS ? broker(WORST_FACTS[code], { severity: "error" }) : "";
  };
  const codesSaying = (pattern) => Object.keys(TRAITS).filter((code) => pattern.test(sentenceOf(code)));
  expect(codesWith("fails")).toEqual(codesSaying(/does not start|never serves\.|controller exits/));
  expect(codesWith("offline")).toEqual(codesSaying(/directory as failed|fails this log directory/));
  expect(codesWith("strays")).toEqual(codesSaying(/sets it aside|renames it to end in -stray/));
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
