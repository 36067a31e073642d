import { showsAbsence, worstVerdict } from "../check/observation.js";
import { METADATA_TOPIC } from "../format/names.js";
import type { MetadataReport } from "../report/metadata.js";
import { checkTree, requireTargets } from "./check-tree.js";
import { readClusterMetadata } from "./cluster-metadata.js";
import { discover } from "./discover.js";
import type { FileTree } from "./file-tree.js";
import { LogDirectories } from "./log-directory.js";

/** Checks and replays every metadata log under some paths. */
export async function describeMetadata(tree: FileTree, paths: readonly string[]): Promise<MetadataReport> {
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
