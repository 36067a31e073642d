// The three things that segscan asks of an object store.

import { ioError } from "../../base/errors.js";
import { changedObject, wrongAnswer } from "./errors.js";
import { Requests } from "./requests.js";
import { XMLParser } from "./sdk.js";
import { readSettings } from "./settings.js";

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

interface Page {
  IsTruncated?: string;
  NextContinuationToken?: string;
  EncodingType?: string;
  Contents?: { Key?: string; Size?: string; ETag?: string; LastModified?: string }[];
  CommonPrefixes?: { Prefix?: string }[];
}

const LISTING = "a whole S3 listing";

const xml = new XMLParser({
  parseTagValue: false,
  trimValues: false,
  // For numbered entities, which some stores use for the quotes of an ETag.
  htmlEntities: true,
  isArray: (name) => name === "Contents" || name === "CommonPrefixes",
});

/** A web server or a proxy can answer 200 too, and its page must not pass for an empty bucket. */
function parsePage(text: string): Page {
  if (!/<\/ListBucketResult>\s*$/.test(text) || text.includes("<!DOCTYPE")) throw wrongAnswer(LISTING);
  const { ListBucketResult: page } = xml.parse(text) as { ListBucketResult?: Page };
  if (page?.IsTruncated === undefined) throw wrongAnswer(LISTING);
  return page;
}

/** A key can hold characters that XML cannot, so listings are asked for in URL encoding. */
const decodeKey = (key: string): string => new URLSearchParams(`k=${key.replaceAll("&", "%26")}`).get("k") as string;

function objectOf(size: string | undefined, etag: string | undefined, modified: string | undefined): StoredObject {
  if (!/^\d{1,15}$/.test(size ?? "")) throw wrongAnswer("one with the object's size");
  return { sizeBytes: Number(size), etag, modifiedMs: Date.parse(modified ?? "") || undefined };
}

const bare = (etag: string): string => etag.replace(/^W\/|"/g, "");

export class ObjectStore {
  static async open(): Promise<ObjectStore> {
    return new ObjectStore(new Requests(await readSettings()));
  }

  private constructor(private readonly requests: Requests) {}

  async head({ bucket, key }: Place, signal: AbortSignal): Promise<StoredObject> {
    const { headers } = await this.requests.retrying(bucket, signal, (send) => send({ method: "HEAD", key }));
    return objectOf(headers["content-length"], headers.etag, headers["last-modified"]);
  }

  /** One level of the keys that start with `key`, over all pages. */
  async list({ bucket, key: prefix }: Place, signal: AbortSignal): Promise<ObjectListing> {
    const [objects, directories] = [new Map<string, StoredObject>(), new Set<string>()];
    const tokens = new Set([""]);
    for (const token of tokens) {
      const query = {
        "list-type": "2",
        prefix,
        delimiter: "/",
        "encoding-type": "url",
        ...(token && { "continuation-token": token }),
      };
      const page = await this.requests.retrying(bucket, signal, async (send) =>
        parsePage((await send({ method: "GET", key: "", query })).text),
      );
      const nameOf = (key = ""): string => (page.EncodingType === "url" ? decodeKey(key) : key).slice(prefix.length);
      for (const { Key, Size, ETag, LastModified } of page.Contents ?? [])
        objects.set(nameOf(Key), objectOf(Size, ETag, LastModified));
      for (const { Prefix } of page.CommonPrefixes ?? []) directories.add(nameOf(Prefix).slice(0, -1));
      if (page.IsTruncated === "false") break;
      if (tokens.size === tokens.add(page.NextContinuationToken ?? "").size) throw wrongAnswer(LISTING);
    }
    return { objects, directories: [...directories] };
  }

  /** Fills `into`. A broken body is taken up again where it broke. */
  read(
    { bucket, key }: Place,
    { etag, sizeBytes }: StoredObject,
    position: number,
    into: Uint8Array,
    signal: AbortSignal,
  ): Promise<void> {
    let filledBytes = 0;
    const take = (chunk: Uint8Array): void => {
      if (chunk.length > into.length - filledBytes) throw wrongAnswer("the range that was asked for");
      into.set(chunk, filledBytes);
      filledBytes += chunk.length;
    };
    return this.requests.retrying(bucket, signal, async (send) => {
      if (filledBytes === into.length) return;
      const range = `${position + filledBytes}-${position + into.length - 1}`;
      await send({
        method: "GET",
        key,
        headers: { range: `bytes=${range}`, ...(etag && { "if-match": etag }) },
        onAnswer({ headers }) {
          // Not every store heeds If-Match and Range.
          const wholeBytes = Number(headers["content-length"] ?? sizeBytes);
          const { "content-range": given = `bytes 0-${wholeBytes - 1}/${wholeBytes}` } = headers;
          if (etag && headers.etag && bare(headers.etag) !== bare(etag)) throw changedObject();
          if (given !== `bytes ${range}/${sizeBytes}`)
            throw given.endsWith(`/${sizeBytes}`) || !headers.etag
              ? wrongAnswer("the range that was asked for")
              : changedObject();
          return take;
        },
      });
      if (filledBytes < into.length) throw ioError("ECONNRESET", "");
    });
  }

  close(): void {
    this.requests.close();
  }
}
