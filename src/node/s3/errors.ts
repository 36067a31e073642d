// What a failed request means. A store's own message can quote the request, secrets included, so it is never shown.

import { codeOf, ioError } from "../../base/errors.js";

interface SdkError {
  name?: string;
  $metadata?: { httpStatusCode?: number };
  $response?: { headers?: Record<string, string> };
}

const BY_NAME: Readonly<Record<string, readonly [code: string, reason: string]>> = {
  NoSuchBucket: ["ENXIO", "There is no such bucket."],
  InvalidObjectState: ["ENOMEDIUM", "The object is in an archive storage class. Restore it first."],
  InvalidAccessKeyId: ["EKEYREJECTED", "The store does not know this access key."],
  SignatureDoesNotMatch: ["EKEYREJECTED", "The store refuses the signature. Is the secret key right?"],
  ExpiredToken: ["EKEYEXPIRED", "The AWS credentials have expired."],
  RequestTimeTooSkewed: ["EPERM", "The store refuses the request, since this machine's clock is wrong."],
  CredentialsProviderError: [
    "ENOKEY",
    "No AWS credentials could be loaded. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or log in again.",
  ],
};

const PASSING_NAMES = ["RequestTimeout", "SlowDown", "ThrottlingException", "TimeoutError", "AbortError"];
const PASSING_CODES = /^E(CONN\w+|PIPE|TIMEDOUT|AI_AGAIN|(HOST|NET)UNREACH)$|^ERR_STREAM_PREMATURE_CLOSE$|^HPE_/;

const statusOf = (error: unknown): number | undefined => (error as SdkError).$metadata?.httpStatusCode;

export const changedObject = (): Error => ioError("ESTALE", "The object was replaced while it was being read.");

/** Where the bucket is, if the answer says so. */
export const regionIn = (error: unknown): string | undefined =>
  (error as SdkError).$response?.headers?.["x-amz-bucket-region"];

/** Whether the same request may succeed later. With a status below 300, the body was what failed. */
export function mayPass(error: unknown): boolean {
  const status = statusOf(error) ?? 400;
  return (
    status < 300 ||
    status === 408 ||
    status === 429 ||
    (status >= 500 && status !== 501) ||
    PASSING_NAMES.includes((error as SdkError).name ?? "") ||
    PASSING_CODES.test(codeOf(error) ?? "")
  );
}

/** The error that a storage throws. */
export function storageErrorOf(error: unknown, host: string, attempts: number): Error {
  const [status, code] = [statusOf(error), codeOf(error)];
  const { name = "" } = error as SdkError;
  const known = Object.hasOwn(BY_NAME, name) ? BY_NAME[name] : undefined;
  if (known !== undefined) return ioError(...known);
  if (status === 404) return ioError("ENOENT", "There is no such object.");
  if (status === 412 || status === 416 || code === "ESTALE") return changedObject();
  if (status === 401 || status === 403)
    return ioError("EPERM", "The store denies access. These credentials need s3:ListBucket and s3:GetObject.");
  const word = (text = ""): string => (/^\w{1,40}$/.test(text) && !/^(Unknown)?(Error)?$/.test(text) ? text : "");
  const cause = [
    status === undefined ? "" : `HTTP ${status}`,
    name === "AbortError" ? "no answer" : word(code ?? name),
  ];
  const tries = attempts > 1 ? `, ${attempts} times` : "";
  return ioError(
    "ECOMM",
    `The request to ${host} failed${tries} (${cause.filter(Boolean).join(" ") || "no reason given"}).`,
  );
}
