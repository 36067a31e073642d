import type { InternalRecord } from "./internal-records.js";
import type { Struct } from "./schema.js";

/** Kafka marks no config as secret in the log, so this goes by name, and errs towards hiding. */
const SECRET_CONFIG = /password|passwd|secret|jaas|credential|token|certificate|private|user\.info|\bkey\b|api.?key/i;
const CONFIG = 4;
/** By type in `__cluster_metadata`. */
const SECRET_FIELDS: Readonly<Partial<Record<number, readonly string[]>>> = {
  [CONFIG]: ["value"],
  10: ["tokenId"],
  11: ["salt", "storedKey", "serverKey"],
  26: ["tokenId"],
};

/**
 * The fields of a metadata record that hold a credential, or null if it has none. One that cannot be decoded may hold
 * anything, and gives an empty list.
 */
export function secretFieldsOf(record: InternalRecord): readonly string[] | null {
  const fields = SECRET_FIELDS[record.typeId ?? CONFIG] ?? null;
  if (record.kind !== "value") return fields && [];
  const { name, value }: Struct = record.value;
  return record.typeId === CONFIG && (value === null || !SECRET_CONFIG.test(String(name))) ? null : fields;
}
