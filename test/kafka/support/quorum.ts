// Three nodes that are each a broker and a controller, whose files a test can change between their starts.

import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { brokerHome, CLUSTER_ID, kafkaProcess, type Properties, SMALL_SINGLE_NODE, writeProperties } from "./broker.js";
import type { KafkaVersion } from "./classpath.js";
import { runKafkaTool } from "./jvm.js";
import { freePorts, LOOPBACK, type ServerProcess } from "./server-process.js";

export interface QuorumNode {
  id: number;
  logDir: string;
  configFile: string;
  bootstrap: string;
  controller: string;
  server: ServerProcess;
}

export interface Quorum {
  root: string;
  nodes: QuorumNode[];
  bootstrap: string;
  /** Writes every node's config again, with these nodes as the controllers that it names. */
  configure(voters: number[]): void;
  start(...ids: number[]): Promise<void>;
  kill(): Promise<void>;
  /** Copies the log directories aside, and back. */
  save(): void;
  reset(): void;
  dispose(): Promise<void>;
}

const IDS = [1, 2, 3];
const directoryIdOf = (id: number): string => `${"directory-of-node-000".slice(0, 20)}${id}A`;

export async function formatQuorum(
  version: KafkaVersion,
  kind: "dynamic" | "static",
  extra: Properties = {},
): Promise<Quorum> {
  const { path: root } = brokerHome();
  const ports = await freePorts(2 * IDS.length);
  const nodes = IDS.map((id, at): QuorumNode => {
    const home = brokerHome(join(root, `node${id}`));
    const configFile = join(home.path, "server.properties");
    const [bootstrap, controller] = [`${LOOPBACK}:${ports[2 * at]}`, `${LOOPBACK}:${ports[2 * at + 1]}`];
    return {
      id,
      logDir: home.logDir,
      configFile,
      bootstrap,
      controller,
      server: kafkaProcess(version, home, configFile, /Kafka Server started/),
    };
  });
  const configure = (voters: number[]): void => {
    const named = nodes.filter(({ id }) => voters.includes(id));
    for (const { id, logDir, configFile, bootstrap, controller } of nodes) {
      const isController = kind === "dynamic" || voters.includes(id);
      writeProperties(configFile, {
        ...SMALL_SINGLE_NODE,
        "process.roles": isController ? "broker,controller" : "broker",
        "node.id": id,
        listeners: `PLAINTEXT://${bootstrap}${isController ? `,CONTROLLER://${controller}` : ""}`,
        "controller.listener.names": "CONTROLLER",
        ...(kind === "dynamic"
          ? { "controller.quorum.bootstrap.servers": named.map((node) => node.controller).join() }
          : { "controller.quorum.voters": named.map((node) => `${node.id}@${node.controller}`).join() }),
        "log.dirs": logDir,
        "offsets.topic.replication.factor": 3,
        "transaction.state.log.replication.factor": 3,
        "transaction.state.log.min.isr": 2,
        "broker.heartbeat.interval.ms": 300,
        "replica.fetch.backoff.ms": 100,
        "replica.fetch.wait.max.ms": 100,
        "replica.high.watermark.checkpoint.interval.ms": 200,
        "log.initial.task.delay.ms": 200,
        "log.retention.check.interval.ms": 500,
        ...extra,
      });
    }
  };
  configure(IDS);
  const initial = nodes.map(({ id, controller }) => `${id}@${controller}:${directoryIdOf(id)}`).join();
  await Promise.all(
    nodes.map(async ({ configFile }) => {
      const args = [
        "format",
        "--cluster-id",
        CLUSTER_ID,
        "--config",
        configFile,
        ...(kind === "dynamic" ? ["--initial-controllers", initial] : []),
      ];
      const { status, stdout, stderr } = await runKafkaTool("kafka.tools.StorageTool", args, { version });
      if (status !== 0) throw new Error(`Cannot format:\n${stdout}${stderr}`);
    }),
  );
  const kill = async (): Promise<void> => void (await Promise.all(nodes.map(({ server }) => server.kill())));
  const copy = (from: string, to: string): void => {
    rmSync(to, { recursive: true, force: true });
    cpSync(from, to, { recursive: true, preserveTimestamps: true });
  };
  return {
    root,
    nodes,
    bootstrap: nodes.map((node) => node.bootstrap).join(),
    configure,
    start: async (...ids) =>
      void (await Promise.all(nodes.filter(({ id }) => ids.includes(id)).map(({ server }) => server.start()))),
    kill,
    save() {
      for (const { logDir } of nodes) copy(logDir, `${logDir}.saved`);
    },
    reset() {
      for (const { logDir } of nodes) copy(`${logDir}.saved`, logDir);
      configure(IDS);
    },
    async dispose() {
      await kill();
      rmSync(root, { recursive: true, force: true });
    },
  };
}
