// The small text files of a log directory, parsed exactly as leniently as Kafka parses them.

import { decodeLossily } from "../../base/utf8.js";
import { ZERO_UUID } from "../messages/schema.js";
import { linesOf, parseJavaInteger, type Unusable, wholeFileCauseOf } from "./checkpoint.js";
import { parseProperties } from "./properties.js";

/** Whether the text is a uuid as Kafka prints one. */
export function isUuid(text: string): boolean {
  return /^[\w-]{22}(==)?$/.test(text);
}

export function encodePartitionMetadata(topicId: string): Uint8Array {
  return new TextEncoder().encode(`version: 0\ntopic_id: ${topicId}`);
}

export function parsePartitionMetadata(bytes: Uint8Array): { topicId: string } | Unusable {
  const [version, topicId] = linesOf(bytes)
    .slice(0, 2)
    .map((line) => line.split(/:\s+/))
    .map((parts) => (parts.length === 2 ? parts[1] : undefined));
  if ((parseJavaInteger(version, 32) ?? -1n) < 0n)
    return { reason: wholeFileCauseOf(bytes) ?? "its first line gives no version" };
  if (topicId === undefined || !isUuid(topicId)) return { reason: "its second line has no complete topic id" };
  return topicId === ZERO_UUID ? { reason: "its topic id is zero" } : { topicId };
}

export interface MetaProperties {
  isKraft: boolean;
  clusterId: string | null;
  nodeId: string | null;
  directoryId: string | null;
}

export function encodeMetaProperties(clusterId: string, nodeId: number, directoryId: string): Uint8Array {
  return new TextEncoder().encode(
    `version=1\ncluster.id=${clusterId}\nnode.id=${nodeId}\ndirectory.id=${directoryId}\n`,
  );
}

/** Kafka keeps the first hundred ids for itself. */
export const isReservedId = (id: string): boolean => /^A{20}[A-Y]/.test(id);

/** Where `isFatal` is set the file parses, and the node then exits. Otherwise only its directory fails. */
export function parseMetaProperties(bytes: Uint8Array): MetaProperties | (Unusable & { isFatal?: boolean }) {
  const properties = parseProperties(bytes);
  const version = parseJavaInteger(properties.get("version")?.trim() ?? "0", 32);
  if (version !== 0n && version !== 1n) return { reason: "its version is neither 0 nor 1" };
  const idKey = version === 1n ? "node.id" : "broker.id";
  const [nodeId = null, clusterId = null, directoryId = null] = [idKey, "cluster.id", "directory.id"].map((key) =>
    properties.get(key),
  );
  if (directoryId !== null && !isUuid(directoryId)) return { reason: "its directory.id is not a uuid" };
  if (parseJavaInteger(nodeId ?? undefined, 32) === null)
    return {
      reason: wholeFileCauseOf(bytes) ?? `it has no usable ${idKey}`,
      isFatal: version === 0n && nodeId === null,
    };
  if (version === 1n && clusterId === null) return { reason: "it has no cluster.id" };

  if (directoryId !== null && isReservedId(directoryId))
    return { reason: "its directory.id is a reserved one", isFatal: true };
  return { isKraft: version === 1n, clusterId, nodeId, directoryId: directoryId?.slice(0, 22) ?? null };
}

export interface QuorumState {
  leaderId: number;
  leaderEpoch: number;
  /** Only a static quorum's are listed here. */
  voters: number[];
}

/** Kafka reads only the first line. */
export function parseQuorumState(bytes: Uint8Array): QuorumState | Unusable {
  try {
    const line = decodeLossily(bytes).split(/[\r\n]/, 1)[0] ?? "";
    const { data_version, leaderId, leaderEpoch } = (JSON.parse(line) ?? {}) as Record<string, unknown>;
    if (![0, 1].includes(data_version as number) || typeof leaderId !== "number" || typeof leaderEpoch !== "number")
      return { reason: "it lacks a known data_version, leaderId or leaderEpoch" };
    return { leaderId, leaderEpoch, voters: Array.from(line.matchAll(/"voterId":\s*(\d+)/g), ([, id]) => Number(id)) };
  } catch {
    return { reason: wholeFileCauseOf(bytes) ?? "its first line is not complete JSON" };
  }
}

/** The id in a `partition.metadata`, if that is usable. */
export function topicIdIn(bytes: Uint8Array | null | undefined): string | null {
  const parsed = bytes && parsePartitionMetadata(bytes);
  return parsed && "topicId" in parsed ? parsed.topicId : null;
}

/** The last offset that Graylog has processed from its journal. Null before its first commit. */
export function parseReadOffset(bytes: Uint8Array): { offset: bigint | null } | Unusable {
  const [line] = linesOf(bytes);
  // Graylog trims control characters too, but a byte order mark is none.
  const offset = parseJavaInteger(line?.replace(/^[\0- ]+|[\0- ]+$/g, ""), 64);
  return offset !== null || line === undefined
    ? { offset }
    : { reason: wholeFileCauseOf(bytes) ?? "its first line is not a number" };
}
