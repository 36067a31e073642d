// Credentials, region and endpoint, from where the AWS CLI takes them. The SDK's own choices differ in a few places.

import { readFileSync } from "node:fs";
import { ioError } from "../../base/errors.js";
import { defaultProvider, fromEnv, loadSharedConfigFiles } from "./sdk.js";

export interface Settings {
  credentials: ReturnType<typeof fromEnv>;
  region: string;
  /** Null for AWS itself. */
  endpoint: URL | null;
  /** Whether the bucket is named in the path, and not in the host name. */
  isPathStyle: boolean;
  /** The certificates to trust, in place of Node's own. */
  ca: Buffer | undefined;
}

const isTrue = (text: string | undefined): boolean => text?.toLowerCase() === "true";

/** A region becomes part of a host name. */
export const isRegion = (text: string): boolean => /^[\w-]{1,63}$/.test(text);

function readCertificates(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw ioError("EINVAL", `The AWS CA bundle ${path} cannot be read.`, error);
  }
}

export async function readSettings(): Promise<Settings> {
  const { env } = process;
  const name = env.AWS_PROFILE || env.AWS_DEFAULT_PROFILE || undefined;
  const { configFile, credentialsFile } = await loadSharedConfigFiles({ ignoreCache: true });
  if (name !== undefined && !(name in configFile || name in credentialsFile))
    throw ioError("ENOKEY", `There is no AWS profile named ${name}.`);
  const profile = { ...configFile[name ?? "default"], ...credentialsFile[name ?? "default"] };
  const endpoint = isTrue(env.AWS_IGNORE_CONFIGURED_ENDPOINT_URLS ?? profile.ignore_configured_endpoint_urls)
    ? undefined
    : env.AWS_ENDPOINT_URL_S3 ||
      env.AWS_ENDPOINT_URL ||
      configFile[`services.${profile.services}`]?.["s3.endpoint_url"] ||
      profile.endpoint_url;
  if (endpoint !== undefined && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint)))
    throw ioError("EINVAL", "The AWS endpoint must be a URL that starts with http:// or https://.");
  const style = profile["s3.addressing_style"];
  const caPath = env.AWS_CA_BUNDLE || profile.ca_bundle;
  const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || profile.region || "us-east-1";
  if (!isRegion(region)) throw ioError("EINVAL", "The AWS region must be a name such as eu-west-1.");
  return {
    credentials: env.AWS_ACCESS_KEY_ID
      ? fromEnv()
      : defaultProvider({ ...(name && { profile: name }), parentClientConfig: { region } }),
    region,
    endpoint: endpoint === undefined ? null : new URL(endpoint),
    isPathStyle: style === "path" || (style !== "virtual" && endpoint !== undefined),
    ca: caPath ? readCertificates(caPath) : undefined,
  };
}

/** Where a bucket's keys start. */
export function urlOf({ endpoint, isPathStyle }: Settings, region: string, bucket: string): URL {
  const { protocol, host, pathname } =
    endpoint ?? new URL(`https://s3.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`);
  const path = pathname.replace(/\/*$/, "/");
  // No certificate covers a name with more dots.
  const isInHost = !isPathStyle && /^[a-z0-9-]+$/.test(bucket);
  return new URL(isInHost ? `${protocol}//${bucket}.${host}${path}` : `${protocol}//${host}${path}${bucket}/`);
}
