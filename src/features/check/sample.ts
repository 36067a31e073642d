import sampleJson from "#embedded/sample.js";
import { decodeBase64 } from "../../base/bytes.js";

export const SAMPLE_PATH = "sample";

/** A small log directory that a real broker wrote, with the damage that scripts/sample.ts adds. */
export function sampleFiles(): Map<string, Uint8Array<ArrayBuffer>> {
  const files = Object.entries(JSON.parse(sampleJson) as Record<string, string>);
  return new Map(files.map(([path, base64]) => [`${SAMPLE_PATH}/${path}`, decodeBase64(base64)]));
}
