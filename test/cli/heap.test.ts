import v8 from "node:v8";
import { afterEach, expect, it, vi } from "vitest";
import { withProgressBar } from "../../src/cli/progress-bar.js";

afterEach(() => vi.restoreAllMocks());

it("limits the heap's growth once, and only when a job has grown large", async () => {
  const setFlags = vi.spyOn(v8, "setFlagsFromString").mockImplementation(() => undefined);
  const usage = vi.spyOn(process, "resourceUsage");
  const calls = await withProgressBar(async (onProgress) =>
    [80, 120, 200].map((mebibytes) => {
      usage.mockReturnValue({ maxRSS: mebibytes * 1024 });
      for (let read = 0; read < 32; read++) onProgress({ doneBytes: 1, totalBytes: 2 });
      return setFlags.mock.calls.length;
    }),
  );
  expect(calls).toEqual([0, 1, 1]);
});
