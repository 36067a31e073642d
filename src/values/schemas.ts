// Schemas as a registry keeps them, wherever they come from.

import type { SchemaUsed } from "../format/messages/plain.js";

export interface Reference {
  /** An Avro type's full name, a Protobuf import's path, or a JSON Schema's `$ref`. */
  name: string;
  subject: string;
  version: number;
}

export interface Schema extends Omit<SchemaUsed, "message"> {
  text: string;
  references: readonly Reference[];
}

/** How a record names its schema. */
export type SchemaKey = { id: number } | { guid: string };

export const keyText = (key: SchemaKey): string => ("id" in key ? `id ${key.id}` : `GUID ${key.guid}`);

/** A schema with everything that it refers to, at any depth, each before what needs it. */
export interface WholeSchema {
  schema: Schema;
  imports: ReadonlyMap<string, Schema>;
}

/** Why a value is not decoded, as a clause. */
export class Undecodable extends Error {}

/** As deep as Protobuf's own parsers go. */
export const MAX_DEPTH = 100;

export function requireDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw new Undecodable(`it is nested more than ${MAX_DEPTH} deep`);
}

/** Turns a payload into JSON. `indexes` choose a Protobuf file's message. */
export type PayloadDecoder = (payload: Uint8Array, indexes: readonly number[]) => { value: unknown; message?: string };

/** JSON numbers are exact only below 2^53, so larger integers are decimal strings. */
export function exactInteger(value: bigint): number | string {
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
}
