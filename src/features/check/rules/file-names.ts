// What a broker's start makes of files in a partition that it did not name itself.

import { MAX_INT64 } from "../../../base/longs.js";
import type { FactOf } from "../../../findings/facts.js";
import { type Observation, observe } from "../../../findings/observation.js";
import { isDesktopLitter, isSegmentName, METADATA_TOPIC, offsetFileName } from "../../../format/files/names.js";
import type { Listing } from "../../../log/partition.js";
import type { PartitionPlace } from "../../../log/places.js";

/** In a name that ends like this, a broker parses all before the first dot as an offset. */
const NAMED_BY_OFFSET = /\.(log|index|timeindex|txnindex|snapshot|swap|cleaned)$/;
/** In the metadata log, it parses an offset and an epoch from these. */
const NAMED_AS_SNAPSHOT = /\.checkpoint(\.part|\.deleted)?$/;

function offsetReadFrom(name: string): bigint | null {
  const digits = /^[+-]?\d+(?=\.)/.exec(name)?.[0];
  return digits === undefined || BigInt(digits) > MAX_INT64 ? null : BigInt(digits);
}

function stopsStart(name: string, isMetadata: boolean): boolean {
  if (NAMED_BY_OFFSET.test(name)) return offsetReadFrom(name) === null;
  return isMetadata && NAMED_AS_SNAPSHOT.test(name) && !/^\d{20}.\d{10}/.test(name);
}

/** For a `.log` file that starts with a number, a broker opens the segment of that offset, and makes it if need be. */
function strayLog(file: string, names: ReadonlySet<string>): FactOf<"stray-log-file"> {
  const baseOffset = offsetReadFrom(file);
  const effect = baseOffset === null ? "fails" : names.has(offsetFileName(baseOffset, ".log")) ? "ignores" : "creates";
  return { code: "stray-log-file", effect, baseOffset };
}

/** @param isInLogDirectory Whether these files are known to lie in a log directory, where a broker would meet them. */
export function observeFileNames(
  { oddEntries, names }: Listing,
  { name }: PartitionPlace,
  isInLogDirectory: boolean,
): Observation[] {
  const isMetadata = name?.topic === METADATA_TOPIC;
  const files = oddEntries.flatMap((entry) => (entry.isDirectory || entry.failure ? [] : entry.name)).sort();
  const severity = isInLogDirectory ? "error" : "warning";
  const found = files.flatMap((file) => {
    if (isDesktopLitter(file)) return [];
    if (!file.endsWith(".log") || isSegmentName(file))
      return stopsStart(file, isMetadata) ? observe({ code: "stray-file", macFiles: 0 }, severity, { file }) : [];
    const fact = strayLog(file, names);
    return observe(fact, fact.effect === "ignores" ? "warning" : severity, { file });
  });
  // Copying on a Mac adds these, so the broker's own disk probably has none.
  const litter = files.filter((file) => isDesktopLitter(file) && stopsStart(file, isMetadata));
  const [file] = litter;
  if (file !== undefined) found.push(observe({ code: "stray-file", macFiles: litter.length }, "warning", { file }));
  return found;
}
