import { InvalidArgumentError } from "commander";
import { messageOf } from "../base/errors.js";
import { parseTypedTime } from "../text/time.js";

/** Commander names the flag only for an error of its own kind. */
export function parseTime(text: string, isEnd: boolean): bigint {
  try {
    return parseTypedTime(text, isEnd);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}
