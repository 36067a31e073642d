// Edits to a stopped node with the log directories data-1 and data-2, and its metadata log in a third.

import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Random } from "../fuzz/random.js";
import { batch } from "./batches.js";
import { flipBit, zero } from "./damage.js";
import { editFile } from "./files.js";
import { metadataRecord } from "./internal.js";

export const DATA = ["data-1", "data-2"];
export const METADATA = "metadata/__cluster_metadata-0";
const OTHER_ID = "Qm9ndXMtaWQtZm9yLXRlcw";
const SUFFIX = "5d1e0c7a9b3f4e2d8c6a1b0f7e9d3c5a";
const CHECKPOINTS = ["recovery-point", "replication", "log-start", "cleaner"].map(
  (name) => `${name}-offset-checkpoint`,
);

/** Where each batch of a sound segment ends. */
export function batchEnds(bytes) {
  const ends = [];
  for (let at = 0; at + 61 <= bytes.length && bytes.readInt32BE(at + 8) >= 49; ends.push(at))
    at += 12 + bytes.readInt32BE(at + 8);
  return ends.filter((end) => end <= bytes.length);
}

/** Each takes the node's home and the case's random source. One whose target an earlier edit has removed throws. */
export function editsFor(home: string, random: Random) {
  const at = (...parts) => join(home, ...parts);
  const inside = (directory, pattern) =>
    readdirSync(directory)
      .filter((name) => pattern.test(name))
      .sort()
      .map((name) => join(directory, name));
  const data = () => at(random.pick(DATA));
  const anyDirectory = () => at(random.pick([...DATA, "metadata"]));
  const partition = () => random.pick(DATA.flatMap((name) => inside(at(name), /^[a-z]+-\d$/)));
  const otherDirectory = (path) => at(DATA.find((name) => name !== basename(dirname(path))));
  const segments = (directory) => inside(directory, /\.log$/).filter((path) => statSync(path).size > 0);
  const remove = (path) => rmSync(path, { recursive: true });
  const removeSegment = (path) =>
    [".log", ".index", ".timeindex"].map((suffix) => remove(path.replace(/\.log$/, suffix)));
  const replace = (path, from, to) => editFile(path, (bytes) => bytes.toString().replace(from, to));
  const meta = (from, to) => replace(join(anyDirectory(), "meta.properties"), from, to);
  const config = (from, to) => replace(at("server.properties"), from, to);
  const spoil = (path) =>
    editFile(path, random.pick([(bytes) => bytes.fill(0), () => "", (bytes) => bytes.subarray(0, bytes.length >> 1)]));
  const damage = (path) => {
    const position = random.below(statSync(path).size);
    editFile(path, random.oneIn(2) ? flipBit(position, random.below(8)) : zero(position, 512));
  };
  const appendMetadata = (name, value) => {
    const path = segments(at(METADATA)).at(-1);
    const bytes = readFileSync(path);
    const last = bytes.subarray(batchEnds(bytes).at(-2) ?? 0);
    const added = batch({
      offset: Number(last.readBigInt64BE(0)) + last.readInt32BE(23) + 1,
      records: [metadataRecord(name, value)],
    });
    last.copy(added, 12, 12, 16);
    appendFileSync(path, added);
  };
  const withPartition = (edit) => () => edit(partition());

  return {
    "remove a meta.properties": () => remove(join(anyDirectory(), "meta.properties")),
    "spoil a meta.properties": () => spoil(join(anyDirectory(), "meta.properties")),
    "change a stored id": () =>
      meta(
        ...random.pick([
          [/cluster.id=.*/, `cluster.id=${OTHER_ID}`],
          [/node.id=1/, "node.id=4"],
          [/directory.id=.*/, `directory.id=${OTHER_ID}`],
        ]),
      ),
    "drop a line of a meta.properties": () =>
      meta(random.pick([/cluster.id=.*/, /node.id=.*/, /directory.id=.*/, /version=.*/]), ""),
    "copy a meta.properties": () => cpSync(at("metadata/meta.properties"), join(data(), "meta.properties")),
    "empty a log directory": () => inside(data(), random.oneIn(2) ? /./ : /^(?!meta\.properties)/).map(remove),
    "add a directory": () => mkdirSync(join(anyDirectory(), random.pick(["lost+found", "backup", "new-7"]))),
    "drop a clean stop's marker": () => rmSync(join(data(), ".kafka_cleanshutdown"), { force: true }),
    "spoil a checkpoint": () => spoil(join(data(), random.pick(CHECKPOINTS))),
    "remove a checkpoint": () => remove(join(data(), random.pick(CHECKPOINTS))),
    "shorten log.dirs": () => config(/^log.dirs=.*/m, `log.dirs=${data()}`),
    "reverse log.dirs": () => config(/^log.dirs=.*/m, `log.dirs=${at("data-2")}/ , ${at("data-1")}`),
    "change metadata.log.dir": () =>
      config(
        /^metadata.log.dir=.*/m,
        random.pick(["", `metadata.log.dir=${at("data-2")}`, `metadata.log.dir=${at("metadata")}/`]),
      ),
    "break the config": () =>
      config(
        ...random.pick([
          [/^node.id=1/m, "node.id=2"],
          [/^process.roles=.*/m, ""],
          [/^node.id=1/m, "broker.id=1"],
          [/^node.id=1/m, "$&\nbroker.id=3"],
        ]),
      ),
    "remove a partition": withPartition(remove),
    "empty a partition": withPartition((path) => inside(path, random.oneIn(2) ? /./ : /^\d/).map(remove)),
    "move a partition": withPartition((path) => renameSync(path, join(otherDirectory(path), basename(path)))),
    "copy a partition": withPartition((path) =>
      cpSync(
        path,
        join(otherDirectory(path), basename(path) + random.pick(["", `.${SUFFIX}-stray`, `.${SUFFIX}-future`])),
        { recursive: true },
      ),
    ),
    "leave a short -future copy where a partition was": withPartition((path) => {
      cpSync(path, join(otherDirectory(path), basename(path)), { recursive: true });
      removeSegment(segments(path).at(-1));
      renameSync(path, `${path}.${SUFFIX}-future`);
    }),
    "rename a partition": withPartition((path) =>
      renameSync(path, `${path}.${SUFFIX}-${random.pick(["delete", "stray"])}`),
    ),
    "change a topic id": withPartition((path) =>
      replace(join(path, "partition.metadata"), /topic_id: .*/, `topic_id: ${OTHER_ID}`),
    ),
    "take another partition's topic id": withPartition((path) =>
      writeFileSync(join(path, "partition.metadata"), readFileSync(join(partition(), "partition.metadata"))),
    ),
    "spoil a partition's text file": withPartition((path) =>
      spoil(join(path, random.pick(["partition.metadata", "leader-epoch-checkpoint"]))),
    ),
    "remove a side file": withPartition((path) => remove(random.pick(inside(path, /^(?!.*\.log$)/)))),
    "spoil a binary side file": withPartition((path) =>
      spoil(random.pick(inside(path, /index$|snapshot$/).filter((file) => statSync(file).size < 1e6))),
    ),
    "add a file to a partition": withPartition((path) =>
      writeFileSync(join(path, random.pick(["notes.txt", "old.log", "copy.index"])), "x"),
    ),
    "damage a segment": withPartition((path) => damage(random.pick(segments(path)))),
    "damage a last segment": withPartition((path) => damage(segments(path).at(-1))),
    "cut a last segment": withPartition((path) =>
      truncateSync(segments(path).at(-1), statSync(segments(path).at(-1)).size - 1 - random.below(600)),
    ),
    "remove a last segment": withPartition((path) => removeSegment(segments(path).at(-1))),
    "damage the metadata log": () => damage(random.pick(segments(at(METADATA)))),
    "remove a metadata segment": () => removeSegment(random.pick(segments(at(METADATA)))),
    "damage a metadata snapshot": () =>
      random.pick([damage, spoil])(random.pick(inside(at(METADATA), /\.checkpoint$/))),
    "remove a metadata snapshot": () => remove(random.pick(inside(at(METADATA), /\.checkpoint$/))),
    "spoil a file of the metadata log": () =>
      spoil(at(METADATA, random.pick(["quorum-state", "leader-epoch-checkpoint", "partition.metadata"]))),
    "remove a file of the metadata log": () =>
      remove(at(METADATA, random.pick(["quorum-state", "leader-epoch-checkpoint", "partition.metadata"]))),
    "append a metadata record": () =>
      appendMetadata(
        ...random.pick([
          ["RemoveTopic", { topicId: OTHER_ID }],
          ["Topic", { name: "orders", topicId: OTHER_ID }],
          ["FenceBroker", { id: 1, epoch: 1n }],
          ["UnregisterBroker", { brokerId: 9, brokerEpoch: 1n }],
          ["RemoveAccessControlEntry", { id: OTHER_ID }],
          ["RemoveUserScramCredential", { name: "bob", mechanism: 2 }],
          ["ProducerIds", { brokerId: 1, brokerEpoch: 1n, nextProducerId: 5n }],
          ["FeatureLevel", { name: "group.version", featureLevel: 7 }],
          ["FeatureLevel", { name: "unheard.of", featureLevel: 0 }],
          ["EndTransaction", {}],
          ["BeginTransaction", {}],
          ["ClearElr", { topicName: "absent" }],
          ["UnregisterController", { controllerId: 9 }],
          ["Config", { resourceType: 2, resourceName: "absent", name: "retention.ms", value: "1" }],
        ]),
      ),
  };
}

/** The directories that a broker would serve, by name. */
export function partitionsIn(home) {
  const directories = DATA.map((name) => join(home, name)).filter(existsSync);
  const paths = directories.flatMap((directory) => readdirSync(directory).map((name) => join(directory, name)));
  return [...paths.filter((path) => /-\d+$/.test(path)), join(home, METADATA)].filter(existsSync);
}
