import { expect, it } from "vitest";
import { drawCase, runCase } from "./case.js";

it("holds check, dump and repair to the model's rules", async () => {
  const asked = [];
  for (let number = 0; number < 250; number++) {
    const running = runCase(drawCase(number, 40));
    asked.push(await running.catch((error) => expect.unreachable(`case ${number}: ${error.message}`)));
  }
  expect(asked.filter(({ isDecidable }) => isDecidable).length).toBeGreaterThan(100);
  expect(asked.filter(({ mustMend }) => mustMend).length).toBeGreaterThan(50);
});
