// Looking inside the partitions of one report: their logs, their records and their bytes.

import { UsageError } from "../../base/errors.js";
import { mapConcurrently } from "../../base/tasks.js";
import type { Report } from "../../features/check/report.js";
import { openDecoder } from "../../features/dump/schemas.js";
import { LogBrowser, type RecordPlace, type Viewing } from "../../features/explain/log-browser.js";
import type { FoundRecord } from "../../features/explain/segment-browser.js";
import type { LogRecord } from "../../format/batch/records.js";
import type { ShownRecord } from "../../format/messages/plain.js";
import { crc32c } from "../../kernel/checksums.js";
import type { Logs } from "../../log/open-logs.js";
import type { ScanControls } from "../../storage/options.js";
import type { SchemaDecoder, SchemaFile } from "../../values/decoder.js";

type PartitionReport = Report["partitions"][number];

/** A partition, and whether its secrets are asked for. */
export interface LogRef {
  path: string;
  showsSecrets: boolean;
}

export type SegmentRef = LogRef & { segment: number };

/** A search does not know a record's segment, and overlapping segments can each have its offset. */
export interface Likeness {
  offset: bigint;
  fingerprint: string;
}

export type RecordRef = LogRef & (Likeness | RecordPlace);

export const fingerprintOf = ({ timestamp, key, value }: Pick<LogRecord, "timestamp" | "key" | "value">): string =>
  [timestamp, key && crc32c(key), value && crc32c(value)].join();

export interface OpenRecord extends FoundRecord {
  log: LogBrowser;
  place: RecordPlace;
  file: string | null;
  shown: ShownRecord | undefined;
}

/** Each keeps about a megabyte for a GiB that it has read. */
const MAX_BROWSERS = 8;

export class Inspection {
  private readonly browsers = new Map<string, LogBrowser>();
  private readonly reports: Map<string, PartitionReport>;
  private decoder: Promise<SchemaDecoder | null> | undefined;
  /** For the values of one partition, since a schema file names no topic. */
  private readonly ownDecoders = new Map<string, SchemaDecoder>();

  constructor(
    private readonly logs: Logs,
    report: Report,
  ) {
    this.reports = new Map(report.partitions.map((partition) => [partition.path, partition]));
  }

  reportOf(path: string): PartitionReport {
    const report = this.reports.get(path);
    if (report === undefined) throw new UsageError(`${path} is not among the partitions that were checked.`);
    return report;
  }

  logOf(path: string): LogBrowser {
    const { segments, findings } = this.reportOf(path);
    const partition = this.logs.partitions.find((own) => own.path === path) as Logs["partitions"][number];
    const browser = this.browsers.get(path) ?? new LogBrowser(partition, segments, findings);
    this.browsers.delete(path);
    this.browsers.set(path, browser);
    for (const old of [...this.browsers.keys()].slice(0, -MAX_BROWSERS)) this.browsers.delete(old);
    return browser;
  }

  /** Null if no `_schemas` topic is here. The check has reported any damage in it. */
  schemas(): Promise<SchemaDecoder | null> {
    this.decoder ??= openDecoder(this.logs, {}, () => undefined).catch((error: unknown) => {
      if (error instanceof UsageError) return null;
      throw error;
    });
    return this.decoder;
  }

  async useSchemas(path: string, files: readonly SchemaFile[]): Promise<void> {
    this.ownDecoders.set(path, await openDecoder(this.logs, { files }, () => undefined));
  }

  async viewing({ path, showsSecrets }: LogRef, controls: ScanControls): Promise<Viewing> {
    return { ...controls, showsSecrets, decode: (this.ownDecoders.get(path) ?? (await this.schemas()))?.decode };
  }

  async record(ref: RecordRef, controls: ScanControls): Promise<OpenRecord> {
    const log = this.logOf(ref.path);
    const places =
      "offset" in ref ? await log.recordsWith(ref.offset, controls) : [{ segment: ref.segment, row: ref.row }];
    const candidates = await mapConcurrently(places, 1, async (place) => {
      const { browser } = await log.open(place.segment, controls);
      return { place, browser, found: await browser.recordAt(place.row) };
    });
    const isLike = ({ found }: (typeof candidates)[number]): boolean =>
      "offset" in ref && typeof found !== "string" && fingerprintOf(found.record) === ref.fingerprint;
    const chosen = candidates.find(isLike) ?? candidates[0];
    if (chosen === undefined) throw new UsageError("No readable record of this log has that offset.");
    const { place, browser, found } = chosen;
    if (typeof found === "string") throw new UsageError(found);
    const shown = found.batch.control
      ? undefined
      : log.showIn(browser, await this.viewing(ref, controls))(found.record);
    return { ...found, log, place, file: log.segments[place.segment]?.file ?? null, shown };
  }
}
