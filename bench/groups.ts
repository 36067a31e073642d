import { closeSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { ByteWriter } from "../src/base/byte-writer.js";
import { BatchBuilder } from "../src/format/batch/batch-builder.js";
import { dumpLog } from "./check.js";
import { cached, seededRandom, segmentName } from "./data.js";
import { CLI, memoryRow, peakMib, REPORT_PEAK, type Row, race, seconds, segscan } from "./measure.js";

const GROUPS = 1000;
const PARTITIONS = 10;
const MILLION = 1_000_000;

function withText(out: ByteWriter, text: string): ByteWriter {
  return out.int16(text.length).raw(Buffer.from(text));
}

/** Groups commit in turn, each its ten partitions in one batch, in value version 4. */
function shardOf(millions: number): string {
  const logs = cached(`commits-${millions}/__consumer_offsets-0`, (directory) => {
    const random = seededRandom(3);
    const descriptor = openSync(join(directory, segmentName(0)), "w");
    for (let offset = 0; offset < millions * MILLION; offset += PARTITIONS) {
      const builder = new BatchBuilder({ baseOffset: offset, leaderEpoch: 0 });
      const [group, timestamp] = [random(GROUPS), 1_750_000_000_000 + offset];
      for (let partition = 0; partition < PARTITIONS; partition++) {
        const key = withText(withText(new ByteWriter().int16(1), `service-${group}`), `orders-${group % 40}`).int32(
          partition,
        );
        const value = new ByteWriter().int16(4).int64(BigInt(offset)).int32(0).int8(1).int64(BigInt(timestamp));
        value
          .int8(1)
          .int8(0)
          .int8(16)
          .int64(BigInt(group % 40))
          .int64(1n);
        builder.append({ key: key.written(), value: value.written(), timestamp });
      }
      writeSync(descriptor, builder.build());
    }
    closeSync(descriptor);
  });
  return logs;
}

export function* groupRows(): Iterable<Row> {
  const [small, large] = [shardOf(1), shardOf(4)];
  const { ours, peer, timeRatio } = race(segscan("groups", large), dumpLog(large, "--offsets-decoder"), 3);
  const work = "`groups`, 4 million commits of 10,000 keys";
  yield {
    work: `${work}: speed over kafka-dump-log --offsets-decoder`,
    ours: seconds(ours),
    peer: seconds(peer),
    ratio: 1 / timeRatio,
    atLeast: 10,
  };
  yield {
    work: `${work}: speed over a million a second`,
    ours: seconds(ours),
    peer: seconds(4),
    ratio: 4 / ours,
    atLeast: 1,
  };
  const [one = 0, four = 0] = [small, large].map((path) =>
    peakMib({ argv: [process.execPath, ...REPORT_PEAK, CLI, "groups", path] }),
  );
  yield memoryRow(`${work}: peak memory over that for 1 million`, four, one, 1.1);
}
