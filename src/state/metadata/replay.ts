// Replays the batches of a metadata snapshot or log into an image.

import { HEADER_BYTES } from "../../../assembly/kafka-format.js";
import { hasAt } from "../../base/bytes.js";
import type { Batch } from "../../format/batch/batch.js";
import { type CONTROL_MESSAGES, decodeControl } from "../../format/batch/control-records.js";
import type { LogRecord } from "../../format/batch/records.js";
import type { Decoded } from "../../format/messages/declare.js";
import { decodeRecord } from "../../format/messages/internal-records.js";
import { METADATA_RECORDS } from "../../format/messages/metadata-schemas.js";
import { applyRecord } from "./apply.js";
import { NEWEST_METADATA_VERSION } from "./features.js";
import { ClusterImage, METADATA_VERSION, type MetadataRecord } from "./image.js";

/** Where a record lies. In a snapshot, `offset` counts from that file's start. */
export interface RecordPlace {
  file: string | null;
  offset: bigint;
  timestamp: bigint;
}

/** The record at which a controller stops. */
export interface ReplayFailure extends RecordPlace {
  /** Null if it does not decode. */
  recordType: string | null;
  reason: string;
}

/** Gets each record that takes effect, just before it does. */
export type RecordWatcher = (record: MetadataRecord, place: RecordPlace, image: ClusterImage) => void;

type Control<Type extends keyof typeof CONTROL_MESSAGES> = Decoded<(typeof CONTROL_MESSAGES)[Type]["fields"]>;

/** One record with no key and no headers, whose value is a NoOpRecord: frame 1, type 20, version 0, no tags. */
const NO_OP = [0x14, 0, 0, 0, 0x01, 0x08, 1, 20, 0, 0, 0];

/** A controller writes two of these a second, so they are recognised by their bytes instead of being decoded. */
function isNoOp({ bytes, count, codec }: Batch): boolean {
  return (
    count === 1 && codec === "none" && bytes.length === HEADER_BYTES + NO_OP.length && hasAt(bytes, HEADER_BYTES, NO_OP)
  );
}

/** Unlike a controller, it carries on after a failure, to show what it can. */
export class MetadataReplay {
  readonly image = new ClusterImage();
  failure: ReplayFailure | null = null;
  /** Set once a record of a known type could not be decoded. */
  lacksRecords = false;
  /** From a snapshot's header: the time of the last record that it contains. */
  snapshotTime: bigint | null = null;
  hasFooter = false;
  watcher: RecordWatcher | undefined;
  /** The records of a metadata transaction that has not ended. */
  private held: [MetadataRecord, RecordPlace][] | null = null;

  /** @param lastOffset Later records are left out. */
  add(batch: Batch, file: string | null, lastOffset: bigint | null = null): void {
    this.hasFooter = false;
    if (!batch.control && isNoOp(batch)) return;
    for (const stored of batch.records()) {
      if (lastOffset !== null && stored.offset > lastOffset) return;
      const place = { file, offset: stored.offset, timestamp: stored.timestamp };
      if (batch.control) this.addControl(stored, batch.leaderEpoch);
      else this.addStored(stored, place);
    }
  }

  private fail(place: RecordPlace, name: string | null, reason: string | null): void {
    if (reason !== null) this.failure ??= { ...place, recordType: name && `${name}Record`, reason };
  }

  private addControl(stored: LogRecord, epoch: number): void {
    const { type, fields } = decodeControl(stored) ?? {};
    const { quorum, features } = this.image;
    if (type === "snapshot-footer") this.hasFooter = true;
    else if (type === "snapshot-header") this.snapshotTime = (fields as Control<typeof type>).lastContainedLogTimestamp;
    else if (type === "kraft-version") features.set("kraft.version", (fields as Control<typeof type>).kRaftVersion);
    else if (type === "kraft-voters") {
      const { voters } = fields as Control<typeof type>;
      quorum.voters = voters.map(({ voterId: id, voterDirectoryId: directoryId, endpoints }) => ({
        id,
        directoryId,
        endpoints,
      }));
      quorum.isDynamic = true;
    } else if (type === "leader-change") {
      const { leaderId, voters } = fields as Control<typeof type>;
      [quorum.leader, quorum.epoch] = [leaderId, epoch];
      if (!quorum.isDynamic)
        quorum.voters = voters.map(({ voterId: id }) => ({ id, directoryId: null, endpoints: [] }));
    }
  }

  private addStored(stored: LogRecord, place: RecordPlace): void {
    const record = decodeRecord(METADATA_RECORDS, stored);
    if (record.kind === "value") {
      this.addRecord(record, place);
      return;
    }
    this.lacksRecords ||= record.kind !== "unknown-type";
    // What we cannot read is a fault only in a log of a release that we know.
    const isKnownRelease = (this.image.features.get(METADATA_VERSION) ?? Number.NaN) <= NEWEST_METADATA_VERSION;
    if (!isKnownRelease) return;
    if (record.kind === "malformed") this.fail(place, null, record.reason);
    else if (record.kind === "unknown-type") this.fail(place, null, `its type, ${record.typeId}, is unknown`);
    else if (record.kind === "unknown-version")
      this.fail(place, record.name, `its version, ${record.version}, is unknown`);
  }

  private addRecord(record: MetadataRecord, place: RecordPlace): void {
    const { held } = this;
    const { name } = record;
    if (name === "BeginTransaction") {
      this.fail(place, name, held && "an earlier metadata transaction is still open");
      this.held = [];
    } else if (name === "EndTransaction" || name === "AbortTransaction") {
      this.fail(place, name, held ? null : "no metadata transaction is open");
      this.held = null;
      if (name === "EndTransaction") for (const [earlier, itsPlace] of held ?? []) this.apply(earlier, itsPlace);
    } else if (held === null) this.apply(record, place);
    else held.push([record, place]);
  }

  private apply(record: MetadataRecord, place: RecordPlace): void {
    this.watcher?.(record, place, this.image);
    this.fail(place, record.name, applyRecord(this.image, record, place.timestamp));
  }
}
