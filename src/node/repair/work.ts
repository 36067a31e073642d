// What the write path is given, by a repair or by a rebuild.

import type { FilePart } from "../../features/repair/file-parts.js";
import type { Changes } from "../../features/repair/files.js";

export interface DirectoryWork {
  /** It is made if it does not exist. The directory above it must then be part of the work too. */
  path: string;
  /** Names its folders in the backup and the quarantine. */
  name: string;
  /** Where its files go below `--out`. Empty for the top. */
  place: string;
  /** False for a log directory, of which only the changed files are written. */
  isPartition: boolean;
  changes: Changes;
  quarantine: ReadonlyMap<string, readonly FilePart[]>;
  /** Throws unless the directory is right with these files, by name, in place of its own. Null removes one. */
  verify(staged: ReadonlyMap<string, string | null>): Promise<void>;
}

/** A rename within one directory. Both paths are absolute. */
export interface Rename {
  from: string;
  to: string;
}
