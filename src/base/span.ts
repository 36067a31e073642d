/** Bytes of a file, from `position` up to `position + sizeBytes`. */
export interface Span {
  position: number;
  sizeBytes: number;
}

export function endOf(span: Span): number {
  return span.position + span.sizeBytes;
}
