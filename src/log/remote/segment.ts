// What a copy's objects and manifest show of a remote segment, before its records are read.

import { HEADER_BYTES } from "../../../assembly/kafka-format.js";
import { higher } from "../../base/longs.js";
import type { Fact } from "../../findings/facts.js";
import { inBucket, type Observation, observe, observeFailure } from "../../findings/observation.js";
import { RawHeader } from "../../format/batch/raw-header.js";
import type { EpochEntry } from "../../format/files/checkpoint.js";
import { INDEXES, type Layout, MANIFEST, REQUIRED_OBJECTS } from "../../format/files/remote-names.js";
import type { Manifest } from "../../format/files/rsm-manifest.js";
import { failureOf, nullIfUnreadable } from "../../storage/failures.js";
import { readStart } from "../../storage/read-file.js";
import { type AivenSegment, type AivenStorage, isLocked } from "../../storage/tiered/aiven-storage.js";
import type { SegmentFile } from "../partition.js";
import type { Copy } from "./inventory.js";

export interface RemoteSegment extends SegmentFile {
  file: string;
  baseOffset: bigint;
  copy: Copy;
  layout: Layout;
  epochs: EpochEntry[];
  aiven: AivenSegment | null;
  /** Whether its records can be read. `locked`: it is encrypted. `unread`: its manifest could not be fetched. */
  state: "readable" | "lost" | "locked" | "unread";
  /** What is wrong with its objects. A cut `.log` is not here, since only a scan can say what that costs. */
  faults: Observation[];
  /** The size that its `.log` should have, if it is shorter. */
  cutFromBytes: number | null;
}

export function observeObject(copy: Copy, suffix: string, fact: Fact, known: Partial<Observation> = {}): Observation {
  return inBucket(observe(fact, "error", { file: copy.fileStem + suffix, ...known }));
}

export function missingObjects({ objects, record }: Copy, layout: Layout): string[] {
  const required = [
    ...REQUIRED_OBJECTS[layout],
    ...(layout === "kafka" && record?.hasTransactionIndex ? [".txnindex"] : []),
  ];
  return required.filter((suffix) => !objects.has(suffix));
}

function mismatchOf({ segment, segmentBytes }: Manifest, { id, record }: Copy): string | null {
  if (segment !== null && segment.id !== id) return "it is the manifest of another segment";
  if (record === null || record.sizeBytes === segmentBytes) return null;
  return `it gives the segment ${segmentBytes} bytes, and the remote metadata gives it ${record.sizeBytes}`;
}

async function loadManifest(storage: AivenStorage, copy: Copy): Promise<AivenSegment | Observation> {
  try {
    const loaded = await storage.load(copy.stem);
    const reason = "reason" in loaded ? loaded.reason : mismatchOf(loaded.manifest, copy);
    if (reason === null) return loaded as AivenSegment;
    storage.unload(copy.stem);
    return observeObject(copy, MANIFEST, { code: "bad-object", reason });
  } catch (error) {
    return inBucket(observeFailure(copy.fileStem + MANIFEST, failureOf(error)));
  }
}

/** Without a manifest, only an object that is the segment itself can be read. */
async function isPlain(
  storage: AivenStorage,
  { stem, baseOffset, objects, record }: Copy,
  mayRead: boolean,
): Promise<boolean> {
  if (objects.get(".log")?.sizeBytes === record?.sizeBytes) return true;
  const start = mayRead ? await readStart(storage, `${stem}.log`, HEADER_BYTES).catch(nullIfUnreadable) : null;
  const { offset, magic } = new RawHeader(0, start?.bytes ?? new Uint8Array(0));
  return start?.bytes.length === HEADER_BYTES && offset >= baseOffset && offset - baseOffset < 2n ** 31n && magic <= 2;
}

function observeIndexesSize(copy: Copy, { indexes }: Manifest): Observation[] {
  const storedBytes = copy.objects.get(INDEXES)?.sizeBytes;
  const expectedBytes = Math.max(...Array.from(indexes.values(), ({ position, sizeBytes }) => position + sizeBytes));
  if (storedBytes === undefined || storedBytes >= expectedBytes) return [];
  return [observeObject(copy, INDEXES, { code: "cut-object", layout: "aiven", storedBytes, expectedBytes })];
}

/** @param mayRead False if no byte of a `.log` may be read. */
export async function inspectCopy(
  storage: AivenStorage,
  copy: Copy,
  layout: Layout,
  mayRead = true,
): Promise<RemoteSegment> {
  const { stem, fileStem, baseOffset, objects, record } = copy;
  const loaded = objects.has(MANIFEST) ? await loadManifest(storage, copy) : null;
  const aiven = loaded !== null && "manifest" in loaded ? loaded : null;
  const faults = loaded !== null && "fact" in loaded ? [loaded] : [];
  const described = record ?? aiven?.manifest.segment ?? null;
  const endOffset = described && higher(described.lastOffset, baseOffset) + 1n;

  const storedBytes = objects.get(".log")?.sizeBytes;
  let state: RemoteSegment["state"] = "readable";
  if (storedBytes === undefined) state = "lost";
  else if (aiven !== null) state = mayRead && isLocked(aiven) ? "locked" : "readable";
  else if (faults[0]?.fact.code === "unreadable-file") state = "unread";
  else if (layout === "aiven" && !(await isPlain(storage, copy, mayRead))) state = "lost";

  const missing = missingObjects(copy, layout);
  if (missing[0] !== undefined)
    faults.unshift(observeObject(copy, missing[0], { code: "missing-object", objects: missing }));
  // Every lost segment has a fault: it lacks its `.log` or a usable manifest.
  const cause = faults.find(({ file }) => file?.endsWith(".log")) ?? faults.at(-1);
  if (state === "lost" && cause !== undefined)
    cause.lostOffsets = { first: baseOffset, last: endOffset && endOffset - 1n };
  const indexFaults = aiven === null ? [] : observeIndexesSize(copy, aiven.manifest);

  const expectedBytes =
    aiven?.manifest.positionOf(aiven.manifest.chunks) ?? (state === "readable" ? record?.sizeBytes : undefined);
  const surplusBytes = storedBytes === undefined || expectedBytes === undefined ? 0 : storedBytes - expectedBytes;
  if (surplusBytes > 0) {
    const reason = `it has ${storedBytes} bytes, and was written with ${expectedBytes}`;
    faults.push(observeObject(copy, ".log", { code: "bad-object", reason }));
  }
  return {
    file: `${fileStem}.log`,
    path: `${stem}.log`,
    baseOffset,
    endOffset,
    hasIndex:
      layout === "kafka" ? objects.has(".index") : aiven !== null && objects.has(INDEXES) && indexFaults.length === 0,
    copy,
    layout,
    epochs: described?.epochs ?? [],
    aiven,
    state,
    faults: [...faults, ...indexFaults],
    cutFromBytes: surplusBytes < 0 ? (expectedBytes as number) : null,
  };
}
