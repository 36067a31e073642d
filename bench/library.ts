import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { batchesOf, cached, GIB, LARGE, MIB } from "./data.js";
import { builtLibrary, flatMemoryRow, peakMib, REPORT_PEAK, type Row, raceCalls } from "./measure.js";

interface KafkajsDecoder {
  canReadBytes(count: number): boolean;
}

// kafkajs exports no decoder, so its own modules are loaded.
const load = createRequire(import.meta.url);
const Decoder = load("kafkajs/src/protocol/decoder") as new (bytes: Buffer) => KafkajsDecoder;
const decodeBatch = load("kafkajs/src/protocol/recordBatch/v0/decoder") as (
  decoder: KafkajsDecoder,
) => Promise<{ records: unknown[] }>;

const milliseconds = (value: number): string => `${value.toFixed(1)} ms`;

/** Reads a stream of this many bytes, record by record, made of one pattern with rising offsets. */
const STREAM_PROGRAM = `
  import { readFileSync } from "node:fs";
  import { readRecords } from "./dist/esm/index.js";
  const pattern = readFileSync(process.argv[1]);
  async function* stream() {
    for (let sent = 0, offset = 0n; sent < Number(process.argv[2]); sent += pattern.length) {
      for (let at = 0; at < pattern.length; at += 12 + pattern.readInt32BE(at + 8)) {
        pattern.writeBigInt64BE(offset, at);
        offset += BigInt(pattern.readInt32BE(at + 57));
      }
      yield pattern;
    }
  }
  for await (const record of readRecords(stream())) if (record.value === null) throw new Error("no value");`;

export async function* libraryRows(): AsyncIterable<Row> {
  const { decodeBatches, readRecords } = await builtLibrary();
  const decode = (bytes: Buffer, copy = false): number =>
    decodeBatches(bytes, { copy }).batches.reduce((count, batch) => count + batch.records().length, 0);
  const plain = Buffer.concat(batchesOf(LARGE, MIB));
  const viaKafkajs = async (): Promise<number> => {
    let count = 0;
    for (const decoder = new Decoder(plain); decoder.canReadBytes(1); )
      count += (await decodeBatch(decoder)).records.length;
    return count;
  };
  const viaReader = async (): Promise<number> => {
    let count = 0;
    for await (const _ of readRecords(plain)) count++;
    return count;
  };
  if (new Set([decode(plain), await viaReader(), await viaKafkajs()]).size !== 1)
    throw new Error("the record counts differ");
  const [viewing = 0, copying = 0, reading = 0, kafkajs = 0] = await raceCalls([
    () => decode(plain),
    () => decode(plain, true),
    viaReader,
    viaKafkajs,
  ]);
  for (const [name, ours] of [
    ["`decodeBatches` with views, as kafkajs gives", viewing],
    ["`decodeBatches` with a copy", copying],
    ["`readRecords`", reading],
  ] as const) {
    yield {
      work: `${name}, every record of 1 MiB uncompressed: speed over kafkajs`,
      ours: milliseconds(ours),
      peer: milliseconds(kafkajs),
      ratio: kafkajs / ours,
      atLeast: 5,
    };
  }

  const batches = batchesOf({ ...LARGE, codec: "gzip" }, MIB);
  const packed = Buffer.concat(batches);
  const [ours = 0, zlib = 0] = await raceCalls([
    () => decode(packed),
    () => batches.reduce((size, batch) => size + gunzipSync(batch.subarray(61)).length, 0),
  ]);
  yield {
    work: "`decodeBatches`, every record of 1 MiB of gzip: time over bare node:zlib",
    ours: milliseconds(ours),
    peer: milliseconds(zlib),
    ratio: ours / zlib,
    atMost: 1.5,
  };
}

export function* streamRows(): Iterable<Row> {
  const pattern = join(
    cached("pattern", (directory) => writeFileSync(join(directory, "batches"), Buffer.concat(batchesOf(LARGE)))),
    "batches",
  );
  const [small = 0, large = 0] = [GIB, 10 * GIB].map((sizeBytes) =>
    peakMib({
      argv: [process.execPath, ...REPORT_PEAK, "--input-type=module", "-e", STREAM_PROGRAM, pattern, `${sizeBytes}`],
    }),
  );
  yield flatMemoryRow("`readRecords`, peak memory for a 10 GiB stream", large, small);
}
