// Credentials, region and endpoint, from where the AWS CLI takes them. The SDK's own choices differ in a few places.

import { readFileSync } from "node:fs";
import { ioError } from "../../base/errors.js";
import { fromEnv, loadSharedConfigFiles, type S3ClientConfig } from "./sdk.js";

export interface Settings extends Pick<S3ClientConfig, "profile" | "credentials"> {
  region: string;
  /** Absent for AWS itself. */
  endpoint: string | undefined;
  forcePathStyle: boolean;
  /** The certificates to trust, in place of Node's own. */
  ca: Buffer | undefined;
}

const isTrue = (text: string | undefined): boolean => text?.toLowerCase() === "true";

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
  try {
    return {
      ...(name !== undefined && { profile: name }),
      ...(env.AWS_ACCESS_KEY_ID && { credentials: fromEnv() }),
      region: env.AWS_REGION || env.AWS_DEFAULT_REGION || profile.region || "us-east-1",
      endpoint,
      forcePathStyle: style === "path" || (style !== "virtual" && endpoint !== undefined),
      ca: caPath ? readFileSync(caPath) : undefined,
    };
  } catch (error) {
    throw ioError("EINVAL", `The AWS CA bundle ${caPath} cannot be read.`, error);
  }
}
