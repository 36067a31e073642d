/** Why a call failed, other than a wrong argument (`TypeError`, `RangeError`) or the runtime's own I/O error. */
export type ErrorCode =
  | "bad-usage"
  | "damage"
  | "look-back"
  | "nothing-to-check"
  | "record-too-large"
  | "repair-refused"
  | "unsupported-runtime";

/** The base of every error that segscan defines. */
export class SegscanError extends Error {
  override readonly name: string = "SegscanError";
  /** Stable across releases, unlike the message. */
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

/** The error for a file that has changed since it was first read. */
export function changedInput(path: string): Error {
  return ioError("ESTALE", `${path} changed while it was being read. Stop the broker, or work on a copy.`);
}

/** The `code` of an error from the operating system or from segscan. */
export function codeOf(error: unknown): string | undefined {
  const code = error instanceof Object && "code" in error ? error.code : undefined;
  return typeof code === "string" ? code : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** An error with a POSIX code, as a storage throws. */
export function ioError(code: string, message: string, cause?: unknown): Error {
  return Object.assign(new Error(message, cause === undefined ? {} : { cause }), { code });
}

/** A mistake in the call, or input that is not what it was said to be. */
export class UsageError extends SegscanError {
  constructor(message: string, options?: { cause?: unknown }) {
    super("bad-usage", message, options);
  }
}

/** The limits at which a scan stops. Reports name them. `stretches` counts changes of leader epoch or magic. */
export type ScanLimit =
  | "findings"
  | "stretches"
  | "gaps"
  | "producers"
  | "sequence-breaks"
  | "open-transactions"
  | "unreadable-bytes"
  | "look-back"
  | "cut-archive";

export class LimitReached extends Error {
  constructor(readonly limit: ScanLimit) {
    super(`the limit on ${limit} was reached`);
  }
}
