import { execFileSync } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { checkPeakMib } from "./check.js";
import { cached, GIB, LARGE, partition } from "./data.js";
import { CLI, flatMemoryRow, type Row, run, segscan, timeRow } from "./measure.js";

const [HOSTS, PARTITIONS_EACH, REPLICAS] = [100, 5000, 3];

function tarOf(directory: string): string {
  const write = (into: string): void =>
    void run({ argv: ["tar", "cf", join(into, "logs.tar"), "-C", dirname(directory), basename(directory)] });
  return join(cached(`tar-${basename(directory)}`, write), "logs.tar");
}

export function* archiveRows(): Iterable<Row> {
  const [small, large] = [partition("halves", LARGE, 2, GIB / 2), partition("large", LARGE, 4)];
  const ofDirectory = segscan("check", small, "--jobs", "1");
  yield timeRow("`check`, a 1 GiB tar", segscan("check", tarOf(small)), "its directory with 1 job", ofDirectory, 2);
  yield flatMemoryRow("`check`, peak memory for a 4 GiB tar", checkPeakMib(tarOf(large)), checkPeakMib(tarOf(small)));
}

/** Reports of a real partition under many names. One replica in ten has another high watermark, as on a live broker. */
function writeReports(directory: string): void {
  const json = execFileSync(process.execPath, [CLI, "check", "test/fixtures/kafka-4.4/logs/orders-0", "--json"]);
  const report = JSON.parse(json.toString()) as { partitions: [{ digest: string }] };
  const [model] = report.partitions;
  for (let host = 0; host < HOSTS; host++) {
    const partitions = Array.from({ length: PARTITIONS_EACH }, (_, at) => {
      const [topic, index] = [`topic-${Math.floor(host / REPLICAS)}-${Math.floor(at / 50)}`, at % 50];
      const digest = (host + at) % 10 === 0 ? model.digest.replace(/;\d+;/, ";200;") : model.digest;
      return { ...model, path: `/var/lib/kafka/${topic}-${index}`, topic, partition: index, brokerId: host, digest };
    });
    writeFileSync(join(directory, `${host}.json`), JSON.stringify({ ...report, host: `kafka-${host}`, partitions }));
  }
}

export function* mergeRows(): Iterable<Row> {
  const directory = cached("reports", writeReports);
  const files = readdirSync(directory).map((name) => join(directory, name));
  const parse = 'for (const file of process.argv.slice(1)) JSON.parse(fs.readFileSync(file, "utf8"))';
  const peer = { argv: [process.execPath, "-e", parse, ...files] };
  for (const flags of [[], ["--json"]]) {
    const work = `\`${["merge", ...flags].join(" ")}\`, 100 reports of 5,000 partitions`;
    yield timeRow(work, segscan("merge", ...files, ...flags), "`JSON.parse`", peer, 3, 3);
  }
}
