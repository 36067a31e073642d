import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { KafkaVersion } from "./classpath.js";
import { runKafkaTool } from "./jvm.js";
import { freePorts, LOOPBACK, ServerProcess } from "./server-process.js";

export type Properties = Record<string, string | number | boolean>;

export interface BrokerOptions {
  /** Overrides for server.properties. */
  config?: Properties;
  /** Where the broker keeps everything, its log directory in `logs/`. Unlike the temporary default, it is kept. */
  dir?: string;
}

export interface Broker {
  version: KafkaVersion;
  bootstrap: string;
  logDir: string;
  /** All that the broker has logged, across restarts. */
  output(): string;
  /** A clean shutdown. */
  stop(): Promise<void>;
  /** SIGKILL. */
  kill(): Promise<void>;
  /** Starts the broker again on the same port, after a clean stop if it is running. */
  restart(): Promise<void>;
  /** Ends every process and removes the temporary directory. */
  dispose(): Promise<void>;
}

export const CLUSTER_ID = "c2Vnc2Nhbi10ZXN0LWxvZw";
const ZOOKEEPER_TICK_MS = 500;
const ZOOKEEPER_SESSION_MS = 6000;

export const SMALL_SINGLE_NODE: Properties = {
  "auto.create.topics.enable": false,
  "group.initial.rebalance.delay.ms": 0,
  "log.cleaner.backoff.ms": 200,
  "log.cleaner.dedupe.buffer.size": 8 << 20,
  // The workload's fixed timestamps lie in the past, and must not expire.
  "log.retention.ms": -1,
  "metric.reporters": "",
  "num.io.threads": 2,
  "num.network.threads": 2,
  "offsets.topic.num.partitions": 2,
  "offsets.topic.replication.factor": 1,
  "transaction.state.log.min.isr": 1,
  "transaction.state.log.num.partitions": 1,
  "transaction.state.log.replication.factor": 1,
};

/** Starts Kafka 4.4 as one KRaft node, both broker and controller. */
export async function startBroker({ config, dir }: BrokerOptions = {}): Promise<Broker> {
  const [port, controllerPort] = await freePorts(2);
  const listeners = `PLAINTEXT://${LOOPBACK}:${port},CONTROLLER://${LOOPBACK}:${controllerPort}`;
  return startKraftNode(
    brokerHome(dir),
    { id: 1, roles: "broker,controller", listeners, port, controllerPort },
    config,
  );
}

/** Starts Kafka 2.8 with its own ZooKeeper, which runs until `dispose()`. */
export async function startLegacyBroker({ config, dir }: BrokerOptions = {}): Promise<Broker> {
  const home = brokerHome(dir);
  const [port, zooKeeperPort] = await freePorts(2);
  const zooKeeper = zooKeeperProcess(home, zooKeeperPort);
  return startLegacyNode(home, { id: 1, port, zooKeeperPort, ownZooKeeper: zooKeeper }, config);
}

interface KraftNode {
  id: number;
  roles: "broker" | "controller" | "broker,controller";
  listeners: string;
  port: number;
  /** The quorum has a single voter. */
  controllerPort: number;
}

export function startKraftNode(home: BrokerHome, node: KraftNode, config?: Properties): Promise<Broker> {
  const configFile = writeProperties(join(home.path, "server.properties"), {
    ...SMALL_SINGLE_NODE,
    "process.roles": node.roles,
    "node.id": node.id,
    listeners: node.listeners,
    "advertised.listeners": node.listeners,
    "controller.listener.names": "CONTROLLER",
    "controller.quorum.bootstrap.servers": `${LOOPBACK}:${node.controllerPort}`,
    // After a kill, the next start waits for the old session to expire.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 6000,
    "log.dirs": home.logDir,
    ...config,
  });
  const kafka = kafkaProcess("4.4", home, configFile, /Kafka Server started/);
  const quorumFlag = node.roles === "broker" ? "--no-initial-controllers" : "--standalone";
  return launch("4.4", home, node.port, kafka, { prepare: () => formatStorage(home, configFile, quorumFlag) });
}

interface LegacyNode {
  id: number;
  port: number;
  zooKeeperPort: number;
  /** A ZooKeeper that starts and ends with this broker. */
  ownZooKeeper?: ServerProcess;
}

export function startLegacyNode(home: BrokerHome, node: LegacyNode, config?: Properties): Promise<Broker> {
  const configFile = writeProperties(join(home.path, "server.properties"), {
    ...SMALL_SINGLE_NODE,
    "broker.id": node.id,
    listeners: `PLAINTEXT://${LOOPBACK}:${node.port}`,
    "zookeeper.connect": `${LOOPBACK}:${node.zooKeeperPort}`,
    "zookeeper.connection.timeout.ms": 30_000,
    "zookeeper.session.timeout.ms": ZOOKEEPER_SESSION_MS,
    "log.dirs": home.logDir,
    ...config,
  });
  const kafka = kafkaProcess("2.8", home, configFile, /\[KafkaServer id=\d+\] started/);
  return launch("2.8", home, node.port, kafka, {
    prepare: async () => node.ownZooKeeper?.start(),
    // 2.8 refuses to start while the registration of its killed predecessor stands.
    afterKill: () => sleep(ZOOKEEPER_SESSION_MS + 2 * ZOOKEEPER_TICK_MS),
    cleanUp: async () => node.ownZooKeeper?.kill(),
  });
}

interface BrokerHome {
  path: string;
  logDir: string;
  temporary: boolean;
}

interface LifecycleSteps {
  prepare(): Promise<void>;
  /** Runs before the first restart that follows a kill. */
  afterKill?(): Promise<void>;
  cleanUp?(): Promise<void>;
}

async function launch(
  version: KafkaVersion,
  home: BrokerHome,
  port: number,
  kafka: ServerProcess,
  steps: LifecycleSteps,
): Promise<Broker> {
  let killed = false;
  const broker: Broker = {
    version,
    bootstrap: `${LOOPBACK}:${port}`,
    logDir: home.logDir,
    output: () => kafka.output(),
    stop: () => kafka.stop(),
    async kill() {
      killed = true;
      await kafka.kill();
    },
    async restart() {
      await kafka.stop();
      if (killed) await steps.afterKill?.();
      killed = false;
      await kafka.start();
    },
    async dispose() {
      await kafka.kill();
      await steps.cleanUp?.();
      if (home.temporary) rmSync(home.path, { recursive: true, force: true });
    },
  };
  try {
    await steps.prepare();
    await kafka.start();
  } catch (error) {
    await broker.dispose();
    throw error;
  }
  return broker;
}

export function brokerHome(dir?: string): BrokerHome {
  const path = dir === undefined ? mkdtempSync(join(tmpdir(), "segscan-kafka-")) : resolve(dir);
  mkdirSync(path, { recursive: true });
  return { path, logDir: join(path, "logs"), temporary: dir === undefined };
}

async function formatStorage(home: BrokerHome, configFile: string, quorumFlag: string): Promise<void> {
  if (existsSync(join(home.logDir, "meta.properties"))) return;
  const args = ["format", quorumFlag, "--cluster-id", CLUSTER_ID, "--config", configFile];
  const { status, stdout, stderr } = await runKafkaTool("kafka.tools.StorageTool", args);
  if (status !== 0) throw new Error(`Cannot format ${home.logDir}:\n${stdout}${stderr}`);
}

export function kafkaProcess(
  version: KafkaVersion,
  home: BrokerHome,
  configFile: string,
  ready: RegExp,
): ServerProcess {
  const outputFile = join(home.path, "broker.out");
  return new ServerProcess({ version, mainClass: "kafka.Kafka", args: [configFile], outputFile, ready });
}

export function zooKeeperProcess(home: BrokerHome, port: number): ServerProcess {
  const configFile = writeProperties(join(home.path, "zookeeper.properties"), {
    dataDir: join(home.path, "zookeeper"),
    clientPortAddress: LOOPBACK,
    clientPort: port,
    tickTime: ZOOKEEPER_TICK_MS,
    "admin.enableServer": false,
    forceSync: "no",
  });
  return new ServerProcess({
    version: "2.8",
    mainClass: "org.apache.zookeeper.server.ZooKeeperServerMain",
    args: [configFile],
    flags: ["-Dzookeeper.jmx.log4j.disable=true"],
    outputFile: join(home.path, "zookeeper.out"),
    ready: /Snapshotting: /,
  });
}

export function writeProperties(path: string, properties: Properties): string {
  const lines = Object.entries(properties).map(([key, value]) => `${key}=${String(value).replaceAll("\\", "\\\\")}\n`);
  writeFileSync(path, lines.join(""));
  return path;
}
