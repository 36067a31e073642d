// Shows the keys of S3 buckets as files and directories.

import { setMaxListeners } from "node:events";
import { codeOf, ioError } from "../../base/errors.js";
import { once } from "../../base/tasks.js";
import { BoundedSource } from "../../storage/byte-source.js";
import { BUCKET_SCHEME, type DirectoryEntry, type FileStatus, type Storage } from "../../storage/storage.js";
import { type RateLimit, throttled } from "../throttle.js";
import type { ObjectListing, ObjectStore, Place, StoredObject } from "./client.js";

const trimmed = (path: string): string => BUCKET_SCHEME + path.slice(BUCKET_SCHEME.length).replace(/\/+$/, "");

function placeOf(path: string): Place {
  const [bucket = "", ...parts] = trimmed(path).slice(BUCKET_SCHEME.length).split("/");
  if (!/^[\w.-]+$/.test(bucket)) throw ioError("EINVAL", "Give s3://BUCKET or s3://BUCKET/PREFIX.");
  return { bucket, key: parts.join("/") };
}

/** Made once, since the default reason costs a stack trace for each file. */
const CLOSED = ioError("ECANCELED", "The object was closed.");

const EMPTY_PART = { errorCode: null, reason: "Keys here have two slashes in a row, which no path can name." };

function entriesOf({ objects, directories }: ObjectListing): DirectoryEntry[] {
  const isDirectory = new Set(directories);
  // Consoles and some tools store an empty object for each folder.
  const files = [...objects.keys()].filter((name) => !/^$|\/$/.test(name) && !isDirectory.has(name));
  return [
    ...files.map((name) => ({ name, isDirectory: false })),
    ...directories.map((name) =>
      name === "" ? { name: "/", isDirectory: false, failure: EMPTY_PART } : { name, isDirectory: true },
    ),
  ];
}

/** A file's size and ETag are those of the latest listing, so that opening it costs no request. */
export class BucketStorage implements Storage {
  readonly maxRequests = 32;
  private readonly listings = new Map<string, ObjectListing & { isDirectory: ReadonlySet<string> }>();
  private readonly stop = new AbortController();
  private opened: ObjectStore | undefined;
  /** The SDK is large, so it is loaded only for a path that needs it. */
  private readonly store = once(async () => {
    this.opened = await (await import("./client.js")).ObjectStore.open();
    return this.opened;
  });

  constructor(private readonly rateLimit?: RateLimit) {
    setMaxListeners(0, this.stop.signal);
  }

  /** Null for a directory. */
  private async find(path: string): Promise<StoredObject | null> {
    const place = placeOf(path);
    if (place.key === "" || this.listings.has(trimmed(path))) return null;
    const { directory, name } = this.split(path);
    const listed = this.listings.get(directory);
    if (listed !== undefined) {
      const object = listed.isDirectory.has(name) ? null : listed.objects.get(name);
      if (object === undefined) throw ioError("ENOENT", "There is no such object.");
      return object;
    }
    try {
      const object = await (await this.store()).head(place, this.stop.signal);
      // An empty one may stand for a folder.
      return object.sizeBytes === 0 && (await this.list(path).catch(() => [])).length > 0 ? null : object;
    } catch (error) {
      // An answer to HEAD has no body, so a listing also tells more about a refusal.
      if (codeOf(error) !== "ENOENT" && codeOf(error) !== "EPERM") throw error;
      await this.list(path).catch((ofList: unknown) => Promise.reject(codeOf(ofList) === "ENOENT" ? error : ofList));
      return null;
    }
  }

  async status(path: string): Promise<FileStatus> {
    const object = await this.find(path);
    const known = { identity: trimmed(path), isThreadBound: true };
    if (object === null) return { ...known, kind: "directory", sizeBytes: 0, stamp: "" };
    const { sizeBytes, etag, modifiedMs } = object;
    return { ...known, kind: "file", sizeBytes, stamp: `${sizeBytes}:${etag}`, modifiedMs };
  }

  async list(directory: string): Promise<DirectoryEntry[]> {
    const { bucket, key } = placeOf(directory);
    const listing = await (await this.store()).list({ bucket, key: key && `${key}/` }, this.stop.signal);
    if (key !== "" && listing.objects.size + listing.directories.length === 0) {
      this.listings.delete(trimmed(directory));
      throw ioError("ENOENT", "No key has this prefix.");
    }
    this.listings.set(trimmed(directory), { ...listing, isDirectory: new Set(listing.directories) });
    return entriesOf(listing);
  }

  async open(path: string): Promise<BoundedSource> {
    const object = await this.find(path);
    if (object === null) throw ioError("EISDIR", "It is a prefix, not an object.");
    const [store, place, stop] = [await this.store(), placeOf(path), new AbortController()];
    setMaxListeners(0, stop.signal);
    const close = (): void => {
      stop.abort(CLOSED);
      this.stop.signal.removeEventListener("abort", close);
    };
    this.stop.signal.throwIfAborted();
    this.stop.signal.addEventListener("abort", close);
    /** The store has retried already, so a reader's own second try need not wait again. */
    let failure: unknown;
    const read = async (position: number, into: Uint8Array): Promise<number> => {
      if (failure !== undefined) throw failure;
      await store.read(place, object, position, into, stop.signal).catch((error: unknown) => {
        failure = error;
        throw error;
      });
      return into.length;
    };
    const reader = { sizeBytes: object.sizeBytes, read, close };
    return new BoundedSource(this.rateLimit === undefined ? reader : throttled(reader, this.rateLimit));
  }

  join(directory: string, name: string): string {
    return `${trimmed(directory)}/${name}`;
  }

  split(path: string): { directory: string; name: string } {
    const whole = trimmed(path);
    const at = whole.lastIndexOf("/");
    if (at < BUCKET_SCHEME.length) return { directory: whole, name: "" };
    return { directory: whole.slice(0, at), name: whole.slice(at + 1) };
  }

  /** Ends every request, and closes the connections. */
  close(): void {
    this.stop.abort();
    this.opened?.close();
  }
}
