// What was chosen, as a source for the library's calls. Its archives are read once, and not for each call.

import { type Needs, type OpenLogs, Source } from "../../calls/source.js";
import { skippedKindOf } from "../../format/files/names.js";
import { directoriesOf } from "../../format/files/server-config.js";
import { openLogs } from "../../log/open-logs.js";
import type { Threads } from "../../scan/threads/scheduler.js";
import { BlobMember, blobHost } from "../../storage/archive/blob-host.js";
import { type Mounted, mountArchives } from "../../storage/archive/mount.js";
import { MemoryStorage } from "../../storage/memory-storage.js";
import type { ScanControls } from "../../storage/options.js";
import type { Files, Layout } from "./layout.js";
import { threadsOver } from "./scan-workers.js";

/** A support bundle may be a zip of each node's tar. One that lies deeper gets a finding. */
const ARCHIVE_LEVELS = 2;

function archivesAmong(paths: Iterable<string>): string[] {
  return [...paths].filter((path) => {
    const name = path.slice(path.lastIndexOf("/") + 1);
    return name !== path && (skippedKindOf(name) === "archive" || /^\d{20}\.log\.(gz|zstd?)$/.test(name));
  });
}

export class ChosenSource extends Source {
  private constructor(
    paths: readonly string[],
    readonly mounted: Mounted,
    private readonly blobs: Files,
    /** Every file's path, those in archives included. */
    readonly filePaths: ReadonlySet<string>,
  ) {
    super(paths);
  }

  static async open({ files, paths: given }: Layout, controls: ScanControls): Promise<ChosenSource> {
    const [blobs, filePaths, paths] = [new Map(files), new Set(files.keys()), [] as string[]];
    const host = blobHost((path) => blobs.get(path));
    const mounted: Mounted = { storage: new MemoryStorage(files), paths: [], archives: [] };
    let next = [...given, ...archivesAmong(files.keys())];
    for (let level = 0; level < ARCHIVE_LEVELS && next.length > 0; level++) {
      const opened = await mountArchives(mounted.storage, next, host, controls);
      const roots = new Set(opened.archives.map(({ root }) => root));
      // A file inside a folder that turns out to be no archive is left to the check of that folder.
      const isKept = (_: string, at: number): boolean =>
        (level === 0 && at < given.length) || roots.has(next[at] as string);
      paths.push(...next.filter(isKept));
      mounted.storage = opened.storage;
      mounted.paths.push(...opened.paths.filter(isKept));
      // The innermost first, since a partition takes the first that holds it.
      mounted.archives.unshift(...opened.archives);
      const members = opened.archives.flatMap((archive) => [...archive.files]);
      for (const [path, member] of members) {
        filePaths.add(path);
        if (member instanceof BlobMember) blobs.set(path, member.blob);
      }
      next = archivesAmong(members.map(([path]) => path));
    }
    return new ChosenSource(paths, mounted, blobs, filePaths);
  }

  async open({ config, readsTiers, signal }: Needs): Promise<OpenLogs> {
    const paths = config ? directoriesOf(config) : this.paths;
    const mounted = config ? { ...this.mounted, paths: [...paths] } : this.mounted;
    const logs = await openLogs(mounted.storage, paths, {
      mounted,
      config,
      signal,
      tiered: readsTiers ? {} : undefined,
    });
    return { logs, close: () => undefined };
  }

  override threadsFor(): Threads {
    return threadsOver({ blobs: this.blobs, has: (path) => this.filePaths.has(path) });
  }
}
