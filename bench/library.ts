import { createReadStream, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { ReadableStream as WebStream } from "node:stream/web";
import { gunzipSync } from "node:zlib";
import { batchesOf, cached, GIB, LARGE, MIB, partition, segmentsOf } from "./data.js";
import { builtLibrary, flatMemoryRow, median, peakMib, REPORT_PEAK, type Row, raceCalls, seconds } from "./measure.js";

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

const UPLOAD_PROGRAM = `${STREAM_PROGRAM.replace(/for await \(const record.*$/s, "").replace("readRecords", "checkingStream")}
  await ReadableStream.from(stream()).pipeThrough(checkingStream()).pipeTo(new WritableStream());`;

export async function* streamRows(): AsyncIterable<Row> {
  const pattern = join(
    cached("pattern", (directory) => writeFileSync(join(directory, "batches"), Buffer.concat(batchesOf(LARGE)))),
    "batches",
  );
  for (const [name, program] of Object.entries({ readRecords: STREAM_PROGRAM, checkingStream: UPLOAD_PROGRAM })) {
    const [small = 0, large = 0] = [GIB, 10 * GIB].map((sizeBytes) =>
      peakMib({
        argv: [process.execPath, ...REPORT_PEAK, "--input-type=module", "-e", program, pattern, `${sizeBytes}`],
      }),
    );
    yield flatMemoryRow(`\`${name}\`, peak memory for a 10 GiB stream`, large, small);
  }

  const { checkingStream, checkSegment } = await builtLibrary();
  const [segment = ""] = segmentsOf(partition("healthy", LARGE, 1));
  // In chunks of 64 KiB, as a request brings them.
  const upload = (): ReadableStream<Uint8Array> =>
    WebStream.from(createReadStream(segment)) as ReadableStream<Uint8Array>;
  const timed = async (work: Promise<unknown>, startedAt = performance.now()): Promise<number> => {
    await work;
    return (performance.now() - startedAt) / 1000;
  };
  const [ours, peer]: [number[], number[]] = [[], []];
  while (ours.length < 7) {
    ours.push(await timed(upload().pipeThrough(checkingStream()).pipeTo(new WritableStream())));
    peer.push(await timed(checkSegment(upload())));
  }
  yield {
    work: "`checkingStream`, a 1 GiB stream: speed over `checkSegment` on that stream",
    ours: seconds(median(ours)),
    peer: seconds(median(peer)),
    ratio: median(peer) / median(ours),
    atLeast: 0.8,
  };
}
