import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** These need the npm registry, or what .ci/tools installs. */
const PACKAGE_TESTS = ["install", "playbook", "runtimes", "scrub"].map((name) => `test/package/${name}.test.ts`);

export default defineConfig({
  test: {
    projects: [
      { test: { name: "package", include: PACKAGE_TESTS, testTimeout: 300_000 } },
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["test/kafka/**", ...PACKAGE_TESTS],
          testTimeout: 60_000,
          maxWorkers: Math.max(availableParallelism() - 1, 2),
          hookTimeout: 60_000,
        },
      },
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
