// Shows the objects of Aiven's plugin as Kafka's own layout has them: a plain `.log`, with a file for each index.

import { readFromBytes } from "../../base/bytes.js";
import { ioError } from "../../base/errors.js";
import type { Unusable } from "../../format/files/checkpoint.js";
import { INDEXES, MANIFEST, parseObjectName } from "../../format/files/remote-names.js";
import { isTransformed, type Manifest, parseManifest } from "../../format/files/rsm-manifest.js";
import { BoundedSource, bytesAt } from "../byte-source.js";
import { withSource } from "../input.js";
import { MAX_SIDE_FILE_BYTES, readFile, tooLarge } from "../read-file.js";
import { type DirectoryEntry, type FileStatus, type Storage, StorageLayer } from "../storage.js";
import { ChunkReader, type Decrypt, segmentBytesIn } from "./chunk-reader.js";

/** Unwraps a segment's own key. Null if none of the user's keys does. */
export type Keyring = (encryption: NonNullable<Manifest["encryption"]>) => Decrypt | null;

/** One segment, by its manifest. */
export interface AivenSegment {
  manifest: Manifest;
  /** Null if it is not encrypted, or no key opens it. */
  decrypt: Decrypt | null;
  /** The chunks that could not be decoded so far. */
  badChunks: Set<number>;
}

export const isLocked = ({ manifest, decrypt }: AivenSegment): boolean =>
  manifest.encryption !== null && decrypt === null;

/** The code of the error for an index that the `.indexes` object does not hold whole. */
export const BAD_INDEX_CODE = "EBADR";

const MAX_MANIFEST_BYTES = 16 * 1024 * 1024;

/**
 * Its listings are those of `objects`, and it changes only the segments that have been loaded.
 * Each segment stays loaded until it is unloaded.
 */
export class AivenStorage extends StorageLayer {
  /** By the path of their objects, without the suffix. */
  private readonly segments = new Map<string, AivenSegment>();

  constructor(
    readonly objects: Storage,
    readonly keyring: Keyring | null = null,
  ) {
    super(objects);
  }

  /** Reads a segment's manifest. Rejects if that cannot be read, or is of an unknown kind. */
  async load(stem: string): Promise<AivenSegment | Unusable> {
    this.unload(stem);
    const manifest = parseManifest(await readFile(this.objects, stem + MANIFEST, MAX_MANIFEST_BYTES));
    if ("isUnknown" in manifest) throw ioError("ENOTSUP", manifest.reason);
    if ("reason" in manifest) return manifest;
    let decrypt: Decrypt | null | undefined;
    const { keyring } = this;
    const segment = {
      manifest,
      // Unwrapping takes a millisecond, and a reader may need few of the segments that it loads.
      get decrypt(): Decrypt | null {
        if (decrypt === undefined) decrypt = (manifest.encryption && keyring?.(manifest.encryption)) ?? null;
        return decrypt;
      },
      badChunks: new Set<number>(),
    };
    this.segments.set(stem, segment);
    return segment;
  }

  unload(stem: string): void {
    this.segments.delete(stem);
  }

  private partAt(path: string): { segment: AivenSegment; stem: string; suffix: string } | null {
    const suffix = this.segments.size === 0 ? undefined : parseObjectName(this.split(path).name)?.suffix;
    if (suffix === undefined || suffix === MANIFEST || suffix === INDEXES) return null;
    const stem = path.slice(0, -suffix.length);
    const segment = this.segments.get(stem);
    return segment === undefined ? null : { segment, stem, suffix };
  }

  async status(path: string): Promise<FileStatus> {
    const part = this.partAt(path);
    const status = await this.objects.status(path);
    if (part?.suffix !== ".log") return status;
    const { manifest } = part.segment;
    const sizeBytes = isTransformed(manifest) ? segmentBytesIn(manifest, status.sizeBytes) : status.sizeBytes;
    return { ...status, sizeBytes, isThreadBound: true };
  }

  list(directory: string): Promise<DirectoryEntry[]> {
    return this.objects.list(directory);
  }

  open(path: string): Promise<BoundedSource> {
    const part = this.partAt(path);
    return part === null ? this.objects.open(path) : this.openPart(part.segment, part.stem, part.suffix);
  }

  private async openPart(segment: AivenSegment, stem: string, suffix: string): Promise<BoundedSource> {
    const { manifest, decrypt, badChunks } = segment;
    if (isLocked(segment)) throw ioError("ENOKEY", "It is encrypted. Give its key with --remote-key.");
    if (suffix === ".log") {
      const object = await this.objects.open(stem + suffix);
      return isTransformed(manifest)
        ? new BoundedSource(new ChunkReader(object, manifest, decrypt, badChunks))
        : object;
    }
    const span = manifest.indexes.get(suffix);
    if (span === undefined) throw ioError("ENOENT", "The segment has no such index.");
    if (span.sizeBytes > MAX_SIDE_FILE_BYTES) throw tooLarge();
    const stored = await withSource(await this.objects.open(stem + INDEXES), (source) =>
      bytesAt(source, span.position, span.sizeBytes),
    );
    // An empty index is not encrypted.
    const bytes = decrypt === null || stored.length === 0 ? stored : decrypt(stored);
    if (bytes === null || stored.length < span.sizeBytes) throw ioError(BAD_INDEX_CODE, "This index is damaged.");
    return new BoundedSource({
      sizeBytes: bytes.length,
      read: (position, into) => readFromBytes(bytes, position, into),
    });
  }
}
