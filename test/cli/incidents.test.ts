// Runs the commands in docs/incidents.md. `npm test -- --update` rewrites their output there.
import { appendFileSync, cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { batch, int } from "../support/batches.js";
import { all, append, overwrite, zero } from "../support/damage.js";
import { editFile, fixture, logName, scratch, segscan } from "../support/files.js";
import { downgradedThenWritten, groupRecord } from "../support/internal.js";

const LOGS = "test/fixtures/kafka-4.4/logs";
const WIRE = "test/fixtures/wire";
const EPOCH_AT = 12;

/** A stopped broker's log directory, with its metadata, its groups and these partitions. */
function broker(path, ...partitions) {
  const always = [".kafka_cleanshutdown", "__cluster_metadata-0", "__consumer_offsets-0", "__consumer_offsets-1"];
  for (const name of [...always, ...partitions]) cpSync(join(LOGS, name), join(path, name), { recursive: true });
  return path;
}

/** By heading: what to put in the directory where its commands run, and their exit statuses. */
const INCIDENTS = {
  "Consumers stop at one offset": {
    statuses: [1, 1, 0],
    prepare: (root) =>
      editFile(join(broker(join(root, "logs"), "orders-0"), "orders-0", logName(0)), zero(4 * 4096, 4096)),
  },
  "Groups vanish after a failover": {
    statuses: [0, 0],
    prepare(root) {
      const logs = broker(join(root, "logs"));
      rmSync(join(logs, ".kafka_cleanshutdown"));
      rmSync(join(logs, "__consumer_offsets-0", logName(7, ".snapshot")));
      editFile(join(logs, "__consumer_offsets-0", logName(0)), append(Buffer.alloc(1 << 20)));
    },
  },
  "A follower skips a batch": {
    statuses: [0, 1],
    prepare(root) {
      const frame = readFileSync(`${WIRE}/fetch-4.4-v12.bin`);
      const [, second] = JSON.parse(readFileSync(`${WIRE}/fetch-4.4-v12.json`)).topics[0].partitions[0].batches;
      // The CRC follows the leader epoch and the magic.
      const epochAt = frame.indexOf(int(4, second.crc)) - 5;
      appendFileSync(join(root, "fetch.bin"), overwrite(epochAt, int(4, 1))(frame));

      const { directory, batches, files } = fixture("orders-0");
      for (const name of ["broker1", "broker2"]) cpSync(directory, join(root, name, "orders-0"), { recursive: true });
      const raised = batches.slice(-2);
      const raise = all(...raised.map(({ position }) => overwrite(position + EPOCH_AT, int(4, 1))));
      editFile(join(root, "broker2/orders-0", files.at(-1)), raise);
      editFile(join(root, "broker2/orders-0/leader-epoch-checkpoint"), () => `0\n2\n0 0\n1 ${raised[0].baseOffset}\n`);
    },
  },
  "A client misses old records": {
    statuses: [0, 0, 0],
    prepare(root) {
      cpSync(`${WIRE}/fetch-2.8-v12-magic1.bin`, join(root, "fetch.bin"));
      cpSync(fixture("mixed-0", "2.8").directory, join(root, "logs/mixed-0"), { recursive: true });
    },
  },
  "Groups vanish, and no restart helps": {
    statuses: [1, 1, 1, 0],
    prepare(root) {
      const segment = join(broker(join(root, "logs")), "__consumer_offsets-0", logName(0));
      const last = fixture("__consumer_offsets-0").batches.at(-1);
      let offset = Number(last.lastOffset) + 1;
      const time = Number(last.maxTimestamp);
      // "search" hashes to this shard. Its commits are replaced with one for a topic that the broker has.
      const key = { group: "search", topic: "orders" };
      const commit = groupRecord("OffsetCommit", key, { offset: 120, commitTimestamp: time }, 3);
      for (const written of downgradedThenWritten("search")) {
        const records = written.map((record) => (record.key[1] === commit.key[1] ? commit : record));
        appendFileSync(segment, batch({ offset, records, time }));
        offset += records.length;
      }
    },
  },
};

it("shows what each command prints", async () => {
  const statuses = {};
  const sections = readFileSync("docs/incidents.md", "utf8")
    .split(/^(?=## )/m)
    .map((section) => {
      const [, title] = /^## (.*)/.exec(section) ?? [];
      if (title === undefined) return section;
      const cwd = scratch();
      INCIDENTS[title].prepare(cwd);
      statuses[title] = [];
      return section.replace(/^\$ segscan (.*)\n[\s\S]*?^(?=```|\$ )/gm, (_, command) => {
        const args = command.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', ""));
        const { status, stdout, stderr } = segscan(args, { cwd });
        statuses[title].push(status);
        return `$ segscan ${command}\n${stdout}${stderr}`;
      });
    });
  await expect(sections.join("")).toMatchFileSnapshot("../../docs/incidents.md");
  expect(statuses).toEqual(Object.fromEntries(Object.entries(INCIDENTS).map(([title, row]) => [title, row.statuses])));
});
