import { savedText } from "../base/saved-text.js";
import { withStorageOf } from "../node/machine-storage.js";
import { readFile } from "../storage/read-file.js";

/** Below the longest string that Node can hold. */
const MAX_FILE_BYTES = 480 * 1024 * 1024;

/** A whole file that a person has saved. `-` is standard input. */
export async function readText(path: string): Promise<string> {
  return savedText(await withStorageOf(path, (storage) => readFile(storage, path, MAX_FILE_BYTES)));
}
