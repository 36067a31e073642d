// Signs and sends requests to an object store, and tries them again where that can help.

import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Connections } from "./connections.js";
import { mayPass, noCredentials, Refusal, storageErrorOf, wrongAnswer } from "./errors.js";
import { buildQueryString, escapeUriPath, Hash, SignatureV4 } from "./sdk.js";
import { isRegion, type Settings, urlOf } from "./settings.js";

export interface Request {
  method: "GET" | "HEAD";
  key: string;
  query?: Record<string, string>;
  headers?: Record<string, string>;
  /** For a success. Returns what takes each chunk of its body. Without it, the body is returned as text. */
  onAnswer?(answer: IncomingMessage): (chunk: Uint8Array) => void;
}

export interface Answer {
  headers: IncomingMessage["headers"];
  text: string;
}

const MAX_ATTEMPTS = 8;
const FIRST_WAIT_MS = 100;
const MAX_WAIT_MS = 5000;
/** A page of a listing has 1,000 keys of at most 1,024 bytes. */
const MAX_TEXT_BYTES = 16 * 1024 * 1024;
const EMPTY_SHA256 = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

export class Requests {
  private readonly connections: Connections;
  private readonly signer: SignatureV4;
  /** The buckets that turned out to be in another region. */
  private readonly regions = new Map<string, string>();
  private answers = 0;
  /** Set while nothing at all gets through. Requests are then tried once, so that a run does not wait on each. */
  private isDown = false;

  constructor(private readonly settings: Settings) {
    const { endpoint, ca, region } = settings;
    this.connections = new Connections(endpoint?.protocol !== "http:", ca);
    let failure: Error | undefined;
    // A provider's own error can quote a credential process's output.
    const credentials = async (): ReturnType<Settings["credentials"]> =>
      failure
        ? Promise.reject(failure)
        : settings.credentials().catch(() => {
            if (this.answers === 0) failure = noCredentials();
            throw noCredentials();
          });
    this.signer = new SignatureV4({
      service: "s3",
      region,
      credentials,
      sha256: Hash.bind(null, "sha256"),
      uriEscapePath: false,
    });
  }

  private async sendOnce(url: URL, signingRegion: string, request: Request, signal: AbortSignal): Promise<Answer> {
    const { method, key, query = {}, onAnswer } = request;
    const { protocol, port, host } = url;
    const [hostname, path] = [url.hostname.replace(/^\[|\]$/g, ""), url.pathname + escapeUriPath(key)];
    const unsigned = {
      method,
      protocol,
      hostname,
      path,
      query,
      headers: { host, "x-amz-content-sha256": EMPTY_SHA256, ...request.headers },
    };
    const { headers } = await this.signer.sign(unsigned, { signingRegion });
    signal.throwIfAborted();
    const chunks: Uint8Array[] = [];
    let [textBytes, answered] = [0, { statusCode: 0, headers: {} } as Pick<IncomingMessage, "statusCode" | "headers">];
    const keep = (chunk: Uint8Array): void => {
      textBytes += chunk.length;
      if (textBytes > MAX_TEXT_BYTES) throw wrongAnswer("S3's");
      chunks.push(Buffer.from(chunk));
    };
    const search = buildQueryString(query);
    await this.connections.send(
      { method, hostname, port, path: search ? `${path}?${search}` : path, headers },
      signal,
      (answer) => {
        answered = answer;
        return ((answer.statusCode ?? 0) < 300 && onAnswer?.(answer)) || keep;
      },
    );
    const { statusCode = 0 } = answered;
    const text = Buffer.concat(chunks).toString();
    if (statusCode < 300) return { headers: answered.headers, text };
    const element = (name: string): string | undefined => new RegExp(`<${name}>([\\w-]+)</`).exec(text)?.[1];
    throw new Refusal(
      statusCode,
      element("Code") ?? "",
      answered.headers["x-amz-bucket-region"]?.toString() ?? element("Region"),
    );
  }

  /** @param attempt Makes one request. It is called again after a failure that may pass. */
  async retrying<T>(
    bucket: string,
    signal: AbortSignal,
    attempt: (send: (request: Request) => Promise<Answer>) => Promise<T>,
  ): Promise<T> {
    const answersBefore = this.answers;
    for (let attempts = 1; ; attempts++) {
      const region = this.regions.get(bucket) ?? this.settings.region;
      const url = urlOf(this.settings, region, bucket);
      try {
        const result = await attempt((request) => this.sendOnce(url, region, request, signal));
        this.answers++;
        this.isDown = false;
        return result;
      } catch (error) {
        signal.throwIfAborted();
        const named = (error instanceof Refusal && error.region) || region;
        const isElsewhere = named !== region && isRegion(named);
        if (isElsewhere) this.regions.set(bucket, named);
        if (attempts === MAX_ATTEMPTS || !(isElsewhere || (mayPass(error) && !this.isDown))) {
          this.isDown ||=
            attempts === MAX_ATTEMPTS &&
            this.answers === answersBefore &&
            !(error instanceof Refusal && this.answers > 0);
          throw storageErrorOf(error, url.host, attempts);
        }
        // Random, so that requests which were throttled together do not come back together.
        const waitMs = Math.min(FIRST_WAIT_MS * 2 ** (attempts - 1), MAX_WAIT_MS) * (0.5 + Math.random() / 2);
        if (!isElsewhere) await sleep(waitMs, undefined, { signal });
      }
    }
  }

  close(): void {
    this.connections.close();
  }
}
