// Checks one file for `<segscan-upload>`. The element ends this worker when it has the result, or to cancel.
import { messageOf } from "../../base/errors.js";
import { checkSegment, type SegmentCheck } from "../../features/check/check-segment.js";
import type { Progress } from "../../storage/options.js";

export type UploadReply = { doneBytes: number } | { result: SegmentCheck } | { failure: string };

const PROGRESS_MS = 100;
const reply = (message: UploadReply): void => postMessage(message);

addEventListener("message", ({ data: { file, deep } }: MessageEvent<{ file: File; deep: boolean }>) => {
  let dueMs = 0;
  const onProgress = ({ doneBytes }: Progress): void => {
    if (Date.now() < dueMs) return;
    dueMs = Date.now() + PROGRESS_MS;
    reply({ doneBytes });
  };
  checkSegment(file, { sealed: true, deep, onProgress }).then(
    (result) => reply({ result }),
    (error: unknown) => reply({ failure: messageOf(error) }),
  );
});
