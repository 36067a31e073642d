// The three requests that segscan makes of an object store, with retries. The SDK signs them and parses the answers.

import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { ioError } from "../../base/errors.js";
import { changedObject, mayPass, regionIn, storageErrorOf } from "./errors.js";
import { GetObjectCommand, HeadObjectCommand, ListObjectsV2Command, S3Client, versionWarning } from "./sdk.js";
import { readSettings, type Settings } from "./settings.js";

export interface Place {
  bucket: string;
  key: string;
}

export interface StoredObject {
  sizeBytes: number;
  etag: string | undefined;
  modifiedMs: number | undefined;
}

export interface ObjectListing {
  /** By the part of the key after the prefix. */
  objects: Map<string, StoredObject>;
  /** The next parts of longer keys, without their slash. */
  directories: string[];
}

const MAX_ATTEMPTS = 8;
const FIRST_WAIT_MS = 100;
const MAX_WAIT_MS = 5000;
/** A request is given up after this long without a byte. */
const IDLE_MS = 30_000;

/** @param onByte Shows that the request is still alive. */
type Attempt<T> = (client: S3Client, abortSignal: AbortSignal, onByte: () => void) => Promise<T>;

/** A key can hold characters that XML cannot, so listings are asked for in URL encoding. */
const decodeKey = (key: string): string => new URLSearchParams(`k=${key.replaceAll("&", "%26")}`).get("k") as string;

export class ObjectStore {
  private readonly clients = new Map<string, S3Client>();
  /** The buckets that turned out to be in another region. */
  private readonly regions = new Map<string, string>();
  private answers = 0;
  /** Set while nothing at all gets through. Requests are then tried once, so that a run does not wait on each. */
  private isDown = false;

  static async open(): Promise<ObjectStore> {
    // The warning is about later versions of the SDK than the one that is bundled.
    versionWarning.warningEmitted = true;
    return new ObjectStore(await readSettings());
  }

  private constructor(private readonly settings: Settings) {}

  private clientFor(region: string): S3Client {
    const { endpoint, ca, ...settings } = this.settings;
    const client =
      this.clients.get(region) ??
      new S3Client({
        ...settings,
        ...(endpoint !== undefined && { endpoint }),
        region,
        ignoreConfiguredEndpointUrls: true,
        defaultsMode: "legacy",
        // The SDK's retries do not cover a body that breaks off.
        maxAttempts: 1,
        responseChecksumValidation: "WHEN_REQUIRED",
        requestHandler: { httpsAgent: { ca } },
      });
    this.clients.set(region, client);
    return client;
  }

  private async tryOnce<T>(region: string, attempt: Attempt<T>, signal: AbortSignal | undefined): Promise<T> {
    signal?.throwIfAborted();
    const stop = new AbortController();
    const abort = (): void => stop.abort();
    const idle = setTimeout(abort, IDLE_MS);
    signal?.addEventListener("abort", abort);
    try {
      return await attempt(this.clientFor(region), stop.signal, () => idle.refresh());
    } finally {
      clearTimeout(idle);
      signal?.removeEventListener("abort", abort);
    }
  }

  private async request<T>(bucket: string, attempt: Attempt<T>, signal: AbortSignal): Promise<T> {
    const answersBefore = this.answers;
    for (let attempts = 1; ; attempts++) {
      const region = this.regions.get(bucket) ?? this.settings.region;
      try {
        const result = await this.tryOnce(region, attempt, signal);
        this.answers++;
        this.isDown = false;
        return result;
      } catch (error) {
        signal.throwIfAborted();
        const isElsewhere = (regionIn(error) || region) !== region;
        if (isElsewhere) this.regions.set(bucket, regionIn(error) as string);
        if (attempts === MAX_ATTEMPTS || !(isElsewhere || (mayPass(error) && !this.isDown))) {
          this.isDown ||= attempts === MAX_ATTEMPTS && this.answers === answersBefore;
          const { endpoint } = this.settings;
          throw storageErrorOf(error, endpoint === undefined ? "S3" : new URL(endpoint).host, attempts);
        }
        // Random, so that requests which were throttled together do not come back together.
        const waitMs = Math.min(FIRST_WAIT_MS * 2 ** (attempts - 1), MAX_WAIT_MS) * (0.5 + Math.random() / 2);
        if (!isElsewhere) await sleep(waitMs, undefined, { signal });
      }
    }
  }

  async head({ bucket, key }: Place, signal: AbortSignal): Promise<StoredObject> {
    const command = new HeadObjectCommand({ Bucket: bucket, Key: key });
    const found = await this.request(bucket, (client, abortSignal) => client.send(command, { abortSignal }), signal);
    return { sizeBytes: found.ContentLength ?? 0, etag: found.ETag, modifiedMs: found.LastModified?.getTime() };
  }

  /** One level of the keys that start with `key`, over all pages. */
  async list({ bucket, key: prefix }: Place, signal: AbortSignal): Promise<ObjectListing> {
    const [objects, directories] = [new Map<string, StoredObject>(), new Set<string>()];
    const tokens = new Set<string | undefined>([undefined]);
    for (const token of tokens) {
      const input = { Bucket: bucket, Prefix: prefix, Delimiter: "/", ContinuationToken: token };
      const command = new ListObjectsV2Command({ ...input, EncodingType: "url" });
      const page = await this.request(bucket, (client, abortSignal) => client.send(command, { abortSignal }), signal);
      // A web server or a proxy can answer 200 too, and its page must not pass for an empty bucket.
      if (page.IsTruncated === undefined || (page.IsTruncated && tokens.has(page.NextContinuationToken)))
        throw ioError("EPROTO", "The answer is not a whole S3 listing. Is the endpoint right?");
      const nameOf = (key = ""): string => (page.EncodingType === "url" ? decodeKey(key) : key).slice(prefix.length);
      for (const { Key, Size = 0, ETag, LastModified } of page.Contents ?? [])
        objects.set(nameOf(Key), { sizeBytes: Size, etag: ETag, modifiedMs: LastModified?.getTime() });
      for (const { Prefix } of page.CommonPrefixes ?? []) directories.add(nameOf(Prefix).slice(0, -1));
      if (page.IsTruncated) tokens.add(page.NextContinuationToken);
    }
    return { objects, directories: [...directories] };
  }

  /** Fills `into`. A broken body is taken up again where it broke. */
  async read(
    { bucket, key }: Place,
    { etag, sizeBytes }: StoredObject,
    position: number,
    into: Uint8Array,
    signal: AbortSignal,
  ): Promise<void> {
    const bare = (tag: string): string => tag.replace(/^W\/|"/g, "");
    let filledBytes = 0;
    const attempt: Attempt<void> = async (client, abortSignal, onByte) => {
      const [first, last] = [position + filledBytes, position + into.length - 1];
      const command = new GetObjectCommand({
        Bucket: bucket,
        Key: key,
        IfMatch: etag,
        Range: `bytes=${first}-${last}`,
      });
      const { Body, ETag, ContentRange, ContentLength = 0 } = await client.send(command, { abortSignal });
      const body = Body as Readable;
      try {
        // Not every store heeds If-Match and Range.
        const range = ContentRange ?? `bytes 0-${ContentLength - 1}/${ContentLength}`;
        if ((etag && ETag && bare(ETag) !== bare(etag)) || !range.endsWith(`/${sizeBytes}`)) throw changedObject();
        if (!range.startsWith(`bytes ${first}-${last}/`)) throw ioError("WrongRange", "");
        body.on("data", (chunk: Uint8Array) => {
          into.set(chunk.subarray(0, into.length - filledBytes), filledBytes);
          filledBytes = Math.min(filledBytes + chunk.length, into.length);
          onByte();
        });
        await finished(body, { signal: abortSignal });
        if (filledBytes < into.length) throw ioError("ECONNRESET", "");
      } catch (error) {
        body.removeAllListeners("data").destroy();
        if (filledBytes < into.length) throw error;
      }
    };
    await this.request(bucket, attempt, signal);
  }

  close(): void {
    for (const client of this.clients.values()) client.destroy();
  }
}
