import { showsAbsence, worstVerdict } from "../../findings/observation.js";
import { METADATA_TOPIC } from "../../format/files/names.js";
import { discover } from "../../log/discover.js";
import { LogDirectories } from "../../log/log-directory.js";
import { readClusterMetadata } from "../../state/cluster-metadata.js";
import type { Storage } from "../../storage/storage.js";
import { checkTree, requireTargets } from "../check/check-logs.js";
import type { MetadataReport } from "./text.js";

/** Checks and replays every metadata log under some paths. */
export async function describeMetadata(tree: Storage, paths: readonly string[]): Promise<MetadataReport> {
  const discovery = discover(tree, paths);
  const targets = discovery.targets.filter(({ name, file }) => name?.topic === METADATA_TOPIC && file === null);
  requireTargets(
    { ...discovery, targets },
    `No directory ${METADATA_TOPIC}-0 could be read under ${paths.join(", ")}.`,
  );
  const report = await checkTree(
    tree,
    targets.map(({ path }) => path),
    { deep: true },
  );
  const logs: MetadataReport["logs"] = [];
  for (const [at, target] of targets.entries()) {
    const findings = report.partitions[at]?.findings.filter(({ severity }) => severity !== "info") ?? [];
    const log = await readClusterMetadata({ tree, logDirectories: new LogDirectories(tree) }, target);
    logs.push({ ...log, isContinuous: log.isContinuous && !findings.some(({ code }) => showsAbsence(code)), findings });
  }
  const isWhole =
    discovery.observations.length === 0 &&
    logs.every(({ isStartCovered, isContinuous }) => isStartCovered && isContinuous);
  return { schemaVersion: 1, verdict: worstVerdict([report.verdict, isWhole ? "healthy" : "incomplete"]), logs };
}
