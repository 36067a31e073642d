// The files of one archive, and any problems found while reading it.

import { baseOffsetInName, isDesktopLitter } from "../../format/files/names.js";
import type { BoundedSource } from "../byte-source.js";
import type { ReadFailure } from "../failures.js";
import { ArchiveCut, ArchiveLimit, type Member } from "./members.js";

/** The contents of a member, wherever the `ArchiveHost` has stored them. */
export interface KeptMember {
  readonly sizeBytes: number;
  readonly isThreadBound: boolean;
  /** Set if it is unpacked again for each read. */
  readonly isReadAgain?: boolean;
  open(): BoundedSource;
}

/** Stores a member's body. If the body is cut short, it may still call `set` with the part that arrived. */
export type KeepMember = (member: Member, set: (file: KeptMember) => void) => Promise<void>;

export interface Archive {
  /** The directory that the archive is shown as. */
  root: string;
  /** What to read: `root`, or the one member of a compressed file. */
  path: string;
  files: Map<string, KeptMember | ReadFailure>;
  directories: Set<string>;
  /** The unreadable members that nothing else would report, by path. */
  failures: Map<string, ReadFailure>;
  /** Set if the archive ends early, or its framing is damaged. */
  cut: { reason: string; lastMember: string | null; isPastLimit?: boolean } | null;
  /** Directories that the cut may have left without some of their files. */
  partial: Set<string>;
}

/**
 * Tracks whether members are in the order that `tar c` writes: each directory's entry, followed by all its contents.
 */
class DirectoryOrder {
  isKept = true;
  private open: string[] = [];
  private readonly seen = new Set<string>();

  add({ parts, kind }: Member): void {
    const directory = kind === "directory" ? parts : parts.slice(0, -1);
    const key = directory.join("/");
    const isOpen = directory.every((part, at) => part === this.open[at]);
    if (!isOpen && (kind !== "directory" || this.seen.has(key))) this.isKept = false;
    this.seen.add(key);
    this.open = directory;
  }

  /** The directories that could still have had more members. */
  get openParts(): string[] {
    return this.open;
  }
}

/** @param pathOf The path of a member, given its parts. */
export async function readArchive(
  members: AsyncIterable<Member>,
  pathOf: (parts: readonly string[]) => string,
  keep: KeepMember,
): Promise<Archive> {
  const root = pathOf([]);
  const contents: Archive = {
    root,
    path: root,
    files: new Map(),
    directories: new Set([root]),
    failures: new Map(),
    cut: null,
    partial: new Set(),
  };
  const { files, directories, failures } = contents;
  const order = new DirectoryOrder();
  const withParents = (parts: readonly string[]): string[] => parts.map((_, at) => pathOf(parts.slice(0, at + 1)));
  let latest: string | null = null;
  try {
    for await (const member of members) {
      const { parts, kind, target } = member;
      // macOS puts one of these before each member, directories included. In a zip they have a tree of their own.
      if (isDesktopLitter(parts.at(-1) ?? "") || parts[0] === "__MACOSX") continue;
      const path = pathOf(parts);
      latest = parts.join("/");
      order.add(member);
      for (const directory of withParents(kind === "directory" ? parts : parts.slice(0, -1)))
        directories.add(directory);
      if (member.sizeBytes === null) contents.path = path;
      if (kind === "directory" || parts.length === 0) continue;
      const original = kind === "hard-link" ? files.get(pathOf(target)) : undefined;
      if (kind === "file") await keep(member, (file) => files.set(path, file));
      else if (original !== undefined) files.set(path, original);
      else {
        const failure = {
          errorCode: "EINVAL",
          reason: member.reason || "It is a hard link to a file that is not in the archive.",
        };
        // A check only looks at files named by offset. Report any other here: it may link to a whole log directory.
        (baseOffsetInName(parts.at(-1) ?? "") === null ? failures : files).set(path, failure);
      }
    }
  } catch (error) {
    if (!(error instanceof ArchiveCut)) throw error;
    contents.cut = {
      reason: error.message,
      lastMember: latest,
      ...(error instanceof ArchiveLimit && { isPastLimit: true }),
    };
    contents.partial = order.isKept ? new Set([root, ...withParents(order.openParts)]) : directories;
  }
  return contents;
}
