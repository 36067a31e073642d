import { expect, it } from "vitest";
import { jsonParts, toJson } from "../../src/text/json.js";

it("writes the same JSON in parts, none of which holds a long list", () => {
  const findings = Array.from({ length: 500 }, (_, at) =>
    at === 7 ? undefined : { offset: BigInt(at), file: "\u202e" },
  );
  const report = { absent: undefined, 'a"b': null, partitions: [{ empty: [], findings }, {}] };
  const parts = [...jsonParts(report)];
  expect(parts.join("")).toBe(toJson(report));
  expect(Math.max(...parts.map(({ length }) => length))).toBeLessThan(50);
});
