// Turns the selected records into the batches that are sent.

import { changedInput } from "../../base/errors.js";
import { MAX_INT32 } from "../../base/longs.js";
import type { Codec } from "../../codec/codecs.js";
import { COMPRESSORS } from "../../codec/compress.js";
import { asProduced } from "../../format/batch/encode-batch.js";
import { PendingBatch, settingsOf } from "../../format/batch/pending-batch.js";
import type { LogRecord } from "../../format/batch/records.js";
import { isGapless, type Piece, recordsOfPiece, type Selection, select } from "./selection.js";
import type { Producer, Target } from "./target.js";

export interface Outgoing {
  /** Where it must land, and the offset after it. */
  offset: bigint;
  endOffset: bigint;
  bytes: Uint8Array;
  /** How many bytes of the source are done with once it has landed. */
  doneBytes: number;
}

export interface Sending extends Pick<Target, "compressors"> {
  producer: Producer;
  /** The records below it are in the target already. */
  fromOffset: bigint;
  /** The largest batch that the topic takes. */
  limitBytes: number;
  /** How many things the dry run could not read. One more means that the input has changed. */
  troubles: number;
}

const JOINED_BYTES = 512 * 1024;
// A request takes one batch of a partition, so small ones are joined. That costs more where they are compressed.
const SMALL_PLAIN_BYTES = 128 * 1024;
const SMALL_COMPRESSED_BYTES = 1024;

/** A record's sequence number is its offset, which is how a later run knows that nobody else has written. */
export const sequenceAt = (offset: bigint): number => Number(offset & BigInt(MAX_INT32));

/** A broker refuses gaps and old formats, and would take the producers' own times from a LogAppendTime batch. */
function canPass({ batch, records }: Piece, limitBytes: number): boolean {
  const { sizeBytes, codec, timestampType } = batch;
  const isSmall = sizeBytes < (codec === "none" ? SMALL_PLAIN_BYTES : SMALL_COMPRESSED_BYTES);
  return records === null && !isSmall && sizeBytes <= limitBytes && timestampType === "CreateTime" && isGapless(batch);
}

class Packer {
  readonly ready: Outgoing[] = [];
  private pending: PendingBatch | null = null;
  private offset = 0n;
  private doneBytes = 0;

  constructor(private readonly sending: Sending) {}

  add(piece: Piece): void {
    const { fromOffset, limitBytes, producer } = this.sending;
    const { batch, count } = piece;
    const skipped = fromOffset > this.offset ? Math.min(Number(fromOffset - this.offset), count) : 0;
    this.offset += BigInt(skipped);
    if (skipped === 0 && canPass(piece, limitBytes)) {
      this.flush();
      this.doneBytes += batch.sizeBytes;
      this.push(asProduced(batch.bytes, { ...producer, sequence: sequenceAt(this.offset) }), count);
      return;
    }
    if (skipped < count) {
      const records = recordsOfPiece(piece);
      for (let at = skipped; at < count; at++) this.append(records[at] as LogRecord, batch.codec);
    }
    this.doneBytes += batch.sizeBytes;
  }

  private append({ key, value, headers, timestamp }: LogRecord, codec: Codec): void {
    const { producer, compressors, limitBytes } = this.sending;
    if (this.pending?.settings.codec !== codec) this.flush();
    this.pending ??= new PendingBatch(
      settingsOf({
        codec,
        compress: codec === "none" ? undefined : (COMPRESSORS[codec] ?? compressors[codec]),
        producer: { ...producer, sequence: sequenceAt(this.offset) },
      }),
    );
    const { pending } = this;
    const mark = pending.mark();
    pending.append({ key, value, headers, timestamp });
    // Compression can make bytes a little longer.
    if (pending.count === 1 || pending.plainBytes <= Math.min(JOINED_BYTES, 0.8 * limitBytes)) return;
    pending.restore(mark);
    this.flush();
    this.append({ key, value, headers, timestamp, offset: 0n }, codec);
  }

  flush(): void {
    if (this.pending !== null) this.push(this.pending.encode(), this.pending.count);
    this.pending = null;
  }

  private push(bytes: Uint8Array, count: number): void {
    const { offset, doneBytes } = this;
    this.offset += BigInt(count);
    this.ready.push({ offset, endOffset: this.offset, bytes, doneBytes });
  }
}

export async function* outgoingBatches(selection: Selection, sending: Sending): AsyncGenerator<Outgoing> {
  const packer = new Packer(sending);
  let troubles = 0;
  for await (const item of select(selection)) {
    if (!Array.isArray(item) && ++troubles > sending.troubles) throw changedInput(selection.source.log.path);
    for (const piece of Array.isArray(item) ? item : []) {
      packer.add(piece);
      if (packer.ready.length > 0) yield* packer.ready.splice(0);
    }
  }
  packer.flush();
  yield* packer.ready;
}
