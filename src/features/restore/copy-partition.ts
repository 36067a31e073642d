// Sends one partition's records, each exactly once, whatever fails on the way.

import { changedInput, UsageError } from "../../base/errors.js";
import type { Batch } from "../../format/batch/batch.js";
import { partitionKey } from "../../format/files/names.js";
import { decodeBatches } from "../../log/decode-batches.js";
import { type Outgoing, outgoingBatches, type Sending, sequenceAt } from "./outgoing.js";
import type { Selection } from "./selection.js";
import { PassingFailure, type Producer, type Target, type TopicPartition } from "./target.js";

/** A broker remembers this many batches of a producer, and so knows them when they are sent again. */
const IN_FLIGHT = 5;
const RETRY_MS = 250;

export interface TargetEnd {
  offset: bigint;
  /** Its last batch, if one producer alone has written every offset of the partition, as a restore does. */
  last: Batch | null;
}

export async function readTargetEnd(target: Target, place: TopicPartition): Promise<TargetEnd> {
  const offset = await target.endOffset(place);
  const [last] = offset === 0n ? [] : decodeBatches(await target.fetch(place, offset - 1n), { deep: true }).batches;
  const isOwn =
    last !== undefined &&
    !last.transactional &&
    last.baseOffset < offset &&
    last.baseSequence === sequenceAt(last.baseOffset);
  return { offset, last: isOwn ? last : null };
}

export interface Copying extends Omit<Sending, "fromOffset" | "compressors"> {
  place: TopicPartition;
  selection: Selection;
  /** How many records the plan has counted. */
  records: bigint;
  onProgress(doneBytes: number): void;
}

type Sent = { batch: Outgoing; landed: Promise<bigint | Error> };

class Copy {
  private readonly sent: Sent[] = [];
  private failingSince: number | null = null;

  constructor(
    private readonly target: Target,
    private readonly job: Copying,
  ) {}

  private otherWriter(): Error {
    const name = partitionKey(this.job.place);
    return new UsageError(
      `Something else has written to ${name}, so its offsets no longer fit the map. Stop that writer, delete the topic, and restore it again.`,
    );
  }

  /** The offset up to which the target holds our records. */
  async position(): Promise<bigint> {
    const { offset, last } = await readTargetEnd(this.target, this.job.place);
    if (offset > 0n && last?.producerId !== this.job.producer.id) throw this.otherWriter();
    return offset;
  }

  private send(batch: Outgoing): void {
    this.sent.push({ batch, landed: this.target.produce(this.job.place, batch.bytes).catch((error: Error) => error) });
  }

  /** Waits for the oldest batch. Returns false if the target has moved to an offset at which no batch in hand starts. */
  private async settle(): Promise<boolean> {
    const { batch, landed } = this.sent[0] as Sent;
    const result = await landed;
    if (typeof result === "bigint") {
      if (result !== batch.offset) throw this.otherWriter();
      this.sent.shift();
      this.failingSince = null;
      this.job.onProgress(batch.doneBytes);
      return true;
    }
    await Promise.all(this.sent.map((other) => other.landed));
    this.failingSince ??= Date.now();
    if (!(result instanceof PassingFailure) || Date.now() - this.failingSince > this.target.timeoutMs)
      throw new UsageError(
        `${partitionKey(this.job.place)} did not take the records from its offset ${batch.offset} on: ${result.message}`,
      );
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    const [position, batches] = [await this.position(), this.sent.splice(0).map((other) => other.batch)];
    const left = batches.filter(({ endOffset }) => endOffset > position);
    if ((left[0]?.offset ?? batches.at(-1)?.endOffset) !== position) return false;
    for (const again of left) this.send(again);
    return true;
  }

  /** Returns false if it must start again from the target's position. */
  async run(fromOffset: bigint): Promise<boolean> {
    const { job, target, sent } = this;
    let end = fromOffset;
    for await (const batch of outgoingBatches(job.selection, { ...job, fromOffset, compressors: target.compressors })) {
      if (batch.endOffset > job.records) throw changedInput(job.selection.source.log.path);
      // Until it has one batch of ours, a broker takes any sequence, and so could take the second without the first.
      const room = sent[0]?.batch.offset === fromOffset ? 1 : IN_FLIGHT;
      while (sent.length >= room) if (!(await this.settle())) return false;
      this.send(batch);
      end = batch.endOffset;
    }
    while (sent.length > 0) if (!(await this.settle())) return false;
    if (end !== job.records) throw changedInput(job.selection.source.log.path);
    return true;
  }
}

export async function copyPartition(target: Target, job: Copying): Promise<void> {
  const copy = new Copy(target, job);
  // A request of a killed run can land after the next has looked, and its batches may end at other offsets.
  for (let position = await copy.position(); position !== job.records && !(await copy.run(position)); )
    position = await copy.position();
}

export const producerOf = ({ producerId: id, producerEpoch: epoch }: Batch): Producer => ({ id, epoch });
