// `check --quick`: tiered storage by its listings and manifests, with no segment read.

import { SegscanError } from "../../../base/errors.js";
import { verdictOf, worstVerdict } from "../../../findings/verdict.js";
import { type Logs, requirePartitions } from "../../../log/open-logs.js";
import { type CheckLogsOptions, checkPartitions } from "../check-logs.js";
import type { CheckResult } from "../result.js";
import { isInShard, type Shard } from "../shard.js";

/** A local partition is in the result only if its epoch checkpoint puts its remote segments at risk. */
export async function checkListings(
  logs: Logs,
  options: CheckLogsOptions & { shard?: Shard | undefined },
): Promise<CheckResult> {
  const { shard } = options;
  requirePartitions(logs);
  const tiered = logs.partitions.filter(({ remote, tier }) => remote ?? tier);
  if (tiered.length === 0)
    throw new SegscanError("nothing-to-check", "--quick checks only tiered storage, and these paths have none.");
  const checked = await checkPartitions(
    tiered.filter((partition) => shard === undefined || isInShard(partition, shard)),
    { ...options, quick: true, digest: false },
  );
  const partitions = checked.filter(({ partition, observations }) => partition.remote || observations.length > 0);
  const verdict = worstVerdict([verdictOf(logs.unread), ...partitions.map((partition) => partition.verdict)]);
  return { logs, verdict, depth: "listing", logDirectories: [], partitions, nodes: [] };
}
