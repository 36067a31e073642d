import {
  baseOffsetInName,
  isDesktopLitter,
  isKraftSnapshot,
  isSegmentName,
  siblingName,
} from "../format/files/names.js";
import { attempt, type FileStatus, type Storage } from "../storage/storage.js";
import { STANDARD_INPUT, type Target } from "./discover.js";
import type { SegmentPlace } from "./partition-facts.js";

export interface SegmentFile extends SegmentPlace {
  path: string;
  /** Null if the file is gone, or closed to us. */
  status: FileStatus | null;
}

export interface Listing {
  /** The wanted segments, in offset order. */
  segments: SegmentFile[];
  /** Every name in the partition directory. */
  names: ReadonlySet<string>;
}

/** What a target holds now. */
export function listTarget(tree: Storage, target: Target): Listing {
  const { path, directory, file } = target;
  const statusOf = (at: string): FileStatus | null => attempt(() => tree.status(at));
  if (directory === null) {
    const place = {
      file: path === STANDARD_INPUT ? null : file,
      baseOffset: isKraftSnapshot(file ?? "") ? 0n : baseOffsetInName(file ?? ""),
      endOffset: null,
      hasIndex: false,
    };
    return { segments: [{ ...place, path, status: statusOf(path) }], names: new Set() };
  }

  const entries = file === null ? tree.list(directory) : (attempt(() => tree.list(directory)) ?? []);
  const names = new Set(
    entries.filter(({ name, isDirectory }) => !isDirectory && !isDesktopLitter(name)).map(({ name }) => name),
  );
  if (file !== null) names.add(file);
  const files = [...names].filter(isSegmentName).sort();
  const segments = files.flatMap((name, at): SegmentFile[] => {
    if (file !== null && name !== file) return [];
    const segmentPath = file === null ? tree.join(directory, name) : path;
    const range = { baseOffset: baseOffsetInName(name), endOffset: baseOffsetInName(files[at + 1] ?? "") };
    return [
      {
        file: name,
        ...range,
        hasIndex: names.has(siblingName(name, ".index")),
        path: segmentPath,
        status: statusOf(segmentPath),
      },
    ];
  });
  return { segments, names };
}
