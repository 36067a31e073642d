// Finds, for a chosen `server.properties`, the folders that its directories have become.

import { messageOf } from "../../base/errors.js";
import type { NodeReport } from "../../features/check/startup/result.js";
import {
  directoriesOf,
  parseServerConfig,
  type ServerConfig,
  withDirectories,
} from "../../format/files/server-config.js";

/** A config with the chosen folders in place of its own paths, and a note that names both. Without one, the note says why it cannot be used. */
export interface PlacedConfig {
  config: ServerConfig | null;
  note: string;
}

const NODE_SETTINGS = ["process.roles", "node.id", "broker.id", "log.dirs", "log.dir"];

const partsOf = (path: string): string[] => path.split(/[\\/]/).filter(Boolean);

function sharedCount(a: readonly string[], b: readonly string[]): number {
  const differs = a.findIndex((part, at) => part !== b[at]);
  return differs < 0 ? a.length : differs;
}

/** Those with the highest score. */
function best<T>(items: readonly T[], scoreOf: (item: T) => number): T[] {
  const top = items.reduce((most, item) => Math.max(most, scoreOf(item)), 0);
  return items.filter((item) => scoreOf(item) === top);
}

function place(config: ServerConfig, nodes: readonly NodeReport[]): PlacedConfig {
  const unused = (why: string): PlacedConfig => ({ config: null, note: `${config.path} was not used: ${why}.` });
  const folders = nodes.flatMap(({ nodeId, logDirectories }) => logDirectories.map((path) => ({ nodeId, path })));
  // Where it lies comes before its node.id, since a wrong id is one of the faults to find.
  const own = partsOf(config.path.replace(/^PARENT_DIR_\d+/, ""));
  const near = best(folders, ({ path }) => sharedCount(partsOf(path), own));
  const wanted = [...new Set(directoriesOf(config).map((path) => partsOf(path).join("/")))];
  const chosen = new Map<string, string>();
  for (const directory of wanted) {
    const likeness = ({ path }: { path: string }): number =>
      sharedCount(partsOf(path).reverse(), partsOf(directory).reverse());
    const named = best(near, likeness).filter((folder) => wanted.length === 1 || likeness(folder) > 0);
    const [folder, other] = best(named, ({ nodeId }) => Number(nodeId === config.nodeId));
    if (folder === undefined || [...chosen.values()].includes(folder.path))
      return unused(`no chosen log directory has the name of its ${directory}. Choose all of the node's directories`);
    if (other !== undefined)
      return unused(`its ${directory} could be ${folder.path} or ${other.path}. Choose one node's directories with it`);
    chosen.set(directory, folder.path);
  }
  const withItsId = near.filter(({ nodeId }) => nodeId === config.nodeId);
  if (withItsId.length > 0 && !withItsId.some(({ path }) => [...chosen.values()].includes(path)))
    return unused(
      `its directories' names point at one node, and its id at another. Choose one node's directories with it`,
    );
  // To Kafka, a trailing slash makes another directory.
  const moved = (path: string): string => chosen.get(partsOf(path).join("/")) + (path.endsWith("/") ? "/" : "");
  const pairs = directoriesOf(config).map((path) => `${moved(path)} taken for ${path}`);
  return {
    config: withDirectories(config, moved),
    note: `${config.path}, with ${pairs.join(", and ")}.`,
  };
}

/** Null for some other properties file, such as a client's or a logger's. */
export function placeConfig(path: string, bytes: Uint8Array, nodes: readonly NodeReport[]): PlacedConfig | null {
  try {
    const config = parseServerConfig(path, bytes);
    if (NODE_SETTINGS.some((key) => config.values.has(key))) return place(config, nodes);
    const isMeant = !path.includes("/") || path.endsWith("/server.properties");
    return isMeant
      ? {
          config: null,
          note: `${path} was not used: it sets no node id and no log directory, and ${config.faults[0] ?? "so is no node's"}.`,
        }
      : null;
  } catch (error) {
    return { config: null, note: `${path} was not used. ${messageOf(error)}` };
  }
}
