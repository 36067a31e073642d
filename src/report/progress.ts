import { formatDuration, formatSize } from "./units.js";

/** Such as `1.2 GiB of 4 GiB, 950 MiB/s, 3.0 s left`. */
export function progressSentence(doneBytes: number, totalBytes: number | null, elapsedSeconds: number): string {
  const rate = doneBytes / Math.max(elapsedSeconds, 0.001);
  if (totalBytes === null) return `${formatSize(doneBytes)}, ${formatSize(rate)}/s`;
  const left = rate > 0 ? `, ${formatDuration((totalBytes - doneBytes) / rate)} left` : "";
  return `${formatSize(doneBytes)} of ${formatSize(totalBytes)}, ${formatSize(rate)}/s${left}`;
}
