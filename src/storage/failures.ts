// A file that cannot be read becomes a finding. Any other error is a bug, and is rethrown.

import { codeOf, LimitReached, messageOf } from "../base/errors.js";

/** Why a file or directory could not be read. */
export interface ReadFailure {
  errorCode: string | null;
  reason: string;
}

export const NOT_A_FILE: ReadFailure = { errorCode: null, reason: "It is not a regular file." };

/** Rethrows the error unless it is a read failure. */
export function failureOf(error: unknown): ReadFailure {
  if (error instanceof LimitReached) return { errorCode: null, reason: "The archive does not hold all of it." };
  const errorCode = codeOf(error) ?? null;
  if (!/^E[A-Z0-9]+$|^Unknown system error/.test(errorCode ?? "")) throw error;
  return { errorCode, reason: messageOf(error) };
}

/** For `.catch`, where a file may be gone or unreadable. */
export function nullIfUnreadable(error: unknown): null {
  failureOf(error);
  return null;
}

/** Like `nullIfUnreadable`, for a synchronous call. */
export function attempt<T>(call: () => T): T | null {
  try {
    return call();
  } catch (error) {
    return nullIfUnreadable(error);
  }
}
