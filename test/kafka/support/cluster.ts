import { rmSync } from "node:fs";
import { join } from "node:path";
import {
  type Broker,
  brokerHome,
  type Properties,
  startKraftNode,
  startLegacyNode,
  zooKeeperProcess,
} from "./broker.js";
import type { KafkaVersion } from "./classpath.js";
import { runDriver } from "./jvm.js";
import { freePorts, LOOPBACK } from "./server-process.js";

/** What java/common/Replication.java can do to partition 0 of a topic. Brokers are named by id. */
export type Step =
  /** With a replica on every broker, led by broker 1. The name decides what `write` sends. */
  | [action: "create", topic: string]
  | [action: "write", topic: string, batches: number]
  /** A clean change of leader. */
  | [action: "move-leader", topic: string, broker: number]
  | [action: "elect-unclean", topic: string, broker: number]
  /** Waits until exactly these brokers are in sync. */
  | [action: "await-isr", topic: string, ...brokers: number[]];

export interface Cluster {
  /** Their ids count from 1. */
  brokers: Broker[];
  /** The KRaft controller, whose log directory holds only the metadata log. */
  controller: Broker | undefined;
  /** Runs the steps in one JVM, and returns the first offset of each `write`. */
  run(...steps: Step[]): Promise<string[]>;
  /** Ends every process and removes the temporary directory. */
  dispose(): Promise<void>;
}

const CONTROLLER_ID = 100;

/** Starts brokers on loopback, with a separate controller (4.4) or ZooKeeper (2.8) that outlives any of them. */
export async function startCluster(version: KafkaVersion, size: number): Promise<Cluster> {
  const root = brokerHome();
  const [coordinatorPort, ...ports] = await freePorts(size + 1);
  const config = replicatedConfig(size);
  const homeOf = (id: number) => brokerHome(join(root.path, `node-${id}`));
  const kraftNode = (id: number, roles: "broker" | "controller", port: number) => {
    const listeners = `${roles === "broker" ? "PLAINTEXT" : "CONTROLLER"}://${LOOPBACK}:${port}`;
    return startKraftNode(homeOf(id), { id, roles, listeners, port, controllerPort: coordinatorPort }, config);
  };
  const legacyNode = (id: number, port: number) =>
    startLegacyNode(homeOf(id), { id, port, zooKeeperPort: coordinatorPort }, config);

  const zooKeeper = version === "2.8" ? zooKeeperProcess(root, coordinatorPort) : undefined;
  const starting: Promise<Broker>[] = [];
  async function dispose(): Promise<void> {
    await Promise.allSettled(starting.map(async (node) => (await node).dispose()));
    await zooKeeper?.kill();
    rmSync(root.path, { recursive: true, force: true });
  }

  try {
    await zooKeeper?.start();
    starting.push(
      ...ports.map((port, at) => (zooKeeper ? legacyNode(at + 1, port) : kraftNode(at + 1, "broker", port))),
    );
    if (!zooKeeper) starting.push(kraftNode(CONTROLLER_ID, "controller", coordinatorPort));
    const nodes = await Promise.all(starting);
    const brokers = nodes.slice(0, size);
    const bootstrap = brokers.map((broker) => broker.bootstrap).join(",");
    const run = (...steps: Step[]) =>
      runDriver<string>("Replication", [bootstrap, ...steps.map((step) => step.join(" "))], { version });
    return { brokers, controller: nodes[size], run, dispose };
  } catch (error) {
    await dispose();
    throw error;
  }
}

function replicatedConfig(size: number): Properties {
  return {
    "offsets.topic.replication.factor": size,
    "transaction.state.log.replication.factor": size,
    // Leaders move only when a test moves them.
    "auto.leader.rebalance.enable": false,
    "replica.fetch.backoff.ms": 100,
    "replica.fetch.wait.max.ms": 100,
    // So that the checkpoint that a kill leaves behind is not empty.
    "replica.high.watermark.checkpoint.interval.ms": 500,
    // The last 2.8 broker has nobody to hand its partitions to, and would keep trying.
    "controlled.shutdown.retry.backoff.ms": 100,
  };
}
