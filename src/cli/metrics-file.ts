import { chmodSync, lstatSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, UsageError } from "../base/errors.js";
import { formatPrometheus } from "../features/check/prometheus.js";
import type { Report } from "../features/check/report.js";

/** The exporter runs as another user, whatever our umask is. */
const READABLE_BY_ALL = 0o644;

/** The file of `check --prometheus`, which node_exporter may read at any moment. */
export class MetricsFile {
  private readonly startedAtMs = performance.now();

  /** Tries a write at once, so that a wrong path does not show only after hours of scanning. */
  constructor(
    private readonly path: string,
    private readonly shard: Report["shard"],
  ) {
    this.stage("\n", () => undefined);
  }

  /** With no report it writes `incomplete`, so that an earlier `healthy` is not left in place. */
  write(report: Report | null): void {
    const durationMs = performance.now() - this.startedAtMs;
    const text = formatPrometheus({ report, shard: this.shard, endedAtMs: Date.now(), durationMs });
    this.stage(text, (staged) => renameSync(staged, this.path));
  }

  /** Puts the text on the disk beside the file, under a name that the exporter ignores. */
  private stage(text: string, use: (staged: string) => void): void {
    const staged = join(dirname(this.path), `.segscan-${Math.random().toString(36).slice(2)}.tmp`);
    try {
      // A rename would replace a link or a device, such as /dev/stdout, rather than write to it.
      if (/(^|\/)$/.test(this.path) || lstatSync(this.path, { throwIfNoEntry: false })?.isFile() === false)
        throw new Error("it is not a regular file");
      try {
        writeFileSync(staged, text, { flag: "wx", flush: true });
        chmodSync(staged, READABLE_BY_ALL);
        use(staged);
      } finally {
        rmSync(staged, { force: true });
      }
    } catch (error) {
      // Node ends its message with the call and its path, which is the staged file's.
      const reason = messageOf(error).replace(/^[A-Z]+: ([^,]*),.*/s, "$1");
      throw new UsageError(
        `${this.path}: cannot write the metrics: ${reason}. Give --prometheus a file in a directory that you can write to.`,
      );
    }
  }
}
