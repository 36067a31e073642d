// Graylog's journal is a Kafka log, with one more file: the last offset that it has processed.

import { type Observation, observe, observeFailure } from "../../../findings/observation.js";
import { baseOffsetInName, JOURNAL_PARTITION, READ_OFFSET_FILE } from "../../../format/files/names.js";
import { parseReadOffset } from "../../../format/files/text-files.js";
import type { LogDirectory } from "../../../log/log-directory.js";
import { endOffsetOf } from "../../../log/log-end.js";
import { openLogs } from "../../../log/open-logs.js";
import { nullIfUnreadable } from "../../../storage/failures.js";

/** The offset is read before the journal's end, so that a running Graylog cannot put it ahead. */
export async function observeReadOffset(directory: LogDirectory): Promise<Observation[]> {
  const { storage, path } = directory;
  const [parsed, file] = [
    await directory.read(READ_OFFSET_FILE, parseReadOffset),
    storage.join(path, READ_OFFSET_FILE),
  ];
  if (parsed === null) return [];
  if ("failure" in parsed) return [observeFailure(file, parsed.failure)];
  const [journal] = (await openLogs(storage, [storage.join(path, JOURNAL_PARTITION)])).partitions;
  const known = {
    code: "bad-read-offset",
    logStartOffset: baseOffsetInName(journal?.segmentNames[0] ?? "") ?? 0n,
  } as const;
  if ("reason" in parsed) return [observe({ ...known, reason: parsed.reason, isUnparsable: true }, "error", { file })];
  // Graylog makes an absent journal anew, from offset 0.
  const end = journal?.segmentNames.length ? await endOffsetOf(journal).catch(nullIfUnreadable) : 0n;
  if (parsed.offset === null || end === null || parsed.offset < end) return [];
  const reason = `it says that offset ${parsed.offset} has been processed, and the journal ends before ${end}`;
  return [observe({ ...known, reason, isUnparsable: false }, "error", { file })];
}
