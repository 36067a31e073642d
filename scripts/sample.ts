import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const LOGS = "test/fixtures/kafka-4.4/logs";
const PARTITIONS = ["orders-0", "v2-zstd-0"];
const HOLE = { position: 4 * 4096, sizeBytes: 4096 };
const FLIPPED_BYTE_AT = 9000;

/** The sample's files as base64, by path: a real broker's partitions, with a lost page and a flipped bit. */
export function damagedSample(): Record<string, string> {
  const paths = PARTITIONS.flatMap((partition) =>
    readdirSync(join(LOGS, partition))
      .sort()
      .map((file) => `${partition}/${file}`),
  );
  const files = new Map(paths.map((path) => [path, readFileSync(join(LOGS, path))]));
  const [first, second] = paths.filter((path) => path.endsWith(".log")).map((path) => files.get(path));
  if (first === undefined || second === undefined) throw new Error(`${LOGS} lacks the sample's segments`);
  first.fill(0, HOLE.position, HOLE.position + HOLE.sizeBytes);
  second.writeUInt8(second.readUInt8(FLIPPED_BYTE_AT) ^ 0x04, FLIPPED_BYTE_AT);
  return Object.fromEntries(Array.from(files, ([path, bytes]) => [path, bytes.toString("base64")]));
}
