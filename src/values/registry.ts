// Asks a running Schema Registry for the schemas that the catalog lacks.

import { encodeBase64 } from "../base/bytes.js";
import { messageOf, UsageError } from "../base/errors.js";
import { type Catalog, referenceText, schemaFrom } from "./catalog.js";
import { keyText, type SchemaKey, Undecodable } from "./schemas.js";

const TIMEOUT_MS = 10_000;
/** Bytes that only look framed name any id, and must not flood a registry. */
const MAX_UNKNOWN = 1000;

export class Registry {
  /** Why it is no longer asked, as a clause. */
  failure: string | null = null;
  private readonly asked = new Set<string>();
  private unknown = 0;
  private readonly base: string;
  private readonly headers: Record<string, string> = {
    accept: "application/vnd.schemaregistry.v1+json, application/json",
  };

  /** @param url A user and a password in it are sent as basic authentication, and never shown. */
  constructor(
    url: string,
    private readonly catalog: Catalog,
    private readonly signal?: AbortSignal,
  ) {
    const parsed = URL.canParse(url) ? new URL(url) : null;
    if (parsed === null || !/^https?:$/.test(parsed.protocol))
      throw new UsageError("The schema registry's URL must start with http:// or https://.");
    const login =
      new URLSearchParams(
        `login=${`${parsed.username}:${parsed.password}`.replaceAll("+", "%2B").replaceAll("&", "%26")}`,
      ).get("login") ?? "";
    if (parsed.username !== "") this.headers.authorization = `Basic ${encodeBase64(new TextEncoder().encode(login))}`;
    this.base = parsed.origin + parsed.pathname.replace(/\/+$/, "");
  }

  private async get(name: string, path: string, known: object = {}): Promise<boolean> {
    if (this.failure !== null || this.catalog.has(name) || this.asked.size === this.asked.add(name).size) return false;
    try {
      const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(this.signal ? [this.signal] : [])]);
      const response = await fetch(this.base + path, { headers: this.headers, signal });
      const body = await response.text();
      if (!response.ok && response.status !== 404) throw new Error(`it answers with status ${response.status}`);
      const schema = response.ok ? schemaFrom({ ...known, ...(JSON.parse(body) as object) }) : null;
      if (schema !== null) this.catalog.add(name, schema);
      else if (++this.unknown >= MAX_UNKNOWN)
        throw new Error(`it has none of ${MAX_UNKNOWN} schemas that records name`);
      return schema !== null;
    } catch (error) {
      this.signal?.throwIfAborted();
      this.failure = `the registry at ${this.base} is not asked any more: ${messageOf((error as Error).cause ?? error)}`;
      return false;
    }
  }

  async load(key: SchemaKey): Promise<void> {
    let isNew = await this.get(
      keyText(key),
      "id" in key ? `/schemas/ids/${key.id}` : `/schemas/guids/${key.guid}`,
      key,
    );
    try {
      while (isNew) {
        isNew = false;
        for (const reference of this.catalog.missingFrom(key)) {
          const path = `/subjects/${encodeURIComponent(reference.subject)}/versions/${reference.version}?deleted=true`;
          isNew = (await this.get(referenceText(reference), path)) || isNew;
        }
      }
    } catch (error) {
      // Decoding meets the same fault, and gives it as the reason.
      if (!(error instanceof Undecodable)) throw error;
    }
  }
}
