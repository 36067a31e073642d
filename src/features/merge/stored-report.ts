// Reads back what `check --json` printed.

import { messageOf } from "../../base/errors.js";
import type { OffsetRange } from "../../base/ranges.js";
import type { Severity } from "../../findings/observation.js";
import type { Verdict } from "../../findings/verdict.js";
import type { Unusable } from "../../format/files/checkpoint.js";
import { isDigest } from "../check/digest-string.js";
import type { PartitionReport, Scope } from "../check/report.js";
import type { Depth } from "../check/result.js";
import { MAX_SHARDS } from "../check/shard.js";

/** The fields that a merge reads. A finding keeps all its others too. */
export interface StoredFinding {
  code: string;
  severity: Severity;
  file: string | null;
  message: string;
  lostOffsets: { first: string | null; last: string | null } | null;
  details?: unknown;
}

export interface StoredPartition extends Omit<PartitionReport, "findings" | "segments" | "archive"> {
  findings: StoredFinding[];
}

export interface StoredReport extends Scope {
  verdict: Verdict;
  depth: Depth;
  findings: StoredFinding[];
  partitions: StoredPartition[];
}

type Fields = Readonly<Record<string, unknown>>;

export const isFields = (value: unknown): value is Fields => typeof value === "object" && value !== null;
const isText = (value: unknown): value is string => typeof value === "string";
const isTextOrNull = (value: unknown): boolean => value === null || isText(value);
const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
export const isOffset = (value: unknown): value is string => isText(value) && /^-?\d{1,20}$/.test(value);
const isOffsetOrNull = (value: unknown): boolean => value === null || isOffset(value);
const isVerdict = (value: unknown): boolean => value === "healthy" || value === "damaged" || value === "incomplete";
const isListOf = (value: unknown, isItem: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.every(isItem);

function isFinding(value: unknown): boolean {
  if (!isFields(value)) return false;
  const { code, severity, file, message, lostOffsets: lost } = value;
  return (
    isText(code) &&
    (severity === "error" || severity === "warning" || severity === "info") &&
    isTextOrNull(file) &&
    isText(message) &&
    (lost === null || (isFields(lost) && isOffsetOrNull(lost.first) && isOffsetOrNull(lost.last)))
  );
}

function isPartition(value: unknown): boolean {
  return (
    isFields(value) &&
    isText(value.path) &&
    isTextOrNull(value.topic) &&
    (value.partition === null || isCount(value.partition)) &&
    (value.brokerId === null || typeof value.brokerId === "number") &&
    isVerdict(value.verdict) &&
    isCount(value.batches) &&
    isCount(value.sizeBytes) &&
    (value.digest === null || (isText(value.digest) && isDigest(value.digest))) &&
    isListOf(value.findings, isFinding)
  );
}

function isShard(value: unknown): boolean {
  return (
    isFields(value) &&
    isCount(value.index) &&
    isCount(value.count) &&
    value.index < value.count &&
    value.count <= MAX_SHARDS
  );
}

export function parseReport(text: string): StoredReport | Unusable {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    if (text.trim() === "") return { reason: "it is empty" };
    return { reason: /^\s*\{/.test(text) ? `its JSON is cut or broken (${messageOf(error)})` : "it is not JSON" };
  }
  if (!isFields(value) || !isCount(value.schemaVersion) || !("depth" in value))
    return { reason: "it is some other kind of JSON" };
  if (value.schemaVersion !== 1)
    return { reason: `it has schema version ${value.schemaVersion}, which needs a newer segscan` };
  if ("hosts" in value) return { reason: "it is the result of a merge, so give the reports that it came from" };
  const isWhole =
    isVerdict(value.verdict) &&
    (value.depth === "batches" || value.depth === "records") &&
    isTextOrNull(value.host) &&
    isListOf(value.paths, isText) &&
    isListOf(value.topics, isText) &&
    (value.shard === null || isShard(value.shard)) &&
    isListOf(value.findings, isFinding) &&
    isListOf(value.partitions, isPartition);
  return isWhole ? (value as unknown as StoredReport) : { reason: "a field is missing or malformed" };
}

const offsetOf = (text: unknown): bigint | null => (isOffset(text) ? BigInt(text) : null);

/** The offsets that a finding shows to be unreadable, or missing without any damaged bytes. */
export function lackedBy({ code, lostOffsets, details }: StoredFinding): OffsetRange | null {
  if (lostOffsets !== null) return { first: offsetOf(lostOffsets.first), last: offsetOf(lostOffsets.last) };
  if (!isFields(details)) return null;
  if (code === "offset-gap") return { first: offsetOf(details.firstOffset), last: offsetOf(details.lastOffset) };
  const end = code === "log-too-short" ? offsetOf(details.recordedOffset) : null;
  return end === null ? null : { first: offsetOf(details.logEndOffset), last: end - 1n };
}
