// The records that a restore copies. The same input always gives the same ones, so the nth belongs at offset n of the
// target, and the target's log end says how far an earlier run got.

import { UsageError } from "../../base/errors.js";
import { findingOf } from "../../findings/finding.js";
import type { Observation } from "../../findings/observation.js";
import { isTrouble } from "../../findings/verdict.js";
import type { Batch } from "../../format/batch/batch.js";
import type { LogRecord } from "../../format/batch/records.js";
import type { ReadControls } from "../../storage/options.js";
import { readSource, type Source } from "./source.js";
import type { LeftOut } from "./transactions.js";

export interface Selection extends ReadControls {
  source: Source;
  leftOut: LeftOut;
  /** Records with a later timestamp are left out. Those with none stay. */
  until: bigint | null;
}

/** A batch's share. Its bytes are valid until the next list of pieces is asked for. */
export interface Piece {
  batch: Batch;
  count: number;
  /** Null if it is the whole batch, which then has not been opened. */
  records: LogRecord[] | null;
}

export const recordsOfPiece = ({ batch, records }: Piece): LogRecord[] => records ?? batch.records();

export const isGapless = ({ count, baseOffset, lastOffset }: Batch): boolean =>
  Number(lastOffset - baseOffset) + 1 === count;

function pieceOf(batch: Batch, { source: { startOffset }, until }: Selection): Piece {
  const { magic, count, baseOffset, maxTimestamp } = batch;
  // A legacy wrapper does not say how many records it holds, and some producers leave the greatest timestamp at -1.
  if (magic === 2 && baseOffset >= startOffset && (until === null || (maxTimestamp >= 0n && maxTimestamp <= until)))
    return { batch, count, records: null };
  const records = batch
    .records()
    .filter(({ offset, timestamp }) => offset >= startOffset && timestamp <= (until ?? timestamp));
  return { batch, count: records.length, records };
}

/** Yields the pieces in log order, and in between whatever cannot be read. */
export async function* select(selection: Selection): AsyncGenerator<Piece[] | Observation> {
  const { source, leftOut, signal, maxBatchBytes } = selection;
  const onBadRecords = (observation: Observation): never => {
    const { file, message } = findingOf(observation);
    throw new UsageError(
      `${source.log.path}/${file}: ${message} Add --deep, which finds such batches first and fills them from other replicas.`,
    );
  };
  for await (const item of readSource(source, { signal, maxBatchBytes, onBadRecords })) {
    if ("batches" in item) {
      const data = item.batches.filter((batch) => !batch.control && !leftOut.has(batch));
      yield data.map((batch) => pieceOf(batch, selection)).filter(({ count }) => count > 0);
    } else if (isTrouble(item.observation)) yield item.observation;
  }
}
