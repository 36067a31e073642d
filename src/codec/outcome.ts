import type { Workspace } from "../kernel/workspace.js";

/** Why a codec gave no output: the stream is malformed, or it decodes to more than the limit. */
export type CodecFailure = { failure: "malformed"; reason: string } | { failure: "too-large" };

/** On success, a workspace whose payload is the output. */
export type Decompressed = Workspace | CodecFailure;

export const TOO_LARGE: CodecFailure = { failure: "too-large" };

export function malformed(reason: string): CodecFailure {
  return { failure: "malformed", reason };
}
