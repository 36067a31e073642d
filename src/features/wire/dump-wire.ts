import { DamageError } from "../../findings/damage-error.js";
import type { Finding } from "../../findings/finding.js";
import type { Batch } from "../../format/batch/batch.js";
import { type Origin, originText } from "../../format/batch/record-text.js";
import { type Api, FRAME_SIZE_BYTES, frameEnd } from "../../format/messages/frame.js";
import { type DumpOptions, Printer } from "../../log/record-printer.js";
import { toJson } from "../../text/json.js";
import type { Output } from "../../text/output-buffer.js";
import { counted } from "../../text/units.js";
import { type AppendResult, validateAppend } from "./validate-append.js";
import {
  committedBatches,
  decodeFetchResponse,
  decodeProduceRequest,
  type FetchPartition,
  type FramePartition,
} from "./wire.js";

export interface WireOptions extends DumpOptions {
  api: Api;
  /** Optional for a Produce request, which states its own version. */
  version: number | undefined;
  maxBatchBytes: number | undefined;
  /** If set, prints what this follower would append instead of the records. */
  follower: { logEndOffset: bigint; leaderEpoch: number } | null;
}

export type WireEvent =
  { text: Output } | { place: string; finding: Finding } | { place: string; note: string; isRefusal?: boolean };

type Part = { origin: Origin; partition: FramePartition | FetchPartition };

function partsOf(
  frame: Uint8Array,
  { api, version, maxBatchBytes }: WireOptions,
): { errorCode: number; parts: Part[] } {
  const options = { copy: false, deep: true, maxBatchBytes };
  const message =
    api === "fetch" ? decodeFetchResponse(frame, version ?? 0, options) : decodeProduceRequest(frame, version, options);
  const parts = message.topics.flatMap(({ name, topicId, partitions }) =>
    partitions.map((partition) => ({
      origin: { topic: name, ...(topicId === null ? {} : { topicId }), partition: partition.partition },
      partition,
    })),
  );
  return { errorCode: "errorCode" in message ? message.errorCode : 0, parts };
}

function appendLine(origin: Origin, result: AppendResult, totalBytes: number, json: boolean): string {
  const { acceptedBytes, batches, logEndOffset, rest } = result;
  if (json) return `${toJson({ ...origin, ...result })}\n`;
  const appended = `appends ${counted(batches, "batch", "batches")} (${acceptedBytes} of ${totalBytes} bytes), and its log then ends at ${logEndOffset}.`;
  const why =
    rest === null
      ? ""
      : ` ${rest.message}${rest.exception === null ? "" : ` Kafka throws ${rest.exception}, and appends nothing.`}`;
  return `${originText(origin)}: the follower ${appended}${why}\n`;
}

function* framesOf(capture: Uint8Array): Generator<Uint8Array> {
  for (let at = 0; at < capture.length; ) {
    // With an impossible size, there is no way to find the next frame.
    const end = frameEnd(capture, at) > at + FRAME_SIZE_BYTES ? frameEnd(capture, at) : capture.length;
    yield capture.subarray(at, end);
    at = end;
  }
}

/** The output for a capture of frames, one after another. */
export function* dumpWire(capture: Uint8Array, options: WireOptions): Generator<WireEvent> {
  const printer = new Printer(options);
  const logEndOffsets = new Map<string, bigint>();
  let count = 0;
  for (const frame of framesOf(capture)) {
    const framePlace = `frame ${++count}`;
    let decoded: ReturnType<typeof partsOf>;
    try {
      decoded = partsOf(frame, options);
    } catch (error) {
      if (!(error instanceof DamageError)) throw error;
      yield { place: framePlace, finding: error.finding };
      // Unless another version fits, the frame's size may be wrong too, so stop here.
      if (String(error.finding.details.versionsThatFit) === "") return;
      continue;
    }
    if (decoded.errorCode !== 0)
      yield { place: framePlace, note: `the broker answered with error code ${decoded.errorCode}` };

    for (const { origin, partition } of decoded.parts) {
      const place = `${framePlace}, ${originText(origin)}`;
      if ("errorCode" in partition && partition.errorCode !== 0)
        yield { place, note: `the broker answered with error code ${partition.errorCode}` };
      for (const finding of partition.findings) yield { place, finding };
      if (options.follower !== null) {
        const logEndOffset = logEndOffsets.get(originText(origin)) ?? options.follower.logEndOffset;
        const result = validateAppend(partition.bytes, { ...options.follower, logEndOffset });
        logEndOffsets.set(originText(origin), result.logEndOffset);
        yield { text: appendLine(origin, result, partition.bytes.length, options.json) };
        if (result.rest?.exception) yield { place, note: "the follower refuses these records", isRefusal: true };
        continue;
      }
      const batches: Batch[] =
        options.committed && "errorCode" in partition ? committedBatches(partition) : partition.batches;
      const linesOf = printer.from(origin);
      for (const batch of batches) yield { text: linesOf(batch) };
      if (printer.isFull) return;
    }
  }
}
