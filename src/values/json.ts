// A JSON Schema payload is JSON already. The schema is not needed to read it, and it is not validated.

import { messageOf } from "../base/errors.js";
import { decodeStrictly } from "../base/utf8.js";
import { type PayloadDecoder, requireDepth, Undecodable } from "./schemas.js";

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|[[\]{}]/g;

const digitsOf = (number: string): string => number.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");

/** Whether a double prints back the same digits. */
function isExact(token: string): boolean {
  const value = Number(token);
  return /^-?\d+$/.test(token)
    ? Number.isSafeInteger(value)
    : Number.isFinite(value) && digitsOf(token) === digitsOf(String(value));
}

/** A number that a double would change becomes a string. */
export const decodeJson: PayloadDecoder = (payload) => {
  const text = decodeStrictly(payload);
  if (text === null) throw new Undecodable("it is not UTF-8");
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Undecodable(`it is not JSON: ${messageOf(error).slice(0, 100)}`);
  }
  let depth = 0;
  const exact = text.replace(TOKEN, (token) => {
    if (token === "[" || token === "{") requireDepth(++depth);
    else if (token === "]" || token === "}") depth--;
    else if (!token.startsWith('"') && !isExact(token)) return `"${token}"`;
    return token;
  });
  return { value: JSON.parse(exact) };
};
