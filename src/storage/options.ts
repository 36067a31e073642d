import { requireInteger, requireOptions } from "../base/arguments.js";
import { HIGHEST_MAX_BATCH_BYTES } from "../format/batch/open-batch.js";

/** How far a scan has come. */
export interface Progress {
  doneBytes: number;
  /** Null for a stream. */
  totalBytes: number | null;
}

/** Options of everything that reads an input. */
export interface ScanControls {
  /** Rejects the call with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Called as bytes are read, possibly thousands of times a second. */
  onProgress?: ((progress: Progress) => void) | undefined;
  /** The most that a batch may hold, compressed or not, and still be opened. Default 256 MiB; at most 1 GiB. */
  maxBatchBytes?: number | undefined;
}

/** The options that apply to a replay. */
export type ReadControls = Pick<ScanControls, "signal" | "maxBatchBytes">;

/** Options of every check. */
export interface CheckOptions extends ScanControls {
  /** Also decompress every batch and verify its records. */
  deep?: boolean | undefined;
}

export function requireControls(options: Pick<ScanControls, "maxBatchBytes">): void {
  requireOptions(options);
  if (options.maxBatchBytes !== undefined)
    requireInteger("maxBatchBytes", options.maxBatchBytes, 1, HIGHEST_MAX_BATCH_BYTES);
}

export function progressOf(
  { onProgress }: ScanControls,
  sizeBytes: number | undefined,
): ((position: number) => void) | undefined {
  return onProgress && ((doneBytes) => onProgress({ doneBytes, totalBytes: sizeBytes ?? null }));
}
