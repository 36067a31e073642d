// A digest as one short string. docs/fleet.md has its format.

import type { Offsets } from "../../base/ranges.js";
import { MAX_BLOCKS } from "../../scan/totals/block-sums.js";
import type { Digest } from "./digest.js";

const VERSION = "1";
const SUM_DIGITS = 8;
const NO_SUM = "-".repeat(SUM_DIGITS);
/** Each range is then matched by itself, since a repeated group overflows the stack on a long list. */
const RANGES = "([\\d,@-]*)";
const RANGE = /^\d{1,19}-\d{1,19}(@\d{1,10})?$/;
const BLOCKS = `(\\d\\d?):(\\d{1,19}):((?:[0-9a-f]{${SUM_DIGITS}}|${NO_SUM}){0,${MAX_BLOCKS}})`;
const DIGEST = new RegExp(`^${[VERSION, "([\\w=-]*)", "(-?\\d{1,19}|)", RANGES, RANGES, RANGES, BLOCKS].join(";")}$`);

const rangeText = ({ first, last }: Offsets): string => `${first}-${last}`;

export function encodeDigest({ topicId, highWatermark, held, sparse, epochs, blocks }: Digest): string {
  const sums = blocks.sums.map((sum) => sum?.toString(16).padStart(SUM_DIGITS, "0") ?? NO_SUM);
  return [
    VERSION,
    topicId ?? "",
    highWatermark ?? "",
    held.map(rangeText).join(),
    sparse.map(rangeText).join(),
    epochs.map((epoch) => `${rangeText(epoch)}@${epoch.leaderEpoch}`).join(),
    `${blocks.bits}:${blocks.firstBlock}:${sums.join("")}`,
  ].join(";");
}

const itemsOf = (list: string): string[] => (list === "" ? [] : list.split(","));

function rangesOf(text = ""): (Offsets & { leaderEpoch: number })[] {
  return itemsOf(text).map((range) => {
    const [first = "", last = "", epoch] = range.split(/[-@]/);
    return { first: BigInt(first), last: BigInt(last), leaderEpoch: Number(epoch) };
  });
}

function partsOf(text: string): string[] | null {
  const parts = DIGEST.exec(text)?.slice(1);
  return parts?.slice(2, 5).every((list) => itemsOf(list).every((range) => RANGE.test(range))) ? parts : null;
}

export const isDigest = (text: string): boolean => partsOf(text) !== null;

/** Null if the text is not a digest. */
export function decodeDigest(text: string | null): Digest | null {
  const [topicId, watermark, held, sparse, epochs, bits = "", firstBlock = "", digits] = partsOf(text ?? "") ?? [];
  if (digits === undefined) return null;
  const sums = Array.from({ length: digits.length / SUM_DIGITS }, (_, at) =>
    digits[at * SUM_DIGITS] === "-" ? null : Number.parseInt(digits.slice(at * SUM_DIGITS, (at + 1) * SUM_DIGITS), 16),
  );
  return {
    topicId: topicId || null,
    highWatermark: watermark ? BigInt(watermark) : null,
    held: rangesOf(held),
    sparse: rangesOf(sparse),
    epochs: rangesOf(epochs),
    blocks: { bits: BigInt(bits), firstBlock: BigInt(firstBlock), sums },
  };
}
