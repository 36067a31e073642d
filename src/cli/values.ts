// Parsers for the values of flags. Commander prints what they throw, after the flag's name.

import { type Command, InvalidArgumentError, Option } from "commander";
import { UsageError } from "../base/errors.js";
import { MAX_INT64 } from "../base/longs.js";
import { MAX_SHARDS, type Shard } from "../features/check/shard.js";
import { type Choices, OUTCOMES } from "../features/repair/steps.js";
import { HIGHEST_MAX_BATCH_BYTES } from "../format/batch/open-batch.js";
import { isUuid } from "../format/files/text-files.js";
import { ZERO_UUID } from "../format/messages/schema.js";
import type { RemoteOptions } from "../node/disk-logs.js";
import { MAX_JOBS } from "../node/threads.js";
import { STANDARD_INPUT } from "../storage/storage.js";
import { formatSize } from "../text/units.js";

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^-?\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

export function offset(text: string): bigint {
  if (/^\d{1,20}$/.test(text) && BigInt(text) <= MAX_INT64) return BigInt(text);
  throw new InvalidArgumentError("Give an offset: digits alone, from 0 to 2^63 - 1.");
}

/** K, M and G are powers of 1024, as are KiB, MiB and GiB; kB, MB and GB are powers of 1000. */
export function size(maxBytes = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const [, number, prefix = "", suffix = ""] =
      /^(\d+(?:\.\d+)?) ?([kmgt]?)(ib|b|)(?:\/s)?$/.exec(text.toLowerCase()) ?? [];
    const sizeBytes = Math.round(Number(number) * (suffix === "b" ? 1000 : 1024) ** " kmgt".indexOf(prefix || " "));
    if (!(sizeBytes >= 1)) throw new InvalidArgumentError("Give a size such as 500K, 100M or 1G.");
    if (sizeBytes > maxBytes) throw new InvalidArgumentError(`The maximum is ${formatSize(maxBytes)}.`);
    return sizeBytes;
  };
}

export function shardOf(text: string): Shard {
  const [index = Number.NaN, count = 0] = /^(\d+)\/(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index < count && count <= MAX_SHARDS) return { index, count };
  throw new InvalidArgumentError(`Give I/N, such as 0/4: I is from 0 to N - 1, and N is at most ${MAX_SHARDS}.`);
}

/** For a flag that may be given several times. */
export function repeated<T>(parse: (text: string) => T | T[]): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => earlier.concat(parse(text));
}

export function topicOption(): Option {
  const collect = repeated((text) => text.split(",").map((topic) => topic.trim()));
  return new Option("--topic <name>", "only this topic; repeat it, or separate names with commas").argParser(collect);
}

export function jobsOption(): Option {
  return new Option("-j, --jobs <count>", "threads that scan (default: the cores, up to 8)").argParser(
    wholeNumber(1, MAX_JOBS),
  );
}

export function maxBatchBytesOption(): Option {
  return new Option("--max-batch-bytes <size>", "the most that one batch may decompress to (default: 256M)").argParser(
    size(HIGHEST_MAX_BATCH_BYTES),
  );
}

export function refuseTerminalInput(paths: readonly string[]): void {
  if (paths.includes(STANDARD_INPUT) && process.stdin.isTTY)
    throw new UsageError("- reads standard input, which is a terminal. Pipe a file in, or give its path.");
}

export interface RemoteFlags {
  remote?: string;
  remoteKey?: string[];
}

function bucketPath(text: string): string {
  if (text === "") throw new InvalidArgumentError("Give a directory, or s3://BUCKET/PREFIX.");
  return text;
}

export function withRemoteFlags(command: Command): Command {
  return command
    .option("--remote <bucket>", "the logs' tiered storage: a directory, or s3://BUCKET/PREFIX", bucketPath)
    .option("--remote-key <file>", "the private key of encrypted objects, in PEM; repeatable", repeated(String));
}

export const tieredOf = ({ remote, remoteKey }: RemoteFlags): RemoteOptions => ({ remote, remoteKeys: remoteKey });

export function directory(text: string): string {
  if (text === "") throw new InvalidArgumentError("Give a directory.");
  return text;
}

export function topicId(text: string): string {
  if (isUuid(text) && text !== ZERO_UUID) return text;
  throw new InvalidArgumentError("Give the 22 characters that kafka-topics --describe shows as TopicId.");
}

export type Outcomes = NonNullable<Choices["outcomes"]>;

export function outcome(text: string, earlier: Outcomes = new Map()): Outcomes {
  const [, key = "", word] = /^(?:(.+:\d+)=)?(\w+)$/s.exec(text) ?? [];
  const decision = OUTCOMES.find((known) => known === word);
  if (decision === undefined)
    throw new InvalidArgumentError(
      "Give commit, abort or unknown: alone for every transaction, or after one as in orders-0:1200=abort.",
    );
  if ((earlier.get(key) ?? decision) !== decision)
    throw new InvalidArgumentError("It contradicts an earlier --outcome.");
  return new Map([...earlier, [key, decision]]);
}

/** Flags as they would be typed again, so that a suggested command makes the same plan. */
export function flagWords(flags: Readonly<Record<string, unknown>>): string[] {
  return Object.entries(flags).flatMap(([flag, values]) =>
    typeof values === "boolean"
      ? values
        ? flag
        : []
      : [values ?? []].flat().flatMap((value) => [flag, String(value)]),
  );
}

export const outcomeWords = (outcomes: Outcomes = new Map()): string[] =>
  Array.from(outcomes, ([key, decision]) => (key === "" ? decision : `${key}=${decision}`));
