import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../../support/files.js";

export const READABLE = ["local-unfinished", "aiven-plain", "aiven-zstd"];

/** A copy of one of the tiered fixtures, with the times that its files had. */
export function tieredSample(name, root = scratch()) {
  execFileSync("tar", ["-xzf", `test/buckets/fixtures/${name}.tar.gz`, "-C", root]);
  const [logs, bucket] = [join(root, "logs"), join(root, "bucket")];
  const paths = readdirSync(bucket, { recursive: true }).map((path) => join(bucket, path));
  const objectsOf = (base) => paths.filter((path) => path.includes(`/${String(base).padStart(20, "0")}-`));
  const received = `test/buckets/fixtures/${name.startsWith("aiven") ? "aiven" : name}.json`;
  return {
    root,
    logs,
    bucket,
    partition: join(logs, "payments-0"),
    objectsOf,
    object: (base, suffix = ".log") => objectsOf(base).find((path) => path.endsWith(suffix)),
    ...JSON.parse(readFileSync(received, "utf8")),
  };
}
