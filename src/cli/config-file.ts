import { UsageError } from "../base/errors.js";
import { parseServerConfig, type ServerConfig } from "../format/files/server-config.js";
import { withStorageOf } from "../node/machine-storage.js";
import { failureOf } from "../storage/failures.js";
import { readFile } from "../storage/read-file.js";

const MAX_CONFIG_BYTES = 1024 * 1024;

export function readGivenFile(kind: "config" | "schema", path: string): Promise<Uint8Array> {
  return withStorageOf(path, (storage) => readFile(storage, path, MAX_CONFIG_BYTES)).catch((error: unknown) => {
    throw new UsageError(`The ${kind} ${path} cannot be read: ${failureOf(error).reason}`);
  });
}

export async function readServerConfig(path: string, overrides?: [string, string][]): Promise<ServerConfig> {
  return parseServerConfig(path, await readGivenFile("config", path), overrides);
}
