import { formatDuration, formatSize } from "./units.js";

/** Such as `1.2 GiB of 4 GiB, 950 MiB/s, 3.0 s left`. */
export function progressSentence(doneBytes: number, totalBytes: number | null, elapsedSeconds: number): string {
  const done = totalBytes === null ? formatSize(doneBytes) : `${formatSize(doneBytes)} of ${formatSize(totalBytes)}`;
  // Start-up dominates at first, so an early estimate would be hours too long.
  if (elapsedSeconds < 0.3) return done;
  const rate = doneBytes / elapsedSeconds;
  if (totalBytes === null) return `${done}, ${formatSize(rate)}/s`;
  const left = rate > 0 ? `, ${formatDuration((totalBytes - doneBytes) / rate)} left` : "";
  return `${done}, ${formatSize(rate)}/s${left}`;
}
