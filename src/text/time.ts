import { UsageError } from "../base/errors.js";

const FORMS =
  "Give 2025-03-10 (a UTC day), 2025-03-10T08:30:00Z, 2025-03-10T09:30+01:00, or epoch milliseconds such as 1741595400000.";
const DAY_MS = 86_400_000;
const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:[.,](\d{1,9}))? ?(Z|[+-]\d\d(?::?\d\d)?)?)?$/i;

function refuse(why: string): never {
  throw new UsageError(`${why} ${FORMS}`);
}

/** Epoch milliseconds. A bare day means its first millisecond, or for an `end` its last. */
export function parseTypedTime(text: string, isEnd: boolean): bigint {
  const [, digits, unit] = /^(\d{1,18})(ms)?$/.exec(text.trim()) ?? [];
  if (digits !== undefined) {
    const couldBeOther = [4, 8, 9, 10].includes(digits.length) || digits.length > 13;
    if (couldBeOther && unit === undefined)
      refuse(`That could be a date, or seconds, or another unit; write ${digits}ms if it is milliseconds.`);
    return BigInt(digits);
  }
  const [, day, time, seconds = ":00", fraction = "", zone] =
    ISO.exec(text.trim()) ?? refuse("That date is ambiguous, or is not a date.");
  if (time !== undefined && zone === undefined) refuse("That time has no zone, so it is ambiguous.");
  const midnight = Date.parse(`${day}T00:00:00Z`);
  const fullZone = (zone ?? "Z")
    .toUpperCase()
    .replace(/^([+-]\d\d):?(\d\d)?$/, (_, hours, minutes = "00") => `${hours}:${minutes}`);
  const instant = Date.parse(`${day}T${time ?? "00:00"}${seconds}.${fraction.padEnd(3, "0").slice(0, 3)}${fullZone}`);
  // JavaScript accepts 30 February as a day in March.
  if (!(instant >= 0) || !new Date(midnight).toISOString().startsWith(day as string))
    refuse("There is no such time since 1970.");
  return BigInt(time === undefined && isEnd ? instant + DAY_MS - 1 : instant);
}
