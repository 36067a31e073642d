import type { JSX } from "preact";
import type { Progress } from "../../storage/options.js";
import { progressSentence } from "../../text/progress.js";
import { useFocus } from "../hooks.js";

export function Scanning({
  startedAt,
  progress,
  onCancel,
}: {
  startedAt: number;
  progress: Progress | null;
  onCancel(): void;
}): JSX.Element {
  const elapsedSeconds = (performance.now() - startedAt) / 1000;
  return (
    <section class="card">
      <h1 id="scanning-title" tabIndex={-1} ref={useFocus<HTMLHeadingElement>()}>
        Checking…
      </h1>
      <progress aria-labelledby="scanning-title" value={progress?.doneBytes ?? 0} max={progress?.totalBytes || 1} />
      <p class="figures">
        {progress === null
          ? "Listing the files"
          : progressSentence(progress.doneBytes, progress.totalBytes, elapsedSeconds)}
      </p>
      <button type="button" onClick={onCancel}>
        Cancel
      </button>
    </section>
  );
}
