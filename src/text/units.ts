import { ascending } from "../base/collections.js";
import { appendOffsets, type Offsets } from "../base/ranges.js";

const SIZE_UNITS = ["KiB", "MiB", "GiB", "TiB"];
/** The furthest instant that a Date holds. */
const MAX_DATE_MS = 8_640_000_000_000_000n;

/** Adds thousands separators to a count. Offsets and positions never get them, so that they can be pasted. */
export function grouped(count: number | bigint): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function counted(count: number | bigint, one: string, many = `${one}s`): string {
  return `${grouped(count)} ${Number(count) === 1 ? one : many}`;
}

export function formatSize(sizeBytes: number): string {
  if (sizeBytes < 1024) return counted(Math.round(sizeBytes), "byte");
  const power = Math.min(Math.floor(Math.log2(sizeBytes) / 10), SIZE_UNITS.length);
  const value = sizeBytes / 1024 ** power;
  return `${value >= 100 || Number.isInteger(value) ? Math.round(value) : value.toFixed(1)} ${SIZE_UNITS[power - 1]}`;
}

export function formatDuration(seconds: number): string {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function formatTime(timestamp: bigint): string {
  return timestamp < 0n || timestamp > MAX_DATE_MS ? String(timestamp) : new Date(Number(timestamp)).toISOString();
}

export function formatOffsets(first: bigint | null, last: bigint | null): string {
  if (first === null) return last === null ? "an unknown range of offsets" : `offsets up to ${last}`;
  if (last === null) return `offsets from ${first} on`;
  return first === last ? `offset ${first}` : `offsets ${first} to ${last}`;
}

export function formatCrc(crc: number): string {
  return `0x${crc.toString(16).padStart(8, "0")}`;
}

/** Formats ranges in the syntax of `--drop-offsets`. */
export function offsetList(ranges: readonly Offsets[]): string {
  return ranges.map(({ first, last }) => (first === last ? first : `${first}-${last}`)).join();
}

/** Such as `0-3,7`. */
export function numberList(numbers: readonly number[]): string {
  const ranges: Offsets[] = [];
  for (const number of numbers.toSorted(ascending)) appendOffsets(ranges, BigInt(number));
  return offsetList(ranges);
}

/** Such as `brokers 1, 2 and 3`. */
export function brokerList(ids: readonly number[]): string {
  return ids.length === 1 ? `broker ${ids[0]}` : `brokers ${ids.slice(0, -1).join(", ")} and ${ids.at(-1)}`;
}

/** The first few items, and a count of the rest. */
export function shortList(items: readonly string[], limit = 10): string {
  return items.slice(0, limit).join(", ") + (items.length > limit ? ` and ${grouped(items.length - limit)} more` : "");
}
