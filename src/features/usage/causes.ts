// Why a served partition still has its bytes. A broker deletes whole segments, from the oldest on, and stops at the first
// that it may not. Its cleaner takes only sealed segments below the last stable offset.

import { sum } from "../../base/collections.js";
import type { Offsets } from "../../base/ranges.js";
import { DAY_MS, type SegmentUsage } from "../../scan/totals/usage.js";
import type { TransactionReport } from "../transactions/result.js";
import { policyOf, type Rules } from "./policy.js";
import type { CauseFacts } from "./result.js";

export interface Segment
  extends Pick<SegmentUsage, "expiredBytes" | "greatestTime" | "greatestPastTime" | "futureOffset"> {
  baseOffset: bigint;
  /** The offset after its last. */
  endOffset: bigint;
  sizeBytes: number;
  firstTimestamp: bigint;
}

export interface Situation {
  segments: readonly Segment[];
  rules: Rules | null;
  asOfMs: number;
  highWatermark: bigint | null;
  /** Undefined if its log directory's checkpoints are not here. */
  cleanerOffset: bigint | null | undefined;
  isDamaged: boolean;
  /** The first that is open. */
  transaction: TransactionReport | undefined;
}

export type Held = CauseFacts & { sizeBytes: number };

/** Retention runs every five minutes and the cleaner every few seconds, so only what is this late counts as stuck. */
export const SLACK_MS = 3_600_000;

const bytesOf = (segments: readonly Segment[]): number => sum(segments, ({ sizeBytes }) => sizeBytes);

/** The segments from the start for which the test holds. */
function leading(segments: readonly Segment[], test: (segment: Segment) => boolean): Segment[] {
  const stop = segments.findIndex((segment) => !test(segment));
  return segments.slice(0, stop < 0 ? undefined : stop);
}

const spanOf = (segments: readonly Segment[]): Offsets => ({
  first: (segments[0] as Segment).baseOffset,
  last: (segments.at(-1) as Segment).endOffset - 1n,
});

function ofRetention({ segments: all, rules, asOfMs, highWatermark }: Situation): Held[] {
  const segments = all.filter(({ sizeBytes }) => sizeBytes > 0);
  const cutoff = asOfMs - (rules?.retentionMs ?? Number.POSITIVE_INFINITY);
  const held: Held[] = [];
  const overdue = leading(segments, ({ greatestTime }) => greatestTime >= 0 && greatestTime < cutoff - SLACK_MS);
  // Without its configs, an old segment may be within a broker's longer retention.
  if (overdue.length > 0 && rules !== null && rules.source !== "assumed")
    held.push({
      code: "overdue",
      offsets: spanOf(overdue),
      highWatermark,
      isTiered: rules.isTiered,
      sizeBytes: bytesOf(overdue),
    });

  const at = segments.findIndex(({ futureOffset }) => futureOffset !== null);
  const [future, active] = [segments[at], segments.at(-1)];
  if (future !== undefined && (rules === null || rules.retentionMs !== null)) {
    const isKnown = rules !== null && rules.source !== "assumed";
    const isReached = isKnown && segments.slice(0, at).every(({ greatestTime }) => greatestTime < cutoff);
    const notRecent = isReached ? leading(segments.slice(at), ({ greatestPastTime }) => greatestPastTime < cutoff) : [];
    // Only a true time, in a segment or after it, shows how old it is.
    const expired = notRecent.slice(0, notRecent.findLastIndex(({ greatestPastTime }) => greatestPastTime >= 0) + 1);
    const facts = {
      offset: future.futureOffset as bigint,
      timestamp: BigInt(future.greatestTime),
      expired: expired.length > 0 ? spanOf(expired) : null,
    };
    held.push({
      code: "future-timestamp",
      ...facts,
      sizeBytes: bytesOf(expired.length > 0 ? expired : segments.slice(at)),
    });
  } else if (
    active === all.at(-1) &&
    active !== undefined &&
    active.greatestTime >= cutoff &&
    rules?.retentionMs != null &&
    rules.source !== "assumed"
  ) {
    // Every segment ends with some expired records. It is a fault only where that has gone on for longer than retention.
    const isStuck =
      active.firstTimestamp >= 0n && Number(active.firstTimestamp) < cutoff - Math.min(rules.retentionMs, DAY_MS);
    if (isStuck)
      held.push({
        code: "active-segment",
        firstTimestamp: active.firstTimestamp,
        compacts: false,
        sizeBytes: active.expiredBytes,
      });
  }
  return held;
}

function ofCleaner({ segments, rules, asOfMs, cleanerOffset, isDamaged, transaction }: Situation): Held[] {
  if (!rules?.compacts) return [];
  const [sealed, active, held] = [segments.slice(0, -1), segments.at(-1), [] as Held[]];
  const cleanable = leading(
    sealed,
    ({ endOffset }) => transaction === undefined || endOffset <= transaction.firstOffset,
  );
  if (transaction !== undefined && cleanable.length < sealed.length)
    held.push({ code: "open-transaction", transaction, sizeBytes: bytesOf(sealed.slice(cleanable.length)) });

  const oldEnough = asOfMs - rules.compactionLagMs - SLACK_MS;
  const ripe = leading(cleanable, ({ greatestPastTime }) => greatestPastTime < oldEnough);
  const dirtyBytes = bytesOf(ripe.filter(({ baseOffset }) => baseOffset >= (cleanerOffset ?? 0n)));
  if (cleanerOffset !== undefined && dirtyBytes > rules.dirtyRatio * bytesOf(ripe))
    held.push({ code: "stuck-cleaner", cleanerOffset, isDamaged, sizeBytes: dirtyBytes });

  const isOld =
    active !== undefined && active.firstTimestamp >= 0n && Number(active.firstTimestamp) < oldEnough - DAY_MS;
  if (isOld && 2 * active.sizeBytes > bytesOf(segments))
    held.push({
      code: "active-segment",
      firstTimestamp: active.firstTimestamp,
      compacts: true,
      sizeBytes: active.sizeBytes,
    });
  return held;
}

export function causesOf(situation: Situation): Held[] {
  const { rules, segments } = situation;
  const held = [...ofRetention(situation), ...ofCleaner(situation)];
  const restBytes = bytesOf(segments) - sum(held, ({ sizeBytes }) => sizeBytes);
  const isOnlyCompacted = rules?.compacts && rules.retentionMs === null;
  return rules === null || isOnlyCompacted || restBytes <= 0
    ? held
    : [...held, { code: "retention", policy: policyOf(rules), sizeBytes: restBytes }];
}
