import { expect, it } from "vitest";
import { validateAppend } from "../../../src/api/index.js";
import { APPEND_CASES } from "../../support/append-cases.js";
import { smallSegment } from "../../support/batches.js";

it.each(APPEND_CASES)("judges %s", (_, bytes, acceptedBytes, reason, exception) => {
  const result = validateAppend(bytes, { logEndOffset: 10n, leaderEpoch: 5 });
  expect([result.acceptedBytes, result.rest?.reason, result.rest?.exception]).toEqual([
    acceptedBytes,
    reason,
    exception,
  ]);
});

it("gives the new log end offset", () => {
  expect(validateAppend(smallSegment(3, 10), { logEndOffset: 10, leaderEpoch: 0 })).toEqual({
    acceptedBytes: 300,
    batches: 3,
    logEndOffset: 16n,
    rest: null,
  });
});

it("names a missing epoch", () => {
  expect(() => validateAppend(smallSegment(1), { logEndOffset: 0 })).toThrow(
    new TypeError("leaderEpoch must be a number, not undefined"),
  );
});
