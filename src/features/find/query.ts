// What `find` looks for, and the exact test of one record.

import { messageOf, UsageError } from "../../base/errors.js";
import { decodeLossily } from "../../base/utf8.js";
import type { Highlight } from "../../format/batch/record-text.js";
import type { LogRecord } from "../../format/batch/records.js";
import type { ShownRecord } from "../../format/messages/plain.js";
import { type Sieve, type SieveOptions, sieveFor } from "../../scan/sieve.js";
import { styled } from "../../text/terminal.js";

export const PLACES = ["key", "value", "headers"] as const;
export type Place = (typeof PLACES)[number];

export interface Query {
  /** Empty matches every record. */
  text: string;
  /** Whether `text` is a JavaScript regular expression. */
  isRegex?: boolean | undefined;
  ignoresCase?: boolean | undefined;
  /** Where `text` is looked for. By default everywhere. */
  places?: readonly Place[] | undefined;
  /** Headers that a record must have, each with exactly this value. */
  headers?: readonly { name: string; value: string }[] | undefined;
}

export function patternOf({ text, isRegex, ignoresCase }: Query, flags = ""): RegExp {
  const source = isRegex ? text : text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  // Unicode mode refuses escapes such as \- that people are used to, so it is only for the patterns that need it.
  const needsUnicode = isRegex && /\\[pPu]\{/.test(text);
  try {
    return new RegExp(source, flags + (ignoresCase ? "i" : "") + (needsUnicode ? "u" : ""));
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

/** Bytes that are not UTF-8 match nothing but a pattern for any character. A decoded field is searched as its JSON too. */
export function matcherOf(
  query: Query,
  searchesDecoded: boolean,
): (record: LogRecord, shown: ShownRecord | undefined) => boolean {
  const { text, places = PLACES, headers: required = [] } = query;
  const pattern = patternOf(query);
  const isIn = (bytes: Uint8Array | null): boolean => bytes !== null && pattern.test(decodeLossily(bytes));
  const isInField = (record: LogRecord, field: "key" | "value", shown: ShownRecord | undefined): boolean => {
    // A match, or the lack of one, would give a hidden value away.
    const isHidden = field === "value" && shown?.hasSecret === true;
    if (!isHidden && isIn(record[field])) return true;
    const decoded = searchesDecoded || isHidden ? shown?.decoded[field] : undefined;
    if (decoded === undefined) return false;
    return pattern.test(
      typeof decoded === "string"
        ? decoded
        : JSON.stringify(decoded, (_, part: unknown) => (typeof part === "bigint" ? String(part) : part)),
    );
  };
  return (record, shown) =>
    required.every(({ name, value }) =>
      record.headers.some((own) => own.key === name && own.value !== null && decodeLossily(own.value) === value),
    ) &&
    (text === "" ||
      places.some((place) =>
        place === "headers"
          ? record.headers.some(({ key, value }) => pattern.test(key) || isIn(value))
          : isInField(record, place, shown),
      ));
}

/** One that looks for the longest bytes which every match must have. Undefined if there are none. */
export function sieveOf(
  query: Query,
  key: string | null,
  searchesDecoded: boolean,
  options: SieveOptions,
): Sieve | undefined {
  const { text, isRegex, ignoresCase = false, headers = [] } = query;
  // The kernel folds the case of ASCII alone, and U+FFFD stands for any bytes that are not UTF-8.
  const ofText = isRegex || searchesDecoded ? [] : text.split(ignoresCase ? /\P{ASCII}/u : "\ufffd");
  const exact = [key ?? "", ...headers.flatMap(({ name, value }) => [name, value])].flatMap((part) =>
    part.split("\ufffd"),
  );
  const [longest = ""] = [...ofText, ...exact].sort((a, b) => b.length - a.length);
  return sieveFor(new TextEncoder().encode(longest), { ...options, ignoresCase }) ?? undefined;
}

export function highlightOf(query: Query): Highlight {
  const [pattern, { places = PLACES }] = [patternOf(query, "g"), query];
  return (text, place) =>
    places.includes(place) ? text.replace(pattern, (match) => match && styled("red", match)) : text;
}
