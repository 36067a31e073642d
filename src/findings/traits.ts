// What each finding code means for the rest of the program. Other code looks traits up here, and keeps no list of
// codes.

import type { FindingCode } from "./facts.js";
import type { Observation } from "./observation.js";

export interface Traits {
  /**
   * `lost`: damaged bytes, whose records cannot be read. `absent`: offsets are missing, with no damaged bytes.
   * `unread`: something was not checked, so the verdict is at best incomplete. `intact`: no record is affected.
   */
  records: "lost" | "absent" | "unread" | "intact";
  /**
   * What a broker's start does about it, when it is an error. `cuts`: recovery truncates the log there. `splits`:
   * recovery can split or empty the segment. `fails`: the node exits. `offline`: its log directory fails.
   * `strays`: the partition is set aside. `empties`: the partition comes back empty.
   */
  start: "cuts" | "splits" | "fails" | "offline" | "strays" | "empties" | "passes";
  /** Whether a coordinator can load a partition that has it. `by-length`: only if its length fields are intact. */
  load: "fails" | "by-length" | "passes";
  /**
   * What `repair` does. `restore`: brings the batches back, or else drops them. `rebuild`: writes the file again, even
   * for a warning. `regroup`: moves the batches to segments whose names fit. `fill`: looks for the offsets in replicas.
   */
  repair: "restore" | "rebuild" | "regroup" | "fill" | "none";
  /**
   * How `check` rules out a running broker as the cause. An error always needs a second read of the partition.
   * `reread`: a warning needs a second read too.
   * `rescan`: the second read also rescans the segment, since one scan reads these fields only once.
   * `relist`: every severity needs a second read, since files were being created or deleted.
   * `normal`: nothing more.
   */
  live: "reread" | "rescan" | "relist" | "normal";
  /** `void` if a missing file can cause it, so that it is dropped when the copy may be incomplete. */
  partialCopy: "holds" | "void";
}

function row(
  records: Traits["records"],
  start: Traits["start"],
  load: Traits["load"],
  repair: Traits["repair"],
  live: Traits["live"],
  partialCopy: Traits["partialCopy"],
): Traits {
  return { records, start, load, repair, live, partialCopy };
}

// biome-ignore format: the columns line up
export const TRAITS: Readonly<Record<FindingCode, Traits>> = {
  //                                 records   start     load         repair     live      partialCopy
  "preallocated-tail":           row("intact", "passes", "passes",    "none",    "normal", "holds"),
  "torn-tail":                   row("lost",   "cuts",   "passes",    "restore", "normal", "holds"),
  "torn-write":                  row("lost",   "cuts",   "passes",    "restore", "reread", "holds"),
  "zero-hole":                   row("lost",   "cuts",   "by-length", "restore", "reread", "holds"),
  "crc-mismatch":                row("lost",   "cuts",   "passes",    "restore", "reread", "holds"),
  "foreign-bytes":               row("lost",   "cuts",   "by-length", "restore", "reread", "holds"),
  "unreadable-sector":           row("lost",   "passes", "passes",    "restore", "reread", "holds"),
  "bad-length":                  row("lost",   "cuts",   "passes",    "restore", "reread", "holds"),
  "bad-magic":                   row("lost",   "cuts",   "fails",     "restore", "reread", "holds"),
  "bad-records":                 row("lost",   "passes", "fails",     "restore", "reread", "holds"),
  "bad-compression":             row("lost",   "passes", "fails",     "restore", "reread", "holds"),

  "bad-base-offset":             row("lost",   "splits", "passes",    "restore", "rescan", "holds"),
  "offset-regression":           row("lost",   "splits", "passes",    "restore", "rescan", "holds"),
  "offset-below-base":           row("intact", "splits", "passes",    "regroup", "rescan", "holds"),
  "offset-overflow":             row("intact", "splits", "passes",    "regroup", "rescan", "holds"),
  "segment-overlap":             row("intact", "passes", "passes",    "regroup", "rescan", "holds"),
  "offset-gap":                  row("absent", "passes", "passes",    "fill",    "reread", "void"),
  "unconfirmed-batches":         row("intact", "passes", "passes",    "none",    "reread", "holds"),
  "leader-epoch-falls":          row("intact", "passes", "passes",    "restore", "rescan", "holds"),

  "bad-index":                   row("intact", "passes", "passes",    "rebuild", "rescan", "holds"),
  "missing-index":               row("intact", "passes", "passes",    "rebuild", "reread", "void"),
  "bad-transaction-index":       row("intact", "passes", "passes",    "rebuild", "reread", "void"),
  "bad-producer-snapshot":       row("intact", "passes", "passes",    "rebuild", "reread", "holds"),
  "bad-epoch-checkpoint":        row("intact", "offline","passes",    "rebuild", "reread", "void"),
  "epoch-mismatch":              row("intact", "passes", "passes",    "restore", "rescan", "holds"),
  "bad-partition-metadata":      row("intact", "offline","passes",    "none",    "reread", "holds"),
  "missing-partition-metadata":  row("intact", "strays", "passes",    "none",    "reread", "void"),
  "wrong-topic-id":              row("intact", "strays", "passes",    "none",    "reread", "holds"),
  "bad-checkpoint":              row("intact", "offline","passes",    "rebuild", "reread", "holds"),
  "bad-meta-properties":         row("intact", "offline","passes",    "none",    "reread", "holds"),
  "bad-quorum-state":            row("intact", "fails",  "passes",    "none",    "reread", "holds"),
  "damaged-swap":                row("intact", "passes", "passes",    "none",    "reread", "holds"),
  "bad-kraft-snapshot":          row("intact", "fails",  "passes",    "none",    "reread", "holds"),
  "missing-kraft-snapshot":      row("intact", "fails",  "passes",    "none",    "reread", "void"),
  "missing-segment":             row("absent", "passes", "passes",    "fill",    "reread", "void"),
  "log-too-short":               row("absent", "passes", "passes",    "fill",    "rescan", "void"),
  "sequence-break":              row("intact", "passes", "passes",    "none",    "reread", "void"),
  "implausible-timestamp":       row("intact", "passes", "passes",    "none",    "reread", "holds"),
  "leftover-files":              row("intact", "passes", "passes",    "none",    "normal", "holds"),
  "set-aside-directory":         row("intact", "passes", "passes",    "none",    "normal", "holds"),
  "stray-directory":             row("intact", "fails",  "passes",    "none",    "reread", "holds"),
  "duplicate-partition":         row("intact", "fails",  "passes",    "none",    "reread", "holds"),
  "bad-read-offset":             row("intact", "passes", "passes",    "rebuild", "normal", "holds"),

  "bad-config":                  row("intact", "fails",  "passes",    "none",    "normal", "holds"),
  "missing-meta-properties":     row("intact", "fails",  "passes",    "none",    "normal", "void"),
  "identity-mismatch":           row("intact", "fails",  "passes",    "none",    "normal", "holds"),
  "duplicate-directory-id":      row("intact", "fails",  "passes",    "none",    "normal", "holds"),
  "misplaced-metadata-log":      row("intact", "fails",  "passes",    "none",    "normal", "holds"),
  "not-a-voter":                 row("intact", "fails",  "passes",    "none",    "normal", "holds"),
  "metadata-replay-failure":     row("intact", "fails",  "passes",    "none",    "normal", "void"),
  "missing-partition":           row("absent", "empties","passes",    "none",    "normal", "void"),
  "stray-partition":             row("intact", "strays", "passes",    "none",    "normal", "void"),
  "short-future":                row("intact", "passes", "passes",    "none",    "normal", "void"),
  "unassigned-directory":        row("intact", "passes", "passes",    "none",    "normal", "void"),
  "unwritable-file":             row("intact", "offline","passes",    "none",    "normal", "holds"),
  "disk-full":                   row("intact", "offline","passes",    "none",    "normal", "holds"),

  "missing-object":              row("absent", "passes", "passes",    "none",    "reread", "void"),
  "cut-object":                  row("absent", "passes", "passes",    "none",    "reread", "void"),
  "bad-object":                  row("absent", "passes", "passes",    "none",    "reread", "holds"),
  "remote-gap":                  row("absent", "passes", "passes",    "none",    "reread", "void"),
  "unserved-remote-offsets":     row("intact", "passes", "passes",    "rebuild", "reread", "void"),
  "encrypted-objects":           row("unread", "passes", "passes",    "none",    "normal", "holds"),
  "orphan-objects":              row("intact", "passes", "passes",    "none",    "normal", "void"),
  "unused-objects":              row("intact", "passes", "passes",    "none",    "normal", "void"),
  "unconfirmed-objects":         row("unread", "passes", "passes",    "none",    "reread", "holds"),
  "no-remote-metadata":          row("unread", "passes", "passes",    "none",    "reread", "holds"),
  "other-remote-partitions":     row("intact", "passes", "passes",    "none",    "normal", "holds"),
  "remote-offsets":              row("intact", "passes", "passes",    "none",    "normal", "holds"),

  "offset-out-of-range":         row("intact", "passes", "passes",    "none",    "normal", "holds"),
  "legacy-format":               row("intact", "passes", "passes",    "none",    "normal", "holds"),
  "replay-failure":              row("intact", "passes", "fails",     "none",    "reread", "void"),
  "undecodable-record":          row("intact", "passes", "passes",    "none",    "reread", "holds"),
  "bad-frame":                   row("unread", "passes", "passes",    "none",    "normal", "holds"),
  "open-transaction":            row("intact", "passes", "passes",    "none",    "normal", "void"),
  "transaction-outcome-unknown": row("unread", "passes", "passes",    "none",    "normal", "holds"),

  "not-a-segment":               row("unread", "passes", "passes",    "none",    "normal", "holds"),
  "cut-archive":                 row("unread", "passes", "passes",    "none",    "normal", "holds"),
  "partial-copy":                row("unread", "passes", "passes",    "none",    "normal", "holds"),
  "stray-log-file":              row("intact", "fails",  "passes",    "none",    "reread", "holds"),
  "stray-file":                  row("intact", "fails",  "passes",    "none",    "reread", "holds"),
  "skipped-file":                row("unread", "passes", "passes",    "none",    "normal", "holds"),
  "unreadable-file":             row("unread", "passes", "passes",    "none",    "normal", "holds"),
  "file-vanished":               row("intact", "passes", "passes",    "none",    "relist", "holds"),
  "changed-during-scan":         row("unread", "passes", "passes",    "none",    "normal", "holds"),
  "limit-reached":               row("unread", "passes", "passes",    "none",    "normal", "holds"),
  "batch-too-large":             row("unread", "passes", "passes",    "none",    "normal", "holds"),
  "search-limited":              row("intact", "passes", "passes",    "none",    "normal", "holds"),
  "no-batches":                  row("absent", "passes", "passes",    "none",    "normal", "holds"),
  "nothing-to-check":            row("unread", "passes", "passes",    "none",    "relist", "void"),

  "bad-report":                  row("unread", "passes", "passes",    "none",    "normal", "holds"),
  "missing-shard":               row("unread", "passes", "passes",    "none",    "normal", "holds"),
  "missing-report":              row("unread", "passes", "passes",    "none",    "normal", "holds"),
  "repeated-shard":              row("unread", "passes", "passes",    "none",    "normal", "holds"),
};

export function traitsOf({ fact }: Observation): Traits {
  return TRAITS[fact.code];
}
