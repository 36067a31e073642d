// Every finding code, with the facts that go with it.

import type { ScanLimit } from "../base/errors.js";
import type { Offsets } from "../base/ranges.js";
import type { Layout } from "../format/files/remote-names.js";
import type { FileKind } from "../format/files/sniff.js";
import type { PlainRecord } from "../format/messages/plain.js";
import type { Shape } from "../scan/summary.js";
import type { EntryFault } from "../scan/totals/index-audit.js";

/** The evidence that an unfinished tail is not a write in progress. */
export type TailEvidence = "sealed" | "clean-shutdown" | "recovery-point" | "remote" | "declared";

/** What shows that records were in a gap. */
export type GapEvidence = "index" | "misplaced-batches" | "metadata-log";

/**
 * What a metadata snapshot is to its node. `needed` and `replaceable` are the newest, and for the second an older
 * snapshot and the log hold the same.
 */
export type SnapshotUse = "needed" | "replaceable" | "older" | "bootstrap";

type BatchOffsets = { firstOffset: bigint; lastOffset: bigint };

/** A record that a group coordinator cannot replay. */
export interface FailedRecord {
  offset: bigint;
  record: PlainRecord;
  group: string | null;
  /** Null for a record that does not decode. */
  kafkaMessage: string | null;
}

/** What was found. The codes of damaged bytes are in `Shape`, which the scan produces. */
export type Fact =
  | SideFact
  | NodeFact
  | RemoteFact
  | Exclude<Shape, { code: "torn-tail" | "zero-hole" | "preallocated-tail" }>
  | (Extract<Shape, { code: "torn-tail" | "zero-hole" }> & { closure?: TailEvidence })
  | { code: "preallocated-tail"; isOffsetsTopic: boolean }
  | ({ code: "offset-overflow" | "offset-below-base"; baseOffset: bigint } & BatchOffsets)
  | ({ code: "segment-overlap"; nextBaseOffset: bigint } & BatchOffsets)
  | ({ code: "offset-gap"; isNeverCompacted?: boolean; evidence?: GapEvidence } & BatchOffsets)
  | { code: "unconfirmed-batches"; ranges: readonly Offsets[] }
  | ({
      code: "leader-epoch-falls";
      leaderEpoch: number;
      epochBefore: number | null;
      epochAfter: number | null;
    } & BatchOffsets)
  | { code: "not-a-segment"; kind: FileKind }
  | { code: "no-batches" }
  | { code: "search-limited"; fromOffset: bigint | null }
  | { code: "bad-frame"; api: "fetch" | "produce"; version: number; reason: string; versionsThatFit: readonly number[] }
  | { code: "open-transaction"; producerId: bigint; producerEpoch: number; firstOffset: bigint; ageMs: number | null }
  | { code: "transaction-outcome-unknown"; producerId: bigint; firstOffset: bigint }
  | { code: "legacy-format"; ranges: readonly (Offsets & { magic: number })[] }
  | { code: "undecodable-record"; offset: bigint; reason: string }
  | ({
      code: "replay-failure";
      isDowngraded: boolean;
      /** Some earlier records could not be read, which may be the only reason that it fails. */
      followsLoss: boolean;
      /** The record at which the load fails, and every later one that would fail once those before it were dropped. */
      failingOffsets: readonly Offsets[];
      groupCount: number;
      groups: readonly string[];
    } & FailedRecord)
  | { code: "cut-archive"; reason: string; lastMember: string | null; isPastLimit?: boolean }
  | { code: "partial-copy" }
  | { code: "bad-report"; reason: string }
  | { code: "missing-shard"; host: string | null; paths: readonly string[]; indexes: readonly number[]; count: number }
  | { code: "missing-report"; clusterId: string | null; brokers: readonly number[] }
  | {
      code: "offset-out-of-range";
      group: string;
      topic: string;
      partition: number;
      offset: bigint;
      side: "below" | "past";
      bound: bigint;
      resetOffset: bigint;
    }
  | { code: "repeated-shard"; host: string | null; otherFile: string }
  | { code: "stray-log-file"; effect: "fails" | "creates" | "ignores"; baseOffset: bigint | null }
  | { code: "stray-file"; macFiles: number }
  | { code: "skipped-file"; kind: "segment" | "archive" | "remote" }
  | { code: "unreadable-file"; errorCode: string | null; reason: string }
  | { code: "file-vanished" }
  | { code: "changed-during-scan" }
  | { code: "limit-reached"; limit: ScanLimit }
  | { code: "nothing-to-check"; topics: readonly string[]; isPartition?: boolean };

/** Every finding code. A later release may add to them. */
export type FindingCode = Fact["code"];
export type FactOf<Code extends FindingCode> = Fact & { code: Code };

type Reason = { reason: string };
type Producer = { producerId: bigint; producerEpoch: number };

/** Facts about side files, and about a partition as a whole. */
export type SideFact =
  | { code: "bad-index"; problem: EntryFault["problem"] | "cut" | "padded" | "short" | "beyond"; entry: number | null }
  | { code: "missing-index" }
  | {
      code: "bad-transaction-index";
      problem: "cut" | "version" | "below-base" | "missing" | "extra" | "overreach";
      producerId: bigint | null;
      offset: bigint | null;
      /** Set where the next start writes the index again, whatever it holds. */
      isRebuilt?: boolean;
    }
  | ({ code: "bad-producer-snapshot" } & Reason)
  | ({ code: "bad-epoch-checkpoint" } & Reason)
  | { code: "epoch-mismatch"; leaderEpoch: number; checkpointEpoch: number; lastOffset: bigint }
  | ({ code: "bad-partition-metadata"; topicId: string | null } & Reason)
  | { code: "missing-partition-metadata"; topicId: string | null }
  | { code: "wrong-topic-id"; storedId: string; topicId: string; otherTopic?: string }
  | { code: "bad-read-offset"; reason: string; isUnparsable: boolean; logStartOffset: bigint }
  | ({ code: "bad-checkpoint" } & Reason)
  | ({ code: "bad-meta-properties"; isFatal?: boolean } & Reason)
  | ({ code: "bad-quorum-state" } & Reason)
  | ({ code: "damaged-swap" } & Reason)
  | ({ code: "bad-kraft-snapshot"; use: SnapshotUse } & Reason)
  | { code: "missing-kraft-snapshot"; logStartOffset: bigint }
  | { code: "missing-segment"; baseOffset: bigint }
  | { code: "log-too-short"; source: string; recordedOffset: bigint; logEndOffset: bigint }
  | ({ code: "sequence-break"; sequence: number; expectedSequence: number; offset: bigint } & Producer)
  | { code: "implausible-timestamp"; timestamp: bigint; unit: "seconds" | "microseconds" | "nanoseconds" | null }
  | { code: "leftover-files"; files: readonly string[] }
  | { code: "set-aside-directory"; state: "delete" | "future" | "stray" }
  | { code: "stray-directory"; mayBeUnused?: boolean }
  | { code: "duplicate-partition"; otherPath: string };

/** Facts about a node as a whole, which decide whether it starts. */
export type NodeFact =
  | ({ code: "bad-config" } & Reason)
  | { code: "missing-meta-properties"; holds: "no-directory" | "nothing" | "partitions"; isDefault: boolean }
  | {
      code: "identity-mismatch";
      key: "node.id" | "cluster.id";
      stored: string | null;
      expected: string;
      source: string;
    }
  | { code: "duplicate-directory-id"; directoryId: string; otherPath: string }
  | { code: "misplaced-metadata-log"; metadataLogDir: string }
  | {
      code: "not-a-voter";
      /** `static`: the log has no voters of its own, and the config lists none. `role`: it is configured as only a broker. */
      why: "ids" | "no-voters" | "static" | "role";
      nodeId: number | null;
      directoryId: string | null;
      voters: readonly { id: number; directoryId: string | null }[];
    }
  | ({ code: "metadata-replay-failure"; offset: bigint; recordType: string | null; followsGap: boolean } & Reason)
  | {
      code: "missing-partition";
      nodeId: number | null;
      topic: string;
      partition: number;
      directoryId: string | null;
      /** Null if no checkpoint has it. */
      recordedOffset: bigint | null;
      /** The other brokers that have all of it. */
      otherReplicas: readonly number[];
      /** A directory with its topic id, under a name that the broker does not serve it from. */
      foundAs: string | null;
      /** Set if it may be in a log directory that was not given. */
      mayBeElsewhere: boolean;
    }
  | {
      code: "stray-partition";
      topicId: string | null;
      why: "unknown-topic" | "deleted" | "moved" | "empty" | "other-node";
    }
  | { code: "short-future"; endOffset: bigint; expectedOffset: bigint; replaces: string | null }
  | { code: "unassigned-directory"; assignedId: string }
  | { code: "unwritable-file"; owner: number; fileOwner: number; mode: string; logDirectory: string }
  | { code: "disk-full"; freeBytes: number; lacksInodes: boolean };

/** Some copies of segments, and what they take up in the bucket. */
type Copies = { segmentIds: readonly string[]; segments: number; storedBytes: number };

/** Facts about tiered storage. */
export type RemoteFact =
  | { code: "missing-object"; objects: readonly string[] }
  | { code: "cut-object"; layout: Layout; storedBytes: number; expectedBytes: number | null; isUpperBound?: boolean }
  | ({ code: "bad-object" } & Reason)
  | ({ code: "remote-gap"; isRecorded: boolean } & BatchOffsets)
  | ({
      code: "unserved-remote-offsets";
      /** Null if the checkpoint is missing or empty. */
      firstEpoch: number | null;
      /** What the leader deletes. Null if the remote metadata was not read. */
      deleted: readonly Offsets[] | null;
    } & BatchOffsets)
  | { code: "encrypted-objects"; segments: number; keyIds: readonly string[]; hasKey: boolean }
  | ({ code: "orphan-objects" } & Copies)
  | ({ code: "unused-objects" } & Copies)
  | {
      code: "unconfirmed-objects";
      why: "no-metadata" | "log-start" | "older-metadata" | "other-bucket" | "other-prefix";
      offsets: readonly Offsets[];
    }
  | ({ code: "no-remote-metadata" } & Reason)
  | { code: "other-remote-partitions"; partitions: number }
  | ({ code: "remote-offsets" } & BatchOffsets);
