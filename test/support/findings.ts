/** A finding in one line: severity unless an error, code, span, and lost offsets. */
export function brief({ severity, code, position, sizeBytes, lostOffsets, details }) {
  const span = position === null ? "" : ` ${position}+${sizeBytes}`;
  const lost = lostOffsets ? ` lost ${lostOffsets.first ?? "?"}..${lostOffsets.last ?? "?"}` : "";
  return `${severity === "error" ? "" : `${severity} `}${code}${span}${lost}${details?.undecided ? " undecided" : ""}`;
}
