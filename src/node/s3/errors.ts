// What a failed request means. A store's own message can quote the request, secrets included, so it is never shown.

import { codeOf, ioError } from "../../base/errors.js";

/** An answer that is not a success. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    /** S3's name for it. An answer to HEAD has none. */
    readonly kind: string,
    /** Where the bucket is, if the answer says. */
    readonly region: string | undefined,
  ) {
    super(`HTTP ${status}`);
  }
}

const BY_KIND: ReadonlyMap<string, readonly [code: string, reason: string]> = new Map([
  ["NoSuchBucket", ["ENXIO", "There is no such bucket."]],
  ["InvalidObjectState", ["ENOMEDIUM", "The object is in an archive storage class. Restore it first."]],
  ["InvalidAccessKeyId", ["EKEYREJECTED", "The store does not know this access key."]],
  ["SignatureDoesNotMatch", ["EKEYREJECTED", "The store refuses the signature. Is the secret key right?"]],
  ["ExpiredToken", ["EKEYEXPIRED", "The AWS credentials have expired."]],
  ["RequestTimeTooSkewed", ["EPERM", "The store refuses the request, since this machine's clock is wrong."]],
]);

/** The codes of the errors below, which are in their final words. */
const WORDED = ["ESTALE", "ENOKEY", "EBADE"];
const PASSING_CODES = /^E(CONN\w+|PIPE|TIMEDOUT|AI_AGAIN|(HOST|NET)UNREACH)$|^HPE_/;

export const changedObject = (): Error => ioError("ESTALE", "The object was replaced while it was being read.");
export const wrongAnswer = (what: string): Error =>
  ioError("EBADE", `The answer is not ${what}. Is the endpoint right?`);
export const noCredentials = (): Error =>
  ioError(
    "ENOKEY",
    "No AWS credentials could be loaded. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or log in again.",
  );

/** Whether the same request may succeed later. */
export function mayPass(error: unknown): boolean {
  if (!(error instanceof Refusal)) return PASSING_CODES.test(codeOf(error) ?? "");
  const { status, kind } = error;
  return status === 408 || status === 429 || (status >= 500 && status !== 501) || kind === "RequestTimeout";
}

/** The error that a storage throws. */
export function storageErrorOf(error: unknown, host: string, attempts: number): Error {
  const code = codeOf(error) ?? "";
  if (WORDED.includes(code)) return error as Error;
  const { status = null, kind = code } = error instanceof Refusal ? error : {};
  const known = BY_KIND.get(kind);
  if (known !== undefined) return ioError(...known);
  if (status === 404) return ioError("ENOENT", "There is no such object.");
  if (status === 412 || status === 416) return changedObject();
  if (status === 401 || status === 403)
    return ioError("EPERM", "The store denies access. These credentials need s3:ListBucket and s3:GetObject.");
  const cause = [status && `HTTP ${status}`, /^\w{1,40}$/.test(kind) && kind].filter(Boolean).join(" ");
  const hint = /CERT|SIGNED|VERIFY/.test(code) ? " AWS_CA_BUNDLE names the certificates to trust." : "";
  return ioError(
    "ECOMM",
    `The request to ${host} failed${attempts > 1 ? ` ${attempts} times` : ""} (${cause || "no reason given"}).${hint}`,
  );
}
