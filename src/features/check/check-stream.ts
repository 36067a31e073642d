import { isBytes } from "../../base/arguments.js";
import { DamageError } from "../../findings/damage-error.js";
import type { Finding } from "../../findings/finding.js";
import { verdictFor } from "../../findings/verdict.js";
import { rangeOf } from "../../log/places.js";
import { requireControls } from "../../storage/options.js";
import { type CheckSegmentOptions, checkSegment, type SegmentCheck } from "./check-segment.js";

/** What {@link checkingStream} returns. */
export interface CheckingStream extends TransformStream<Uint8Array, Uint8Array> {
  /** The whole check, healthy or not. Rejects if the stream is aborted. */
  readonly result: Promise<SegmentCheck>;
}

function requireHealthy({ findings }: SegmentCheck): void {
  const trouble: Finding | undefined = findings.find(({ code, severity }) => verdictFor(code, severity) !== "healthy");
  if (trouble !== undefined) throw new DamageError(trouble);
}

/**
 * Passes a segment through unchanged while it checks it. The last chunk is held back until the verdict: unless that is
 * `healthy`, the stream errors with a {@link DamageError}, so no reader ever gets a whole bad file.
 * `sealed` is true by default.
 */
export function checkingStream(options: Omit<CheckSegmentOptions, "release"> = {}): CheckingStream {
  requireControls(options);
  rangeOf(options);
  // The check pulls, and a transform is pushed to. These two are where each waits for the other.
  let [give, onWanted] = [null as ((chunk: Uint8Array | Error | null) => void) | null, (): void => undefined];
  const next = (): Promise<IteratorResult<Uint8Array>> =>
    new Promise((resolve, reject) => {
      give = (chunk) => {
        give = null;
        if (chunk instanceof Error) reject(chunk);
        else resolve(chunk === null ? { done: true, value: undefined } : { done: false, value: chunk });
      };
      onWanted();
    });
  let [isOver, held] = [false, null as Uint8Array | null];
  const result = checkSegment(
    { [Symbol.asyncIterator]: () => ({ next }) },
    { ...options, sealed: options.sealed ?? true },
  );
  const verdict = result.then(requireHealthy).finally(() => {
    isOver = true;
    onWanted();
  });
  const isWanted = (): Promise<void> | undefined =>
    give !== null || isOver ? undefined : new Promise((resolve) => (onWanted = resolve));
  const hand = async (chunk: Uint8Array | Error | null): Promise<void> => {
    await isWanted();
    give?.(chunk);
  };

  const transformer: Transformer<Uint8Array, Uint8Array> & { cancel(reason: unknown): Promise<void> } = {
    start: (controller) => void verdict.catch((error: unknown) => controller.error(error)),
    async transform(given, controller) {
      // A writer may reuse its buffer while this chunk is held back.
      const chunk = isBytes(given) ? new Uint8Array(given) : given;
      await hand(chunk);
      // Only once the check has read it may a chunk go on.
      await isWanted();
      if (isOver) await verdict;
      if (chunk.length === 0) return;
      if (held !== null) controller.enqueue(held);
      held = chunk;
    },
    async flush(controller) {
      await hand(null);
      await verdict;
      if (held !== null) controller.enqueue(held);
    },
    cancel: (reason) => hand(reason instanceof Error ? reason : new Error("the stream was aborted", { cause: reason })),
  };
  return Object.assign(new TransformStream(transformer), { result });
}
