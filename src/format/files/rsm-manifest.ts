// The manifest that Aiven's plugin writes last for each segment. It says how the other two objects are laid out.

import { decodeBase64, int32At } from "../../base/bytes.js";
import { MAX_INT32 } from "../../base/longs.js";
import { hasFields, isText, oneOf, type Test, upTo } from "../../base/shape.js";
import type { Span } from "../../base/span.js";
import { decodeLossily } from "../../base/utf8.js";
import { zstdDecompress } from "../../kernel/zstd.js";
import { type EpochEntry, type Unusable, wholeFileCauseOf } from "./checkpoint.js";
import { REMOTE_EPOCHS } from "./remote-names.js";

export interface Manifest {
  /** The segment's size before it was compressed or encrypted. */
  segmentBytes: number;
  /** The same for each chunk but the last. */
  chunkBytes: number;
  chunks: number;
  /** Where a chunk starts in the `.log` object. One past the last chunk, it gives that object's size. */
  positionOf(chunk: number): number;
  isCompressed: boolean;
  encryption: { keyId: string; wrappedKey: Uint8Array; aad: Uint8Array } | null;
  /** The parts of the `.indexes` object, by the suffix that each has in Kafka's layout. */
  indexes: ReadonlyMap<string, Span>;
  /** Null in the manifests of early versions of the plugin, and where an offset is too large for a JSON number. */
  segment: { id: string; lastOffset: bigint; epochs: EpochEntry[] } | null;
}

/** A manifest that may well be sound, though this version of segscan cannot use it. */
export type UnknownManifest = Unusable & { isUnknown: true };

export const MAX_CHUNK_BYTES = 256 * 1024 * 1024;
const MAX_TABLE_BYTES = 16 * 1024 * 1024;

const INDEX_SUFFIXES = {
  offset: ".index",
  timestamp: ".timeindex",
  producerSnapshot: ".snapshot",
  leaderEpoch: REMOTE_EPOCHS,
  transaction: ".txnindex",
};

type Part = { position: number; size: number };
type Chunks = { originalChunkSize: number; originalFileSize: number };
type FixedChunks = { type: "fixed"; transformedChunkSize: number; finalTransformedChunkSize: number };
type VariableChunks = { type: "variable"; transformedChunks: string };

interface Stored {
  chunkIndex: Chunks & (FixedChunks | VariableChunks);
  segmentIndexes: Record<keyof typeof INDEX_SUFFIXES, Part | null | undefined>;
  compression: boolean;
  encryption?: { dataKey: string; aad: string } | null;
  remoteLogSegmentMetadata?: unknown;
}

interface StoredSegment {
  remoteLogSegmentId: { id: string };
  endOffset: number;
  segmentLeaderEpochs: Record<string, number>;
}

const isSize = upTo(MAX_INT32);
const optional =
  (test: Test): Test =>
  (value) =>
    value == null || test(value);
const isBase64 = (value: unknown): boolean =>
  isText(value) && /^[A-Za-z0-9+/]*={0,2}$/.test(value) && value.length % 4 === 0;
const isPart = hasFields<Part>({ position: isSize, size: isSize });
const hasSizes = hasFields<Chunks>({
  originalChunkSize: (value) => isSize(value) && value !== 0,
  originalFileSize: isSize,
});
const isFixed = hasFields<FixedChunks>({
  type: oneOf("fixed"),
  transformedChunkSize: isSize,
  finalTransformedChunkSize: isSize,
});
const isVariable = hasFields<VariableChunks>({ type: oneOf("variable"), transformedChunks: isBase64 });
const isStored = hasFields<Stored>({
  chunkIndex: (value) => hasSizes(value) && (isFixed(value) || isVariable(value)),
  segmentIndexes: hasFields<Stored["segmentIndexes"]>({
    offset: isPart,
    timestamp: isPart,
    producerSnapshot: isPart,
    leaderEpoch: isPart,
    transaction: optional(isPart),
  }),
  compression: oneOf(true, false),
  encryption: optional(
    hasFields({ dataKey: (value) => isText(value) && isBase64(/^[^:]+:(.+)$/.exec(value)?.[1]), aad: isBase64 }),
  ),
  remoteLogSegmentMetadata: () => true,
});
const isStoredSegment = hasFields<StoredSegment>({
  remoteLogSegmentId: hasFields({ id: isText }),
  endOffset: Number.isSafeInteger,
  segmentLeaderEpochs: (value) => value instanceof Object && Object.values(value).every(Number.isSafeInteger),
});
const hasVersion = hasFields<{ version: string }>({ version: isText });

/** The table is a count, a base, a width, each size but the last as its distance from the base, and the last size. */
function variablePositions(encoded: string, chunks: number): Float64Array | null {
  const table = zstdDecompress(decodeBase64(encoded), Math.min(13 + 4 * chunks, MAX_TABLE_BYTES));
  if (typeof table === "number" || int32At(table, 0) !== chunks) return null;
  const [base, width = 0] = [int32At(table, 4), table[8]];
  if (chunks > 1 && (width < 1 || width > 4)) return null;
  if (table.length !== (chunks > 1 ? 13 + width * (chunks - 1) : 4 + 4 * chunks)) return null;
  const positions = new Float64Array(chunks + 1);
  for (let chunk = 0; chunk < chunks; chunk++) {
    const sizeBytes =
      chunk === chunks - 1
        ? int32At(table, table.length - 4)
        : base + (int32At(table, 9 + width * chunk) >>> (32 - 8 * width));
    if (sizeBytes <= 0) return null;
    positions[chunk + 1] = (positions[chunk] as number) + sizeBytes;
  }
  return positions;
}

function positionsOf(index: Stored["chunkIndex"], chunks: number): Manifest["positionOf"] | null {
  if (index.type === "fixed") {
    const { transformedChunkSize: sizeBytes, finalTransformedChunkSize: lastBytes } = index;
    return (chunk) => (chunk < chunks || chunk === 0 ? chunk * sizeBytes : (chunks - 1) * sizeBytes + lastBytes);
  }
  const positions = variablePositions(index.transformedChunks, chunks);
  return positions && ((chunk) => positions[chunk] as number);
}

function segmentOf(stored: unknown): Manifest["segment"] {
  if (!isStoredSegment(stored)) return null;
  const epochs = Object.entries(stored.segmentLeaderEpochs).map(([epoch, offset]) => ({
    epoch: Number(epoch),
    startOffset: BigInt(offset),
  }));
  return { id: stored.remoteLogSegmentId.id, lastOffset: BigInt(stored.endOffset), epochs };
}

export function parseManifest(bytes: Uint8Array): Manifest | Unusable | UnknownManifest {
  let stored: unknown;
  try {
    stored = JSON.parse(decodeLossily(bytes));
  } catch {
    return { reason: wholeFileCauseOf(bytes) ?? "its JSON is cut or broken" };
  }
  if (hasVersion(stored) && stored.version !== "1")
    return { reason: "The manifest is of a version that segscan does not know.", isUnknown: true };
  if (!isStored(stored)) return { reason: "a field is missing or malformed" };
  const { chunkIndex, segmentIndexes, compression: isCompressed, encryption } = stored;
  const { originalFileSize: segmentBytes } = chunkIndex;
  const chunkBytes = Math.max(Math.min(chunkIndex.originalChunkSize, segmentBytes), 1);
  if ((isCompressed || encryption) && chunkBytes > MAX_CHUNK_BYTES)
    return { reason: "Its chunks are larger than the limit of 256 MiB.", isUnknown: true };
  const chunks = Math.ceil(segmentBytes / chunkBytes);
  const positionOf = positionsOf(chunkIndex, chunks);
  if (positionOf === null) return { reason: "its table of chunks is damaged" };
  const parts = Object.entries(INDEX_SUFFIXES).flatMap(([name, suffix]): [string, Span][] => {
    const part = segmentIndexes[name as keyof typeof INDEX_SUFFIXES];
    return part ? [[suffix, { position: part.position, sizeBytes: part.size }]] : [];
  });
  const [keyId = "", key = ""] = encryption?.dataKey.split(":") ?? [];
  return {
    segmentBytes,
    chunkBytes,
    chunks,
    positionOf,
    isCompressed,
    encryption: encryption ? { keyId, wrappedKey: decodeBase64(key), aad: decodeBase64(encryption.aad) } : null,
    indexes: new Map(parts),
    segment: segmentOf(stored.remoteLogSegmentMetadata),
  };
}

/** Whether the `.log` object is anything but the segment itself. */
export const isTransformed = ({ isCompressed, encryption }: Manifest): boolean => isCompressed || encryption !== null;
