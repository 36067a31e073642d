import { runDriver } from "./jvm.js";

export type Loaded = { failure: string } | { logEndOffset: string; sizeBytes: number; segments: number };

/** Has Kafka's own loader open each partition directory, which changes it as a start would. */
export function loadLogs(directories: string[], stop: "clean" | "unclean", logStartOffset: number): Promise<Loaded[]> {
  return runDriver<Loaded>("LoadLogs", [stop, String(logStartOffset), ...directories], {});
}
