// The files of a made-up cluster, for the plans of a rebuild and a restore.

import { parseServerConfig } from "../../src/format/files/server-config.js";
import { join, smallBatch } from "./batches.js";
import { logName } from "./files.js";
import { logOf, metadataRecord } from "./internal.js";
import { configOf, idOf } from "./nodes.js";
import { under } from "./planned.js";

export const STRAY = `.${"0".repeat(32)}-stray`;
export const directoryIdOf = (node) => `${"d".repeat(20)}${node}A`;

/** A batch of two records for each leader epoch in the list. */
export const segmentOf = (epochs, base = 0, fields = {}) =>
  join(epochs.map((epoch, at) => smallBatch(base + 2 * at, { epoch, ...fields })));

export function replica(segment, { id = "t", base = 0 } = {}) {
  const bytes = Array.isArray(segment) ? segmentOf(segment, base) : segment;
  return {
    [logName(base)]: bytes,
    [logName(base, ".index")]: "",
    ...(id && { "partition.metadata": `version: 0\ntopic_id: ${idOf(id)}` }),
  };
}

export const checkpoint = (...lines) => `0\n${lines.length}\n${lines.map((line) => `${line}\n`).join("")}`;

/** `entries` are the files and the partition directories of the log directory `n1`, `n2` and so on. */
export function node(id, entries = {}, path = `n${id}`) {
  const own = {
    "meta.properties": `version=1\nnode.id=${id}\ncluster.id=c\ndirectory.id=${directoryIdOf(id)}\n`,
    "recovery-point-offset-checkpoint": checkpoint(),
    ...entries,
  };
  const files = Object.entries(own).flatMap(([name, data]) =>
    data === null
      ? []
      : typeof data === "string" || Buffer.isBuffer(data)
        ? [[name, data]]
        : Object.entries(under(name, data)),
  );
  return under(path, Object.fromEntries(files));
}

export const topicRecords = (name, id, states, configs = {}) => [
  metadataRecord("Topic", { name, topicId: idOf(id) }),
  ...states.map((state, partitionId) =>
    metadataRecord("Partition", { topicId: idOf(id), partitionId, leader: state.isr[0] ?? -1, ...state }),
  ),
  ...Object.entries(configs).map(([key, value]) =>
    metadataRecord("Config", { resourceType: 2, resourceName: name, name: key, value }),
  ),
];

/** The log of a static quorum of three, with a batch for each list of records. */
export function metadataLog(batches, { epoch = 1, level = 21, time } = {}) {
  const first = [metadataRecord("FeatureLevel", { name: "metadata.version", featureLevel: level })];
  const currentVoters = [1, 2, 3].map((voterId) => ({ voterId }));
  return {
    "__cluster_metadata-0": {
      [logName(0)]: logOf([first, ...batches].map((records) => ({ records, epoch, time }))),
      [logName(0, ".index")]: "",
      "quorum-state": JSON.stringify({ leaderId: 1, leaderEpoch: epoch, data_version: 0, currentVoters }),
    },
  };
}

export const serverConfig = (id, settings = {}) =>
  parseServerConfig(
    `${id}.properties`,
    Buffer.from(
      configOf({
        "node.id": id,
        "log.dirs": `n${id}`,
        listeners: `PLAINTEXT://:9092,CONTROLLER://host${id}:9093`,
        ...settings,
      }),
    ),
  );

export const codesOf = (notices) => notices.map(({ code }) => code);
export const noticeOf = (plan, wanted) =>
  [...plan.obstacles, ...plan.losses, ...plan.cautions].find(({ code }) => code === wanted);
