// The private keys that open the objects which Aiven's plugin has encrypted.

import type { KeyObject } from "node:crypto";
import { UsageError } from "../base/errors.js";
import { savedText } from "../base/saved-text.js";
import { failureOf } from "../storage/failures.js";
import { readFile } from "../storage/read-file.js";
import type { Keyring } from "../storage/tiered/aiven-storage.js";
import { DiskStorage } from "./disk-storage.js";

const MAX_KEY_BYTES = 64 * 1024;
const DATA_KEY_BYTES = 32;
const IV_BYTES = 12;
const TAG_BYTES = 16;

/** @param paths PEM files. Each key is tried on each segment, so their ids need not be given. */
export async function readKeyring(paths: readonly string[]): Promise<Keyring | null> {
  if (paths.length === 0) return null;
  // Loading it would slow every start.
  const { createDecipheriv, createPrivateKey, privateDecrypt } = await import("node:crypto");
  const keys: KeyObject[] = [];
  for (const path of paths) {
    const bytes = await readFile(new DiskStorage(), path, MAX_KEY_BYTES).catch((error: unknown) => {
      throw new UsageError(`The key ${path} cannot be read: ${failureOf(error).reason}`);
    });
    // An empty passphrase keeps OpenSSL from asking for one.
    const key = unlessRefused(() => createPrivateKey({ key: savedText(bytes), passphrase: "" }));
    if (key?.asymmetricKeyType !== "rsa")
      throw new UsageError(`${path} is not an RSA private key in PEM without a passphrase, as the plugin's own is.`);
    keys.push(key);
  }
  return ({ wrappedKey, aad }) => {
    const dataKey = keys
      .map((key) => unlessRefused(() => privateDecrypt({ key, oaepHash: "sha3-512" }, wrappedKey)))
      .find((unwrapped) => unwrapped?.length === DATA_KEY_BYTES);
    if (!dataKey) return null;
    return (sealed) => {
      if (sealed.length < IV_BYTES + TAG_BYTES) return null;
      const decipher = createDecipheriv("aes-256-gcm", dataKey, sealed.subarray(0, IV_BYTES));
      decipher.setAAD(aad).setAuthTag(sealed.subarray(-TAG_BYTES));
      const plain = decipher.update(sealed.subarray(IV_BYTES, -TAG_BYTES));
      return unlessRefused(() => decipher.final()) && plain;
    };
  };
}

function unlessRefused<T>(call: () => T): T | null {
  try {
    return call();
  } catch {
    return null;
  }
}
