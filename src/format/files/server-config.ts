// What a `server.properties` says about its node's identity, directories and quorum.

import { UsageError } from "../../base/errors.js";
import { parseJavaInteger, wholeFileCauseOf } from "./checkpoint.js";
import { parseProperties } from "./properties.js";

/** A `server.properties`, as {@link parseServerConfig} reads it. */
export interface ServerConfig {
  path: string;
  nodeId: number | null;
  isBroker: boolean;
  isController: boolean;
  /** As they are written. Kafka compares them as text, so `/a` and `/a/` are two directories to it. */
  logDirs: string[];
  isDefaultLogDir: boolean;
  /** Null for a broker that uses ZooKeeper. */
  metadataLogDir: string | null;
  /** The ids in `controller.quorum.voters`. */
  staticVoters: number[];
  /** Whether every controller that it names is this node's own listener. */
  namesOnlyItself: boolean;
  /** Where other controllers reach it. A host is empty where the config leaves it to the machine. */
  controllerEndpoints: { name: string; host: string; port: number }[];
  /** Every setting, trimmed. */
  values: ReadonlyMap<string, string>;
  /** Why Kafka refuses it, each as a clause. Only the settings above are judged. */
  faults: string[];
}

const DEFAULT_LOG_DIR = "/tmp/kafka-logs";
const ROLES = ["broker", "controller"];
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

class Settings {
  constructor(readonly values: ReadonlyMap<string, string>) {}

  text(key: string): string | undefined {
    const value = this.values.get(key)?.replace(/^[\0- ]+|[\0- ]+$/g, "");
    if (value !== undefined && /\$\{[^}]*:/.test(value))
      throw new UsageError(
        `The config takes ${key} from a config provider. Give its value with --override ${key}=VALUE.`,
      );
    return value;
  }

  list(key: string): string[] {
    const text = this.text(key) ?? "";
    return text === "" ? [] : text.split(",").map((item) => item.trim());
  }

  /** For a setting that no verdict needs, and so may come from a config provider. */
  addresses(key: string): { name: string; host: string; port: string }[] {
    return (this.values.get(key) ?? "").split(",").flatMap((item) => {
      const [, name = "", host = "", port] = /^(?:(.*):\/\/|\d+@)?(.*):(\d+)$/.exec(item.trim()) ?? [];
      return port === undefined ? [] : { name: name.toUpperCase(), host: host.toLowerCase(), port };
    });
  }

  has(key: string): boolean {
    return (this.values.get(key) ?? "").trim() !== "";
  }
}

function namesOnlyItself(settings: Settings): boolean {
  const names = settings.list("controller.listener.names").map((name) => name.toUpperCase());
  const own = ["listeners", "advertised.listeners"]
    .flatMap((key) => settings.addresses(key))
    .filter(({ name }) => names.includes(name));
  const key = settings.has("controller.quorum.bootstrap.servers")
    ? "controller.quorum.bootstrap.servers"
    : "controller.quorum.voters";
  const named = settings.addresses(key);
  const isOwn = ({ host, port }: (typeof named)[number]): boolean =>
    own.some((listener) => listener.port === port && (listener.host === host || LOOPBACK.test(host)));
  return named.length > 0 && named.every(isOwn);
}

function controllerEndpointsOf(settings: Settings): ServerConfig["controllerEndpoints"] {
  const listeners = ["advertised.listeners", "listeners"].flatMap((key) => settings.addresses(key));
  return settings.list("controller.listener.names").flatMap((wanted) => {
    const found = listeners.find(({ name }) => name === wanted.toUpperCase());
    const host = found?.host.replace(/^\[(.*)\]$/, "$1").replace(/^(0\.0\.0\.0|::)$/, "") ?? "";
    return found === undefined ? [] : { name: found.name, host, port: Number(found.port) };
  });
}

function kraftFaults(settings: Settings, { nodeId, isController, staticVoters }: ServerConfig): (string | false)[] {
  const [id, brokerId] = [settings.text("node.id"), settings.text("broker.id")];
  const otherRole = settings.list("process.roles").find((role) => !ROLES.includes(role));
  const isListed = nodeId !== null && staticVoters.includes(nodeId);
  return [
    otherRole !== undefined && `process.roles has "${otherRole}", which is neither broker nor controller`,
    nodeId === null &&
      (id === undefined ? "it sets no node.id" : `node.id is "${id}", which is not a number from 0 up`),
    id !== undefined && brokerId !== undefined && Number(id) !== Number(brokerId) && "node.id and broker.id differ",
    !settings.has("controller.listener.names") && "it sets no controller.listener.names",
    staticVoters.length === 0 &&
      !settings.has("controller.quorum.bootstrap.servers") &&
      "it sets neither controller.quorum.bootstrap.servers nor controller.quorum.voters",
    staticVoters.some(Number.isNaN) && "an entry of controller.quorum.voters is not ID@HOST:PORT",
    nodeId !== null &&
      isController &&
      staticVoters.length > 0 &&
      !isListed &&
      `controller.quorum.voters lacks this controller, ${nodeId}`,
    !isController && isListed && `controller.quorum.voters has node ${nodeId}, which is only a broker`,
  ];
}

/** @param overrides As the start script's `--override` gives them. */
export function parseServerConfig(
  path: string,
  bytes: Uint8Array,
  overrides: Iterable<[string, string]> = [],
): ServerConfig {
  const settings = new Settings(new Map([...parseProperties(bytes), ...overrides]));
  const roles = settings.list("process.roles");
  const isKraft = roles.length > 0;
  const listed = settings.list(settings.text("log.dirs") === undefined ? "log.dir" : "log.dirs");
  const logDirs =
    listed.length === 0 ? [DEFAULT_LOG_DIR] : [...new Set(listed.filter((directory) => directory !== ""))];
  const id = parseJavaInteger(settings.text("node.id") ?? settings.text("broker.id"), 32) ?? -1n;
  const config: ServerConfig = {
    path,
    nodeId: id < 0n ? null : Number(id),
    isBroker: !isKraft || roles.includes("broker"),
    isController: roles.includes("controller"),
    logDirs,
    isDefaultLogDir: listed.length === 0,
    metadataLogDir: isKraft ? (settings.text("metadata.log.dir") ?? logDirs[0] ?? DEFAULT_LOG_DIR) : null,
    staticVoters: settings.list("controller.quorum.voters").map((voter) => Number(/^(\d+)@.+:\d+$/.exec(voter)?.[1])),
    namesOnlyItself: namesOnlyItself(settings),
    controllerEndpoints: controllerEndpointsOf(settings),
    values: new Map(Array.from(settings.values, ([key, value]) => [key, value.trim()])),
    faults: [],
  };
  const cause = wholeFileCauseOf(bytes);
  const hasNoMode = !isKraft && !settings.has("zookeeper.connect");
  const faults = [
    hasNoMode && `it sets neither process.roles nor zookeeper.connect${cause === null ? "" : ` (${cause})`}`,
    listed.includes("") && "its list of log directories has an empty entry",
    ...(isKraft ? kraftFaults(settings, config) : []),
  ];
  return { ...config, faults: faults.filter((fault) => fault !== false) };
}

/** Every directory in which the node looks for a `meta.properties`. */
export function directoriesOf({ logDirs, metadataLogDir }: ServerConfig): string[] {
  return [...new Set([...logDirs, ...(metadataLogDir === null ? [] : [metadataLogDir])])];
}

/** The same config, for a copy of its directories that lies elsewhere. */
export function withDirectories(config: ServerConfig, moved: (path: string) => string): ServerConfig {
  return {
    ...config,
    logDirs: config.logDirs.map(moved),
    metadataLogDir: config.metadataLogDir && moved(config.metadataLogDir),
  };
}
