// A digest as one short string. docs/fleet.md has its format.
import type { Digest } from "../check/digest.js";
import type { Offsets } from "../check/offset-sets.js";
import { MAX_BLOCKS } from "../scan/block-sums.js";

const VERSION = "1";
const SUM_DIGITS = 8;
const NO_SUM = "-".repeat(SUM_DIGITS);
const RANGE = /^(\d{1,19})-(\d{1,19})(?:@(\d{1,10}))?$/;
const BLOCKS = new RegExp(`^(\\d\\d?):(\\d{1,19}):((?:[0-9a-f]{${SUM_DIGITS}}|${NO_SUM}){1,${MAX_BLOCKS}})$`);

export function encodeDigest({ topicId, highWatermark, held, epochs, blocks }: Digest): string {
  const sums = blocks.sums.map((sum) => sum?.toString(16).padStart(SUM_DIGITS, "0") ?? NO_SUM);
  return [
    VERSION,
    topicId ?? "",
    highWatermark ?? "",
    held.map(({ first, last }) => `${first}-${last}`).join(),
    epochs.map(({ first, last, leaderEpoch }) => `${first}-${last}@${leaderEpoch}`).join(),
    `${blocks.bits}:${blocks.firstBlock}:${sums.join("")}`,
  ].join(";");
}

function rangesOf(text: string): (Offsets & { leaderEpoch: number })[] | null {
  const matches = text === "" ? [] : text.split(",").map((range) => RANGE.exec(range));
  if (!matches.every((match) => match !== null)) return null;
  return matches.map(([, first = "", last = "", epoch]) => ({
    first: BigInt(first),
    last: BigInt(last),
    leaderEpoch: Number(epoch),
  }));
}

/** Null for text that is no digest. */
export function decodeDigest(text: string): Digest | null {
  const [version, topicId = "", watermark = "", heldText = "", epochsText = "", blocksText = ""] = text.split(";");
  const [held, epochs] = [rangesOf(heldText), rangesOf(epochsText)];
  const [, bits = "", firstBlock = "", digits] = BLOCKS.exec(blocksText) ?? [];
  if (
    version !== VERSION ||
    held === null ||
    epochs === null ||
    digits === undefined ||
    !/^-?\d{0,19}$/.test(watermark) ||
    watermark === "-"
  )
    return null;
  const sums = Array.from({ length: digits.length / SUM_DIGITS }, (_, at) =>
    digits[at * SUM_DIGITS] === "-" ? null : Number.parseInt(digits.slice(at * SUM_DIGITS, (at + 1) * SUM_DIGITS), 16),
  );
  return {
    topicId: topicId || null,
    highWatermark: watermark === "" ? null : BigInt(watermark),
    held,
    epochs,
    blocks: { bits: BigInt(bits), firstBlock: BigInt(firstBlock), sums },
  };
}
