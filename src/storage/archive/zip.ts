// Reads a zip archive, member by member. Its directory is at its end, so it needs a source that can be read anywhere.

import { type FileEntry, Reader, ZipReader } from "@zip.js/zip.js/lib/zip-core-custom.js";
import { viewOf } from "../../base/bytes.js";
import { messageOf } from "../../base/errors.js";
import { type BoundedSource, bytesAt } from "../byte-source.js";
import { chunksOf } from "../stream-reader.js";
import { ArchiveCut, type ChunkStream, cutOnFailure, type Member, partsOf } from "./members.js";

const [STORED, DEFLATED] = [0, 8];
const [LOCAL_HEADER_BYTES, NAME_LENGTH_AT] = [30, 26];
/** Nothing is extracted, so no name is unsafe. */
const OPTIONS = { useWebWorkers: false, checkCrc32: true, filenameValidation: "tolerant" } as const;

class SourceReader extends Reader<BoundedSource> {
  constructor(
    private readonly source: BoundedSource,
    private readonly onRead: (sizeBytes: number) => void,
  ) {
    super(source);
    this.size = source.sizeBytes ?? 0;
  }

  override async readUint8Array(position: number, sizeBytes: number): Promise<Uint8Array> {
    const bytes = await bytesAt(this.source, position, sizeBytes);
    this.onRead(bytes.length);
    return bytes;
  }
}

async function* bodyOf(entry: FileEntry): ChunkStream {
  let fail = (_: unknown): void => undefined;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    start(controller) {
      fail = (error) => controller.error(error);
    },
  });
  // A failure before the first byte would otherwise leave the stream open for ever.
  const written = entry.getData(writable);
  written.catch(fail);
  const chunks = chunksOf(readable);
  for (let { value } = await chunks.next(); value !== undefined; { value } = await chunks.next()) yield value;
  await written;
}

/** The data follows a local header, whose name and extra field have lengths of their own. */
async function placeOf(source: BoundedSource, entry: FileEntry): ReturnType<Required<Member>["place"]> {
  const header = viewOf(await bytesAt(source, entry.offset, LOCAL_HEADER_BYTES));
  const nameAndExtraBytes = header.getUint16(NAME_LENGTH_AT, true) + header.getUint16(NAME_LENGTH_AT + 2, true);
  const position = entry.offset + LOCAL_HEADER_BYTES + nameAndExtraBytes;
  return entry.compressionMethod === STORED ? { position } : { position, deflatedBytes: entry.compressedSize };
}

async function* noChunks(): ChunkStream {
  yield* [];
}

function whyUnreadable({ encrypted, symlink, compressionMethod: method }: FileEntry): string {
  if (encrypted) return "It is encrypted. Unpack the archive with its password.";
  if (symlink) return "It is a symbolic link. Make the archive without zip's --symlinks.";
  return method === STORED || method === DEFLATED
    ? ""
    : `It is compressed with zip's method ${method}, and only Deflate is read. Unpack the archive.`;
}

/** @param onRead Gets the size of each read of the source. */
export async function* zipMembers(
  source: BoundedSource,
  onRead: (sizeBytes: number) => void,
): AsyncGenerator<Member, void> {
  const entries = new ZipReader(new SourceReader(source, onRead), OPTIONS).getEntriesGenerator();
  for (;;) {
    const { done, value: entry } = await entries.next().catch((error: unknown) => {
      throw new ArchiveCut(`the zip's directory, at its end, cannot be read: ${messageOf(error)}`);
    });
    if (done) return;
    // Some Windows tools write backslashes.
    const path = entry.filename.replaceAll("\\", "/");
    const member = { parts: partsOf(path), target: [], reason: "", sizeBytes: entry.uncompressedSize };
    if (entry.directory || path.endsWith("/")) yield { ...member, kind: "directory", body: noChunks() };
    else {
      const reason = whyUnreadable(entry);
      yield {
        ...member,
        kind: reason === "" ? "file" : "unreadable",
        reason,
        place: () => placeOf(source, entry),
        body: cutOnFailure(bodyOf(entry)),
      };
    }
  }
}
