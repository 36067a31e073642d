// Checks and replays every metadata log in some logs.

import { ascending } from "../../base/collections.js";
import { UsageError } from "../../base/errors.js";
import { mapConcurrently } from "../../base/tasks.js";
import { type Finding, findingOf } from "../../findings/finding.js";
import { observe } from "../../findings/observation.js";
import { isNotable, type Verdict, verdictOf, worstVerdict } from "../../findings/verdict.js";
import { METADATA_TOPIC, QUORUM_FILE } from "../../format/files/names.js";
import { type Logs, nothingToRead } from "../../log/open-logs.js";
import type { TopicFacts } from "../../state/metadata/image.js";
import { type AsOf, type MetadataLog, MetadataLogs, readMetadataLog } from "../../state/metadata/read-log.js";
import type { ScanControls } from "../../storage/options.js";
import { checkPartitions } from "../check/check-logs.js";
import { type CheckedPartition, lacksOffsets } from "../check/result.js";
import { type ClusterState, clusterStateOf } from "./cluster-state.js";
import { historyWatcher, type TopicEvent } from "./history.js";

export interface DescribedLog extends MetadataLog {
  /** From the `meta.properties` beside the log. */
  clusterId: string | null;
  nodeId: number | null;
  /** The time of the last record that was replayed. */
  timestamp: bigint | null;
  topics: TopicFacts[];
  state: ClusterState;
  /** Only with the option `history`. It starts where `snapshot` ends. */
  history?: TopicEvent[];
  findings: Finding[];
}

/** `segscan metadata --json` prints it. */
export interface MetadataReport {
  schemaVersion: 1;
  verdict: Verdict;
  /** Paths that could not be read, and topics that were asked for and not found. */
  findings: Finding[];
  logs: DescribedLog[];
}

export interface DescribeOptions extends ScanControls {
  asOf?: AsOf | undefined;
  history?: boolean | undefined;
  /** If any are given, other topics are left out. */
  topics?: readonly string[] | undefined;
}

/** A format leaves the first snapshot, and no segment. */
async function isOnlyFormatted({ partition }: CheckedPartition, metadata: MetadataLogs): Promise<boolean> {
  const replayed = partition.segmentNames.length === 0 ? await metadata.replay(partition) : null;
  return replayed?.log.snapshot?.endOffset === 0n && !replayed.names.has(QUORUM_FILE);
}

async function describeLog(
  found: CheckedPartition,
  metadata: MetadataLogs,
  options: DescribeOptions,
): Promise<DescribedLog> {
  const { asOf, topics: wanted = [] } = options;
  const { partition } = found;
  const history: TopicEvent[] = [];
  const watcher = options.history ? historyWatcher(history, wanted) : undefined;
  const latest = asOf || watcher ? null : await metadata.replay(partition);
  const { log, image, timestamp } =
    latest ?? (await readMetadataLog(partition, { asOf, watcher, signal: options.signal }));
  if (asOf !== undefined && !log.isStartCovered)
    throw new UsageError(
      `${log.path} does not go back that far: its log starts at offset ${log.logStartOffset}, and no intact snapshot from there on is early enough.`,
    );
  const isWanted = ({ name }: { name: string }): boolean => wanted.length === 0 || wanted.includes(name);
  const topics = [...image.topics.values()].filter(isWanted).map(({ states, ...facts }) => facts);
  const state = clusterStateOf(image);
  const { clusterId = null, nodeId = null } = partition.logDirectory?.node ?? {};
  return {
    ...log,
    isContinuous:
      log.isContinuous && (asOf !== undefined || !lacksOffsets(found) || (await isOnlyFormatted(found, metadata))),
    clusterId,
    nodeId,
    timestamp,
    topics: topics.sort((a, b) => ascending(a.name, b.name)),
    state: {
      ...state,
      topics: state.topics.filter(isWanted),
      configs: state.configs.filter(
        ({ resourceType, resourceName: name }) => resourceType !== "TOPIC" || isWanted({ name }),
      ),
    },
    ...(watcher && { history }),
    findings: found.observations.filter(isNotable).map(findingOf),
  };
}

export async function describeMetadata(logs: Logs, options: DescribeOptions = {}): Promise<MetadataReport> {
  const partitions = logs.partitions.filter(({ name, file }) => name?.topic === METADATA_TOPIC && file === null);
  if (partitions.length === 0)
    throw nothingToRead(logs, `No directory ${METADATA_TOPIC}-0 could be read under ${logs.paths.join(", ")}.`);
  const { signal, maxBatchBytes, onProgress } = options;
  const metadata = new MetadataLogs({ signal, maxBatchBytes });
  const checked = await checkPartitions(partitions, { deep: true, metadata, signal, maxBatchBytes, onProgress });
  for (const found of checked)
    if (await isOnlyFormatted(found, metadata)) {
      found.observations = found.observations.filter(({ fact }) => fact.code !== "nothing-to-check");
      found.verdict = verdictOf(found.observations);
    }
  const described = await mapConcurrently(checked, 1, (found) => describeLog(found, metadata, options));
  const seen = new Set(
    described.flatMap(({ topics, history = [] }) => [
      ...topics.map(({ name }) => name),
      ...history.map(({ topic }) => topic),
    ]),
  );
  const absent = (options.topics ?? []).filter((topic) => !seen.has(topic));
  const unread =
    absent.length === 0
      ? logs.unread
      : [
          ...logs.unread,
          observe({ code: "nothing-to-check", topics: absent }, "warning", { file: logs.paths.join(", ") }),
        ];
  const isWhole =
    unread.length === 0 && described.every(({ isStartCovered, isContinuous }) => isStartCovered && isContinuous);
  const verdict = worstVerdict([...checked.map((found) => found.verdict), isWhole ? "healthy" : "incomplete"]);
  return { schemaVersion: 1, verdict, findings: unread.map(findingOf), logs: described };
}
