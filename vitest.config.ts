import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** With these, `npm test` would pass two minutes on two cores. */
const SLOW = [
  "test/node/repair-interrupted.test.ts",
  "test/features/repair/{properties,real-faults}.test.ts",
  "test/model/*.test.ts",
];
const UNIT = { testTimeout: 60_000, hookTimeout: 60_000, maxWorkers: Math.max(availableParallelism() - 1, 2) };

export default defineConfig({
  test: {
    projects: [
      { test: { name: "package", include: ["test/package/*.test.ts"], testTimeout: 300_000 } },
      { test: { name: "buckets", include: ["test/buckets/*.test.ts"], testTimeout: 300_000, hookTimeout: 120_000 } },
      {
        test: {
          name: "page",
          include: ["test/web/*.test.ts"],
          testTimeout: 120_000,
          hookTimeout: 60_000,
          maxWorkers: UNIT.maxWorkers,
          expect: { poll: { timeout: 45_000 } },
        },
      },
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["test/buckets/**", "test/kafka/**", "test/package/**", "test/web/**", ...SLOW],
          ...UNIT,
        },
      },
      { test: { name: "slow", include: SLOW, ...UNIT } },
      {
        test: {
          name: "kafka",
          include: ["test/kafka/*.test.ts"],
          testTimeout: 300_000,
          hookTimeout: 600_000,
          fileParallelism: false,
        },
      },
    ],
  },
});
