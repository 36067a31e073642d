// The batch at one offset or position of a segment, field by field.

import { UsageError } from "../../base/errors.js";
import { endOf } from "../../base/span.js";
import { findingOf } from "../../findings/finding.js";
import type { Observation } from "../../findings/observation.js";
import { isUnread } from "../../findings/verdict.js";
import type { BatchAnatomy } from "../../format/batch/fields.js";
import { METADATA_TOPIC } from "../../format/files/names.js";
import { type Logs, requirePartitions, wholeLogsOf } from "../../log/open-logs.js";
import { listFiles, onlySegment, type Partition, type SegmentFile } from "../../log/partition.js";
import { LONE_INPUT } from "../../log/places.js";
import { scanLog } from "../../log/scan-log.js";
import { seekIn } from "../../log/seek.js";
import { type ByteSource, bytesAt } from "../../storage/byte-source.js";
import { nullIfUnreadable } from "../../storage/failures.js";
import { withSource } from "../../storage/input.js";
import { checkPartitions } from "../check/check-logs.js";
import { originOf } from "../dump/dump.js";
import { anatomyAt, headerBefore } from "./anatomy.js";
import { byteWindow, type Hiding, hidingFor, type ShownByte } from "./byte-window.js";
import { absenceOf, type Focus, locate, type Spot } from "./locate.js";
import { type FoundSegment, remoteSegmentFor } from "./remote-segment.js";
import { SegmentBrowser } from "./segment-browser.js";

const MAX_OTHER_FIELDS = 10;
const HEX_BYTES = 64;
export const FIELD_PREVIEW_BYTES = 8;

export interface ExplainedBytes {
  /** The segment's path. */
  path: string;
  focus: Focus;
  spot: Spot<Observation>;
  /** The byte that was asked for, or the start of the record. */
  position: number;
  /** The header's fields, and the first few other fields from `position` on. */
  anatomy: BatchAnatomy;
  /** The first bytes of each field, by its position. */
  previews: Map<number, ShownByte[]>;
  /** Some bytes from `position` on. */
  bytes: ShownByte[];
}

/** The segment that holds the focus, wrapped as a lone file so that it can be checked by itself. */
async function segmentFor(logs: Logs, focus: Focus): Promise<FoundSegment> {
  requirePartitions(logs);
  const [[path], [partition, other]] = [logs.paths, wholeLogsOf(logs)];
  const remote = other === undefined && partition !== undefined && (await remoteSegmentFor(partition, focus));
  if (remote) return remote;
  const segments = partition !== undefined && other === undefined ? (await listFiles(partition)).segments : [];
  const byOffset =
    "offset" in focus && (segments.findLast(({ baseOffset }) => (baseOffset ?? 0n) <= focus.offset) ?? segments[0]);
  const segment = byOffset || (segments.length === 1 ? segments[0] : undefined);
  const status = segment && (await logs.storage.status(segment.path).catch(nullIfUnreadable));
  if (partition === undefined || segment === undefined || status?.kind !== "file")
    throw new UsageError(
      `${path}: give one segment file${"offset" in focus ? ", or one partition directory" : " for a position"}.`,
    );
  if ("position" in focus && focus.position >= status.sizeBytes)
    throw new UsageError(`${path} has only ${status.sizeBytes} bytes.`);
  return { file: onlySegment(partition, segment), segment };
}

async function fieldsAt(
  source: ByteSource,
  spot: Spot,
  focus: Focus,
  hiding: Hiding,
): Promise<Pick<ExplainedBytes, "position" | "anatomy" | "previews" | "bytes">> {
  const anatomy = await anatomyAt(source, await headerBefore(source, spot.start, spot.position));
  const record =
    "offset" in focus ? anatomy.fields.find(({ name }) => name.startsWith(`record ${focus.offset}:`)) : undefined;
  const position = record?.position ?? spot.position;
  const body = anatomy.fields
    .filter((field) => field.value === null && endOf(field) > position)
    .slice(0, MAX_OTHER_FIELDS);
  const fields = anatomy.fields.filter((field) => field.value !== null || body.includes(field));
  const shown = async (from: number, sizeBytes: number): Promise<ShownByte[]> =>
    (await byteWindow(source, spot.start, { position: from, sizeBytes }, hiding)).bytes;
  const previews = new Map<number, ShownByte[]>();
  for (const { position: from, sizeBytes, value } of fields) {
    const previewBytes = Math.min(sizeBytes, FIELD_PREVIEW_BYTES);
    previews.set(
      from,
      value === null ? await shown(from, previewBytes) : [...(await bytesAt(source, from, previewBytes))],
    );
  }
  return { position, anatomy: { ...anatomy, fields }, previews, bytes: await shown(position, HEX_BYTES) };
}

async function checkAlone(file: Partition): Promise<Observation[]> {
  return (await checkPartitions([file])).flatMap((checked) => checked.observations);
}

/** Null unless the index leads to an intact batch that has this offset. */
async function intactSpot(file: Partition, segment: SegmentFile, offset: bigint): Promise<Spot<Observation> | null> {
  const start = await seekIn(file, segment, offset, null);
  for await (const item of scanLog({ partition: LONE_INPUT, segments: [start] }, { onBadRecords: () => undefined })) {
    if ("observation" in item) return null;
    const batch = item.batches.find(({ lastOffset }) => lastOffset >= offset);
    if (batch === undefined) continue;
    if (!batch.records().some((record) => record.offset === offset)) return null;
    const { position } = batch;
    return {
      start: position,
      position,
      finding: undefined,
      next: null,
      isIntact: true,
      record: { row: 0, offset },
      isLost: false,
    };
  }
  return null;
}

/** @param logs Opened from a single path. */
export async function explainBytes(logs: Logs, focus: Focus, showsSecrets = false): Promise<ExplainedBytes> {
  const { file, segment } = await segmentFor(logs, focus);
  const hidingIf = (looksLikeMetadata: boolean): Hiding =>
    hidingFor(looksLikeMetadata ? METADATA_TOPIC : originOf(file).topic, showsSecrets);
  // Over a network, an intact batch is not worth fetching its whole segment for.
  const near =
    "offset" in focus && (file.remote || logs.storage.maxRequests > 1)
      ? await intactSpot(file, segment, focus.offset)
      : null;
  if (near !== null)
    return withSource(await logs.storage.open(segment.path), async (source) => ({
      path: segment.path,
      focus,
      spot: near,
      ...(await fieldsAt(source, near, focus, hidingIf(false))),
    }));
  const observations = await checkAlone(file);
  // The check has unloaded its manifest.
  if (file.remote) await segmentFor(logs, focus);
  const refusal = observations.find((observation) => isUnread(observation) && observation.position === null);
  if (refusal !== undefined) throw new UsageError(`${logs.paths[0]}: ${findingOf(refusal).message}`);
  return withSource(await logs.storage.open(segment.path), async (source) => {
    const browser = await SegmentBrowser.open(async () => source.slice(0), segment);
    const spot = await locate(browser, observations, focus, source.sizeBytes ?? 0);
    if ("offset" in focus && !spot.isLost && spot.record === null)
      throw new UsageError(`${segment.path}: ${absenceOf(focus, spot)}`);
    return {
      path: segment.path,
      focus,
      spot,
      ...(await fieldsAt(source, spot, focus, hidingIf(browser.looksLikeMetadata))),
    };
  });
}
