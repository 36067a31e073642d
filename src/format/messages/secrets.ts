import type { InternalRecord } from "./internal-records.js";
import { METADATA_RECORDS } from "./metadata-schemas.js";
import type { Struct } from "./schema.js";

/** Kafka marks no config as secret in the log, so this goes by name, and errs towards hiding. */
const SECRET_CONFIG = /password|passwd|secret|jaas|credential|token|certificate|private|user\.info|\bkey\b|api.?key/i;
export const isSecretConfig = (name: string): boolean => SECRET_CONFIG.test(name);

const CONFIG = METADATA_RECORDS.Config.id;
/** Keyed by the record type in `__cluster_metadata`. */
const SECRET_FIELDS: Readonly<Partial<Record<number, readonly string[]>>> = {
  [CONFIG]: ["value"],
  [METADATA_RECORDS.DelegationToken.id]: ["tokenId"],
  [METADATA_RECORDS.UserScramCredential.id]: ["salt", "storedKey", "serverKey"],
  [METADATA_RECORDS.RemoveDelegationToken.id]: ["tokenId"],
};

/**
 * The fields of a metadata record that hold a credential, or null if it has none. One that cannot be decoded may hold
 * anything, and gives an empty list.
 */
export function secretFieldsOf(record: InternalRecord): readonly string[] | null {
  const fields = SECRET_FIELDS[record.typeId ?? CONFIG] ?? null;
  if (record.kind !== "value") return fields && [];
  const { name, value }: Struct = record.value;
  return record.typeId === CONFIG && (value === null || !isSecretConfig(String(name))) ? null : fields;
}
