// Each returns a function from a segment's bytes to damaged ones.
import { join } from "./batches.js";

const edit = (change) => (bytes) => {
  const copy = Buffer.from(bytes);
  change(copy);
  return copy;
};

export function seededBytes(sizeBytes, seed = 1) {
  let state = seed;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state >>> 24;
  };
  const bytes = Buffer.alloc(sizeBytes);
  for (let at = 0; at < sizeBytes; at++) bytes[at] = next();
  return bytes;
}

export const flipBit = (position, bit = 0) => edit((bytes) => bytes.writeUInt8(bytes[position] ^ (1 << bit), position));
export const zero = (position, sizeBytes) =>
  edit((bytes) => bytes.fill(0, position, Math.min(position + sizeBytes, bytes.length)));
export const overwrite = (position, data) => edit((bytes) => Buffer.from(data).copy(bytes, position));
export const garble = (position, sizeBytes, seed) => overwrite(position, seededBytes(sizeBytes, seed));
export const cutAt = (position) => (bytes) => bytes.subarray(0, position);
export const insert = (position, data) => (bytes) => join(bytes.subarray(0, position), data, bytes.subarray(position));
export const append = (data) => (bytes) => join(bytes, data);
export const all =
  (...faults) =>
  (bytes) =>
    faults.reduce((damaged, fault) => fault(damaged), bytes);
