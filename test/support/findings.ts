import { checkSegment } from "../../src/api/index.js";

/** A finding in one line: severity unless an error, code, span, and lost offsets. */
export function brief({ severity, code, position, sizeBytes, lostOffsets, details }) {
  const span = position === null ? "" : ` ${position}+${sizeBytes}`;
  const lost = lostOffsets ? ` lost ${lostOffsets.first ?? "?"}..${lostOffsets.last ?? "?"}` : "";
  return `${severity === "error" ? "" : `${severity} `}${code}${span}${lost}${details?.undecided ? " undecided" : ""}`;
}

/** The findings of a check, without the note that every log in magic 0 or 1 gets. */
export async function checkBytes(bytes, options) {
  const result = await checkSegment(bytes, options);
  return { ...result, findings: result.findings.filter(({ code }) => code !== "legacy-format") };
}
