import { spawn } from "node:child_process";
import { once } from "node:events";
import { linkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { encodeProducerSnapshot } from "../src/format/files/side-indexes.js";
import { rcloneEnvironment, startMinio } from "../test/buckets/support/minio.js";
import { toolEnvironment } from "../test/support/tools.js";
import { cached, GIB, LARGE, MIB, partition, segmentsOf } from "./data.js";
import { CLI, flatMemoryRow, type Program, peakMib, REPORT_PEAK, type Row, run, speedRow } from "./measure.js";

const DELAY_MS = 30;
const ID = "AAAAAAAAQACAAAAAAAAAAA";

/** A partition's segments, as the objects that LocalTieredStorage makes of them. */
function objectsOf(directory: string): string {
  return cached(`objects-${basename(directory)}`, (into) => {
    for (const path of segmentsOf(directory)) {
      const stem = join(into, `${basename(path, ".log")}-${ID}`);
      for (const suffix of [".log", ".index", ".timeindex"]) linkSync(path.replace(/\.log$/, suffix), stem + suffix);
      writeFileSync(`${stem}.snapshot`, encodeProducerSnapshot([]));
      writeFileSync(`${stem}.leader_epoch_checkpoint`, "0\n1\n0 0\n");
    }
  });
}

export async function* bucketRows(): AsyncIterable<Row> {
  const minio = await startMinio();
  const proxy = spawn(process.execPath, ["--import", "tsx", "bench/proxy-main.ts", `${minio.port}`, `${DELAY_MS}`]);
  const answer = async (): Promise<number> => Number(await once(proxy.stdout, "data"));
  try {
    const env = toolEnvironment(rcloneEnvironment(await answer()));
    const inputs = {
      one: ["one segment of 1 GiB", partition("single", LARGE, 1)],
      large: ["4 segments of 1 GiB", partition("large", LARGE, 4)],
      small: ["256 segments of 4 MiB", partition("small-segments", LARGE, 256, 4 * MIB)],
    } as const;
    const check = (prefix: string, ...flags: string[]): Program => ({
      argv: [process.execPath, ...flags, CLI, "check", `s3://bench/${prefix}`],
      env,
    });
    for (const [prefix, [what, directory]] of Object.entries(inputs)) {
      minio.rclone("copy", objectsOf(directory), `store:bench/${prefix}/t-0-${ID}`);
      const peers = {
        "`rclone cat`": ["cat", "--discard"],
        "`rclone hashsum` on 32 objects at once": [
          "hashsum",
          "crc32",
          "--download",
          "--transfers",
          "32",
          "--checkers",
          "32",
        ],
      };
      for (const [name, words] of Object.entries(peers).slice(0, prefix === "one" ? 1 : 2)) {
        const peer = { argv: ["rclone", ...words, "--use-server-modtime", `store:bench/${prefix}`], env };
        yield speedRow(`\`check\` on S3 with 30 ms a request, ${what}`, check(prefix), name, peer, 0.9);
      }
    }
    yield flatMemoryRow(
      "`check` on S3, peak memory for 4 GiB",
      peakMib(check("large", ...REPORT_PEAK)),
      peakMib(check("one", ...REPORT_PEAK)),
    );
    for (const prefix of ["large", "small"] as const) {
      proxy.stdin.write("\n");
      await answer();
      run(check(prefix));
      proxy.stdin.write("\n");
      const perTb = ((await answer()) / ((prefix === "large" ? 4 : 1) * GIB)) * 1e12;
      const least = 1e12 / (4 * MIB);
      yield {
        work: `Requests for a TB in ${inputs[prefix][0]}: over one for each 4 MiB`,
        ours: perTb.toFixed(0),
        peer: least.toFixed(0),
        ratio: perTb / least,
        atMost: prefix === "large" ? 1.1 : 10,
      };
    }
  } finally {
    proxy.stdin.end();
    await minio.stop();
  }
}
