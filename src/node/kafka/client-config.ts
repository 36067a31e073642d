// A `client.properties` as Kafka's own tools take it: TLS, and SASL with PLAIN or SCRAM.

import { readFileSync } from "node:fs";
import { createSecureContext, type ConnectionOptions as TlsOptions } from "node:tls";
import type { ConnectionOptions } from "@platformatic/kafka";
import { messageOf, UsageError } from "../../base/errors.js";
import { wholeFileCauseOf } from "../../format/files/checkpoint.js";
import { parseProperties } from "../../format/files/properties.js";
import type { Libraries } from "./brokers.js";

export interface ClientConfig {
  clientId: string;
  connection: ConnectionOptions;
  /** How long to keep trying while nothing succeeds. */
  timeoutMs: number;
}

const PROTOCOLS = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"];
const MECHANISMS = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] as const;

type Settings = (key: string) => string | undefined;
type Pems = { ca?: string | undefined; cert?: string | undefined; key?: string | undefined }[];

/** A properties file joins a continued value into one line, and Node needs a PEM block's line breaks. */
function pemBlocks(text: string, kind: RegExp): string | undefined {
  const blocks = [...text.matchAll(/-----BEGIN ([A-Z ]+)-----([^-]*)-----END \1-----/g)].filter(([, label = ""]) =>
    kind.test(label),
  );
  return (
    blocks
      .map(
        ([, label, body = ""]) =>
          `-----BEGIN ${label}-----\n${body.replace(/\s+/g, "").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`,
      )
      .join("") || undefined
  );
}

const pemsIn = (text: string): Pems => [{ cert: pemBlocks(text, /CERTIFICATE/), key: pemBlocks(text, /PRIVATE KEY/) }];

function readStore(get: Settings, store: "truststore" | "keystore", { toPem }: Libraries): Pems {
  const path = get(`ssl.${store}.location`);
  const inline = store === "truststore" ? ["certificates"] : ["certificate.chain", "key"];
  if (path === undefined) return pemsIn(inline.map((key) => get(`ssl.${store}.${key}`) ?? "").join("\n"));
  try {
    const bytes = readFileSync(path);
    if (get(`ssl.${store}.type`)?.toUpperCase() === "PEM") return pemsIn(bytes.toString());
    return Object.values(
      toPem(bytes, get(`ssl.${store}.password`) ?? "", store === "keystore" ? get("ssl.key.password") : undefined),
    );
  } catch (error) {
    throw new UsageError(`its ${store} ${path} cannot be read: ${messageOf(error)}`);
  }
}

function tlsOf(get: Settings, libraries: Libraries): TlsOptions {
  const ca = readStore(get, "truststore", libraries).flatMap((entry) => entry.ca ?? entry.cert ?? []);
  if (ca.length === 0 && get("ssl.truststore.location") !== undefined)
    throw new UsageError("its truststore has no certificate");
  const { cert, key } = readStore(get, "keystore", libraries).find((entry) => entry.key !== undefined) ?? {};
  if (key === undefined && get("ssl.keystore.location") !== undefined)
    throw new UsageError("its keystore has no private key");
  const secureContext = createSecureContext({
    ca: ca.length > 0 ? ca : undefined,
    cert,
    key,
    passphrase: get("ssl.key.password"),
  });
  return {
    secureContext,
    ...(get("ssl.endpoint.identification.algorithm") === "" && { checkServerIdentity: () => undefined }),
  };
}

function saslOf(get: Settings): NonNullable<ConnectionOptions["sasl"]> {
  const name = get("sasl.mechanism")?.toUpperCase() ?? "GSSAPI";
  const mechanism = MECHANISMS.find((known) => known === name);
  if (mechanism === undefined)
    throw new UsageError(`its sasl.mechanism is ${name}, and restore has only ${MECHANISMS.join(", ")}`);
  const options = new Map(
    Array.from(
      (get("sasl.jaas.config") ?? "").matchAll(/([\w.]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([^\s;]+))/g),
      ([, key, double, single, bare]) => [key, (double ?? single)?.replace(/\\(.)/g, "$1") ?? bare],
    ),
  );
  const [username, password] = [options.get("username"), options.get("password")];
  if (username === undefined || password === undefined)
    throw new UsageError("its sasl.jaas.config gives no username and password");
  return { mechanism, username, password };
}

function configOf(get: Settings, libraries: Libraries): ClientConfig {
  const protocol = get("security.protocol")?.toUpperCase() ?? "PLAINTEXT";
  if (!PROTOCOLS.includes(protocol))
    throw new UsageError(`its security.protocol is ${protocol}, which is none of ${PROTOCOLS.join(", ")}`);
  const duration = (key: string, usual: number): number => {
    const value = Number(get(key) ?? usual);
    if (!(value > 0 && value < 2 ** 31)) throw new UsageError(`its ${key} is not a number of milliseconds`);
    return value;
  };
  return {
    clientId: get("client.id") ?? "segscan-restore",
    timeoutMs: duration("default.api.timeout.ms", 60_000),
    connection: {
      connectTimeout: duration("socket.connection.setup.timeout.ms", 10_000),
      requestTimeout: duration("request.timeout.ms", 30_000),
      ...(protocol.endsWith("SSL") && { tls: tlsOf(get, libraries) }),
      ...(protocol.startsWith("SASL") && { sasl: saslOf(get) }),
    },
  };
}

/** @param file Null for the defaults. */
export function parseClientConfig(
  file: { path: string; bytes: Uint8Array } | null,
  libraries: Libraries,
): ClientConfig {
  const values = parseProperties(file?.bytes ?? new Uint8Array(0));
  const get: Settings = (key) => {
    const value = values.get(key)?.trim();
    if (values.has("config.providers") && /\$\{[^}]*:/.test(value ?? ""))
      throw new UsageError(`its ${key} comes from a config provider, which restore cannot ask`);
    return value;
  };
  try {
    // Its first setting, often security.protocol, would be passed over in silence.
    const cause = file !== null && file.bytes.length > 0 ? wholeFileCauseOf(file.bytes) : null;
    if (cause !== null) throw new UsageError(cause);
    return configOf(get, libraries);
  } catch (error) {
    throw new UsageError(`${file?.path} cannot be used, since ${messageOf(error).replace(/\.$/, "")}.`);
  }
}
