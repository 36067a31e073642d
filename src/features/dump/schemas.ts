// Finds the schemas for `--decode`: in the `_schemas` topic, and then in a registry or in files.

import { UsageError } from "../../base/errors.js";
import { mapConcurrently } from "../../base/tasks.js";
import type { Observation } from "../../findings/observation.js";
import { type Logs, openLogs } from "../../log/open-logs.js";
import { isServed, type Partition, topicIdAt } from "../../log/partition.js";
import { readPartition } from "../../log/record-stream.js";
import { replayLog } from "../../state/replay-log.js";
import type { SchemaDecoder, SchemaSources } from "../../values/decoder.js";

const SCHEMAS_TOPIC = "_schemas";

const isSchemas = (partition: Partition): boolean =>
  partition.name?.topic === SCHEMAS_TOPIC && (isServed(partition) || partition.isGiven);

/** Those under the paths, or else those beside a partition that was given by itself. */
async function schemaLogsOf({ storage, partitions }: Logs): Promise<Partition[]> {
  const given = partitions.filter(isSchemas);
  if (given.length > 0) return given;
  const directories = [...new Set(partitions.flatMap(({ logDirectory }) => logDirectory ?? []))];
  const beside = await mapConcurrently(directories, storage.maxRequests, async (directory) =>
    (await directory.statusOf(`${SCHEMAS_TOPIC}-0`)) === null
      ? []
      : [storage.join(directory.path, `${SCHEMAS_TOPIC}-0`)],
  );
  return (await openLogs(storage, beside.flat())).partitions.filter(isSchemas);
}

/** @param logs With all their topics. @param report Gets the damage in `_schemas`, which may have cost a schema. */
export async function openDecoder(
  logs: Logs | null,
  sources: SchemaSources,
  report: (observation: Observation, path: string) => void,
): Promise<SchemaDecoder> {
  // Only now, since its libraries would slow every start.
  const decoder = new (await import("../../values/decoder.js")).SchemaDecoder(sources);
  for (const partition of logs === null ? [] : await schemaLogsOf(logs)) {
    const origin = (await topicIdAt(partition.storage, partition.path)) ?? partition.path;
    const skipped = await replayLog(readPartition(partition, { signal: sources.signal }), (batch) => {
      for (const record of batch.control ? [] : batch.records()) decoder.catalog.addRecord(record, origin);
    });
    for (const observation of skipped) report(observation, partition.path);
  }
  if (!decoder.hasSources)
    throw new UsageError(
      `--decode has no schemas: give the ${SCHEMAS_TOPIC}-0 directory among the paths, --schema-registry URL or --schema FILE.`,
    );
  return decoder;
}
