// Nodes in memory: the real one among the fixtures, and made-up members of a cluster.

import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { reportOf } from "../../src/features/check/report.js";
import { checkNodes } from "../../src/features/check/startup/check-nodes.js";
import { directoriesOf, parseServerConfig } from "../../src/format/files/server-config.js";
import { openLogs } from "../../src/log/open-logs.js";
import { smallSegment } from "./batches.js";
import { logName } from "./files.js";
import { logOf, metadataRecord } from "./internal.js";
import { storageOf } from "./logs.js";
import { under } from "./planned.js";

const FIXTURE = "test/fixtures/kafka-4.4";
export const METADATA = "logs/__cluster_metadata-0";
export const idOf = (letter) => `${letter.repeat(21)}A`;

export const REAL_NODE = Object.fromEntries(
  readdirSync(`${FIXTURE}/logs`, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => [relative(FIXTURE, join(parentPath, name)), readFileSync(join(parentPath, name))]),
);

export const configOf = (settings = {}) =>
  Object.entries({
    "process.roles": "broker,controller",
    "node.id": 1,
    "log.dirs": "logs",
    listeners: "PLAINTEXT://:9092,CONTROLLER://:9093",
    "controller.listener.names": "CONTROLLER",
    "controller.quorum.bootstrap.servers": "localhost:9093",
    ...settings,
  })
    .flatMap(([key, value]) => (value === null ? [] : `${key}=${value}\n`))
    .join("");

export const without = (files, pattern) =>
  Object.fromEntries(Object.entries(files).filter(([path]) => !pattern.test(path)));
export const renamed = (files, from, to) =>
  Object.fromEntries(Object.entries(files).map(([path, data]) => [path.replace(from, to), data]));

/** With `config`, the text of one, its directories are checked. Otherwise `paths` are. */
export async function nodeReport(files, { config, paths = [""], storage = storageOf(files), ...options } = {}) {
  const parsed = config === undefined ? undefined : parseServerConfig("server.properties", Buffer.from(config));
  const logs = await openLogs(storage, parsed ? directoriesOf(parsed) : paths, { config: parsed });
  return reportOf(await checkNodes(logs, { digest: true, ...options }), options);
}

/** Each node's outcome, and then its steps. */
export const startsIn = ({ nodes }) =>
  nodes.flatMap(({ start }) => [
    start.outcome,
    ...start.steps.map(({ effect, code, path }) => `${effect} ${code} ${path}`),
  ]);

/** A cleanly stopped broker of a static quorum of three. Each of `states` is a partition of the topic `t`. */
export function clusterNode(nodeId, states, { later = [], segment = smallSegment(3) } = {}) {
  const records = [
    metadataRecord("FeatureLevel", { name: "metadata.version", featureLevel: 21 }),
    ...[1, 2].map((brokerId) => metadataRecord("RegisterBroker", { brokerId, logDirs: [idOf("d")] }, 3)),
    metadataRecord("Topic", { name: "t", topicId: idOf("t") }),
    ...states.map((state, partitionId) =>
      metadataRecord("Partition", { topicId: idOf("t"), partitionId, leader: state.isr[0] ?? -1, ...state }, 1),
    ),
  ];
  const own = states.flatMap(({ replicas }, partition) => (replicas.includes(nodeId) ? partition : []));
  const held = {
    [logName(0)]: segment,
    [logName(0, ".index")]: "",
    "partition.metadata": `version: 0\ntopic_id: ${idOf("t")}`,
  };
  const currentVoters = [1, 2, 3].map((voterId) => ({ voterId }));
  return {
    "logs/meta.properties": `version=1\nnode.id=${nodeId}\ncluster.id=c\ndirectory.id=${idOf("d")}\n`,
    "logs/.kafka_cleanshutdown": "",
    "logs/replication-offset-checkpoint": `0\n${own.length}\n${own.map((partition) => `t ${partition} 6\n`).join("")}`,
    ...under(METADATA, {
      [logName(0)]: logOf([records, ...later.map((record) => [record])]),
      [logName(0, ".index")]: "",
      [logName(records.length + later.length, ".snapshot")]: REAL_NODE[`${METADATA}/${logName(115, ".snapshot")}`],
      "quorum-state": JSON.stringify({ leaderId: 2, leaderEpoch: 4, data_version: 0, currentVoters }),
    }),
    ...Object.assign({}, ...own.map((partition) => under(`logs/t-${partition}`, held))),
  };
}
