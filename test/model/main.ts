// `npm run model -- FIRST COUNT`: runs many cases of the model, and lists those that break a rule.

import { drawCase, LOGS, runCase } from "./case.js";

// Most errors that a case makes are for absent side files, and their stacks cost much of its time.
Error.stackTraceLimit = 0;
const [first = 0, count = 10_000] = process.argv.slice(2).map(Number);
const totals = { cases: count, decidable: 0, mendedByReplica: 0, failed: 0 };
for (let number = first; number < first + count; number++) {
  const drawn = drawCase(number, LOGS);
  try {
    const { isDecidable, mustMend } = await runCase(drawn);
    totals.decidable += Number(isDecidable);
    totals.mendedByReplica += Number(mustMend);
  } catch (error) {
    totals.failed++;
    console.log(`${number} (${drawn.own.names.join(", ")}): ${error.message.split("\n")[0]}`);
  }
}
console.log(totals);
process.exitCode = Number(totals.failed > 0);
