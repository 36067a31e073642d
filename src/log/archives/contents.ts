// The files of one archive, and what its reading showed of the archive itself.

import { observeFailure } from "../../features/check/rules/segments.js";
import { type Observation, observe } from "../../findings/observation.js";
import { baseOffsetInName, isDesktopLitter } from "../../format/files/names.js";
import { ArchiveCut, type Member } from "../../storage/archive/members.js";
import type { ReadFailure } from "../partition-facts.js";

/** What a check must know of its archives, beside their files. */
export interface ArchiveNotes {
  roots: string[];
  observations: Observation[];
  /** Directories that a cut may have left without some of their files. */
  partial: Set<string>;
}

export function joinNotes(
  earlier: ArchiveNotes | undefined,
  { roots, observations, partial }: ArchiveNotes,
): ArchiveNotes {
  return {
    roots: [...(earlier?.roots ?? []), ...roots],
    observations: [...(earlier?.observations ?? []), ...observations],
    partial: new Set([...(earlier?.partial ?? []), ...partial]),
  };
}

export function archiveOf(path: string, notes: ArchiveNotes | undefined): string | null {
  return notes?.roots.find((root) => path.startsWith(root) && /^$|^[\\/]/.test(path.slice(root.length))) ?? null;
}

export interface ArchiveContents<File> extends ArchiveNotes {
  files: Map<string, File>;
  directories: Set<string>;
  /** What to check: the archive, or the one member of a gzipped file. */
  path: string;
}

export interface Keeper<File> {
  /** Calls `set` even if the body fails, where a part of the file is of use. */
  keep(member: Member, set: (file: File) => void): Promise<void>;
  /** Null leaves the file out, and reports the failure for the archive instead. */
  unreadable(failure: ReadFailure): File | null;
}

/** Whether members come as `tar c` writes them: each directory's own entry, and then all that is in it. */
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

  /** The directories that more members could have followed in. */
  get openParts(): string[] {
    return this.open;
  }
}

/** @param pathOf The path of a member, given its parts. */
export async function readContents<File>(
  members: AsyncIterable<Member>,
  pathOf: (parts: readonly string[]) => string,
  keeper: Keeper<File>,
): Promise<ArchiveContents<File>> {
  const root = pathOf([]);
  const contents: ArchiveContents<File> = {
    files: new Map(),
    directories: new Set([root]),
    path: root,
    roots: [root],
    observations: [],
    partial: new Set(),
  };
  const { files, directories, observations } = contents;
  const order = new DirectoryOrder();
  const withParents = (parts: readonly string[]): string[] => parts.map((_, at) => pathOf(parts.slice(0, at + 1)));
  let latest: string | null = null;
  try {
    for await (const member of members) {
      const { parts, kind, target } = member;
      // macOS puts one of these before each member, directories included.
      if (isDesktopLitter(parts.at(-1) ?? "")) continue;
      const path = pathOf(parts);
      latest = parts.join("/");
      order.add(member);
      for (const directory of withParents(kind === "directory" ? parts : parts.slice(0, -1)))
        directories.add(directory);
      if (member.sizeBytes === null) contents.path = path;
      if (kind === "directory" || parts.length === 0) continue;
      const original = kind === "hard-link" ? files.get(pathOf(target)) : undefined;
      if (kind === "file") await keeper.keep(member, (file) => files.set(path, file));
      else if (original !== undefined) files.set(path, original);
      else {
        const failure = {
          errorCode: "EINVAL",
          reason: member.reason || "It is a hard link to a file that is not in the archive.",
        };
        // A check would pass over any other name, though it may be a link to a whole log directory.
        const file = baseOffsetInName(parts.at(-1) ?? "") !== null ? keeper.unreadable(failure) : null;
        if (file !== null) files.set(path, file);
        else observations.push(observeFailure(path, failure));
      }
    }
  } catch (error) {
    if (!(error instanceof ArchiveCut)) throw error;
    observations.push(
      observe({ code: "cut-archive", reason: error.message, lastMember: latest }, "warning", { file: root }),
    );
    contents.partial = order.isKept ? new Set([root, ...withParents(order.openParts)]) : directories;
  }
  return contents;
}
