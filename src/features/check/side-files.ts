import type { Observation } from "../../findings/observation.js";
import { isOffsetFile, parseKraftSnapshotName } from "../../format/files/names.js";
import { MAX_SIDE_FILE_BYTES, TOO_LARGE } from "../../log/log-directory.js";
import type { SegmentFile } from "../../log/partition.js";
import type { LogDirectoryEvidence, SideFiles } from "../../log/partition-facts.js";
import type { ScanOutcome } from "../../scan/scan-file.js";
import type { SegmentScan } from "../../scan/summary.js";
import { failureOf, readSideFile, type Storage } from "../../storage/storage.js";
import { observeFailure } from "./rules/segments.js";
import { EPOCH_FILE, METADATA_FILE, QUORUM_FILE } from "./rules/side-files.js";

const isSmallFile = (name: string): boolean =>
  isOffsetFile(name, ".snapshot") ||
  isOffsetFile(name, ".txnindex") ||
  [EPOCH_FILE, METADATA_FILE, QUORUM_FILE].includes(name);

/** Reads a partition's other files. Call it after the scans: a broker writes these no sooner than the log. */
export async function readSideFiles(
  tree: Storage,
  directory: string,
  names: ReadonlySet<string>,
  evidence: LogDirectoryEvidence & Pick<SideFiles, "topic">,
  scan: (file: SegmentFile) => Promise<ScanOutcome>,
): Promise<{ side: SideFiles; failures: Observation[] }> {
  const [contents, kraftSnapshots, failures] = [
    new Map<string, Uint8Array>(),
    new Map<string, SegmentScan>(),
    [] as Observation[],
  ];
  for (const file of [...names].sort()) {
    if (!isSmallFile(file) && parseKraftSnapshotName(file) === null) continue;
    const path = tree.join(directory, file);
    let outcome: ScanOutcome | null = null;
    try {
      if (!isSmallFile(file))
        outcome = await scan({
          file,
          path,
          baseOffset: 0n,
          endOffset: null,
          hasIndex: false,
          status: tree.status(path),
        });
      else {
        const { bytes, sizeBytes } = await readSideFile(tree, path, MAX_SIDE_FILE_BYTES);
        if (sizeBytes > MAX_SIDE_FILE_BYTES) outcome = { failure: TOO_LARGE };
        else contents.set(file, bytes);
      }
    } catch (error) {
      outcome = { failure: failureOf(error) };
    }
    if (outcome !== null && "scan" in outcome) kraftSnapshots.set(file, outcome.scan);
    else if (outcome !== null && outcome.failure.errorCode !== "ENOENT")
      failures.push(observeFailure(file, outcome.failure));
  }
  return { side: { ...evidence, names, contents, kraftSnapshots }, failures };
}
