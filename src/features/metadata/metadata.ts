// Checks and replays every metadata log in some logs.

import { mapConcurrently } from "../../base/tasks.js";
import { type Finding, findingOf } from "../../findings/finding.js";
import { isNotable, type Verdict, worstVerdict } from "../../findings/verdict.js";
import { METADATA_TOPIC } from "../../format/files/names.js";
import { type Logs, nothingToRead } from "../../log/open-logs.js";
import { type MetadataLog, readMetadataLog } from "../../state/cluster-metadata.js";
import { checkPartitions } from "../check/check-logs.js";
import { lacksOffsets } from "../check/result.js";

/** `segscan metadata --json` prints it. */
export interface MetadataReport {
  schemaVersion: 1;
  verdict: Verdict;
  /** Paths that could not be read. */
  findings: Finding[];
  logs: (MetadataLog & { findings: Finding[] })[];
}

export async function describeMetadata(logs: Logs): Promise<MetadataReport> {
  const partitions = logs.partitions.filter(({ name, file }) => name?.topic === METADATA_TOPIC && file === null);
  if (partitions.length === 0)
    throw nothingToRead(logs, `No directory ${METADATA_TOPIC}-0 could be read under ${logs.paths.join(", ")}.`);
  const checked = await checkPartitions(partitions, { deep: true });
  const described = await mapConcurrently(checked, 1, async (found) => {
    const log = await readMetadataLog(found.partition, {});
    const findings = found.observations.filter(isNotable).map(findingOf);
    return { ...log, isContinuous: log.isContinuous && !lacksOffsets(found), findings };
  });
  const isWhole =
    logs.unread.length === 0 && described.every(({ isStartCovered, isContinuous }) => isStartCovered && isContinuous);
  const verdict = worstVerdict([...checked.map((found) => found.verdict), isWhole ? "healthy" : "incomplete"]);
  return { schemaVersion: 1, verdict, findings: logs.unread.map(findingOf), logs: described };
}
