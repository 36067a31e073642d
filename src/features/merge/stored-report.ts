// Reads back what `check --json` printed.

import { messageOf } from "../../base/errors.js";
import type { OffsetRange } from "../../base/ranges.js";
import { hasFields, isCount, isNestedWithin, isText, listOf, oneOf, orNull, upTo } from "../../base/shape.js";
import type { Severity } from "../../findings/observation.js";
import { type Verdict, verdictFor, worstVerdict } from "../../findings/verdict.js";
import type { Unusable } from "../../format/files/checkpoint.js";
import type { Replicas } from "../check/assignment.js";
import { isDigest } from "../check/digest-string.js";
import type { PartitionReport, Scope } from "../check/report.js";
import { DEPTHS, type Depth } from "../check/result.js";
import { MAX_SHARDS, type Shard } from "../check/shard.js";

/** The fields that a merge reads. A finding keeps all its others too. */
export interface StoredFinding {
  code: string;
  severity: Severity;
  file: string | null;
  message: string;
  lostOffsets: { first: string | null; last: string | null } | null;
  details?: Readonly<Record<string, unknown>> | null;
}

export interface StoredPartition extends Omit<PartitionReport, "findings" | "segments" | "archive" | "remote"> {
  findings: StoredFinding[];
  assignment?: unknown;
  remote?: unknown;
}

export interface StoredNode {
  clusterId: string | null;
  nodeId: number | null;
  metadata: { offset: string; brokersWithReplicas: number[] } | null;
}

export interface StoredReport extends Scope {
  /** Absent from a report with no log directory, and from one of an earlier release. */
  nodes?: StoredNode[];
  verdict: Verdict;
  depth: Depth;
  findings: StoredFinding[];
  partitions: StoredPartition[];
}

/** A real report is under 10 deep. A finding's details are printed again, and a deep one would overflow the stack. */
const MAX_LEVELS = 32;

const isOffset = (value: unknown): value is string => isText(value) && /^-?\d{1,20}$/.test(value);
const isVerdict = oneOf("healthy", "damaged", "incomplete");
const isFinding = hasFields<Omit<StoredFinding, "details">>({
  code: isText,
  severity: oneOf("error", "warning", "info"),
  file: orNull(isText),
  message: isText,
  lostOffsets: orNull(hasFields<OffsetRange>({ first: orNull(isOffset), last: orNull(isOffset) })),
});
const isPartition = hasFields<Omit<StoredPartition, "assignment" | "remote">>({
  path: isText,
  topic: orNull(isText),
  partition: orNull(isCount),
  brokerId: orNull(Number.isFinite),
  verdict: isVerdict,
  batches: isCount,
  sizeBytes: isCount,
  digest: orNull((value) => isText(value) && isDigest(value)),
  findings: listOf(isFinding),
});
const isNode = hasFields<StoredNode>({
  clusterId: orNull(isText),
  nodeId: orNull(Number.isFinite),
  metadata: orNull(
    hasFields<NonNullable<StoredNode["metadata"]>>({ offset: isOffset, brokersWithReplicas: listOf(Number.isFinite) }),
  ),
});
export const hasReplicas = hasFields<Replicas>({
  replicas: listOf(Number.isFinite),
  inSync: listOf(Number.isFinite),
  leader: orNull(Number.isFinite),
});
const hasShardFields = hasFields<Shard>({ index: isCount, count: upTo(MAX_SHARDS) });
const isReport = hasFields<StoredReport>({
  verdict: isVerdict,
  depth: oneOf(...DEPTHS),
  host: orNull(isText),
  paths: listOf(isText),
  topics: listOf(isText),
  shard: orNull((value) => hasShardFields(value) && value.index < value.count),
  findings: listOf(isFinding),
  partitions: listOf(isPartition),
  nodes: (value) => value === undefined || listOf(isNode)(value),
});
const isAnyReport = hasFields<{ schemaVersion: number; depth: string }>({ schemaVersion: isCount, depth: isText });

/** A stored verdict can only add to what the findings show: a later release may know of more that was not read. */
function recomputed(stored: readonly Verdict[], findings: readonly StoredFinding[]): Verdict {
  return worstVerdict([...stored, ...findings.map(({ code, severity }) => verdictFor(code, severity))]);
}

function withTrueVerdicts(report: StoredReport): StoredReport {
  for (const partition of report.partitions) partition.verdict = recomputed([partition.verdict], partition.findings);
  const verdicts = [report, ...report.partitions].map(({ verdict }) => verdict);
  return { ...report, verdict: recomputed(verdicts, report.findings) };
}

export function parseReport(text: string): StoredReport | Unusable {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    if (text.trim() === "") return { reason: "it is empty" };
    return { reason: /^\s*\{/.test(text) ? `its JSON is cut or broken (${messageOf(error)})` : "it is not JSON" };
  }
  if (!isNestedWithin(value, MAX_LEVELS)) return { reason: `it is nested more than ${MAX_LEVELS} levels deep` };
  if (!isAnyReport(value)) return { reason: "it is some other kind of JSON" };
  if (value.schemaVersion !== 1)
    return { reason: `it has schema version ${value.schemaVersion}, which needs a newer segscan` };
  if (value.depth === "startup") return { reason: "it is from check --startup, which reads only what a start reads" };
  if ("hosts" in value) return { reason: "it is the result of a merge, so give the reports that it came from" };
  return isReport(value) ? withTrueVerdicts(value) : { reason: "a field is missing or malformed" };
}

const offsetOf = (text: unknown): bigint | null => (isOffset(text) ? BigInt(text) : null);

/** The offsets that a finding shows to be unreadable, or missing without any damaged bytes. */
export function lackedBy({
  code,
  lostOffsets,
  details,
}: Pick<StoredFinding, "code" | "lostOffsets" | "details">): OffsetRange | null {
  if (lostOffsets !== null) return { first: offsetOf(lostOffsets.first), last: offsetOf(lostOffsets.last) };
  if (!details) return null;
  if (code === "offset-gap") return { first: offsetOf(details.firstOffset), last: offsetOf(details.lastOffset) };
  const end = code === "log-too-short" ? offsetOf(details.recordedOffset) : null;
  return end === null ? null : { first: offsetOf(details.logEndOffset), last: end - 1n };
}
