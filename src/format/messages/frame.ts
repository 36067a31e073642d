// A frame is an int32 size, a header and a body. Only a request's header says what the body is.

import { int32At } from "../../base/bytes.js";
import { type Decoded, type Message, schemaOf } from "./declare.js";
import { MalformedMessage, MessageReader, unlessMalformed } from "./reader.js";
import { inVersions, versionBounds } from "./schema.js";
import { FETCH_RESPONSE, PRODUCE_API_KEY, PRODUCE_REQUEST, REQUEST_HEADER, RESPONSE_HEADER } from "./wire-schemas.js";

export type Api = "fetch" | "produce";

export const FRAME_SIZE_BYTES = 4;

export function highestVersion(api: Api): number {
  return versionBounds((api === "fetch" ? FETCH_RESPONSE : PRODUCE_REQUEST).versions).highest;
}

/** Where the frame at `position` ends, by its size field. */
export function frameEnd(bytes: Uint8Array, position: number): number {
  return position + FRAME_SIZE_BYTES + int32At(bytes, position);
}

type Parsed<Header extends Message, Body extends Message> = Decoded<Header["fields"]> & Decoded<Body["fields"]>;

function openFrame(frame: Uint8Array): MessageReader {
  if (frame.length < FRAME_SIZE_BYTES) throw new MalformedMessage(0, "it is too short to have a size");
  if (frameEnd(frame, 0) !== frame.length)
    throw new MalformedMessage(
      0,
      `its size field says ${int32At(frame, 0)} bytes, and ${frame.length - FRAME_SIZE_BYTES} follow`,
    );
  return new MessageReader(frame, FRAME_SIZE_BYTES);
}

function readBody<Body extends Message>(reader: MessageReader, body: Body, version: number): Decoded<Body["fields"]> {
  const fields = reader.read(schemaOf(body), version);
  if (reader.leftBytes > 0) throw new MalformedMessage(reader.position, `${reader.leftBytes} bytes are left over`);
  return fields;
}

/** The header's and the body's fields together. Throws MalformedMessage unless they fill the frame exactly. */
export function parseFetchFrame(
  frame: Uint8Array,
  version: number,
): Parsed<typeof RESPONSE_HEADER, typeof FETCH_RESPONSE> {
  const reader = openFrame(frame);
  const header = reader.read(schemaOf(RESPONSE_HEADER), inVersions(FETCH_RESPONSE.flexible, version) ? 1 : 0);
  return { ...header, ...readBody(reader, FETCH_RESPONSE, version) };
}

/** Like {@link parseFetchFrame}. */
export function parseProduceFrame(
  frame: Uint8Array,
  version: number,
): Parsed<typeof REQUEST_HEADER, typeof PRODUCE_REQUEST> {
  const reader = openFrame(frame);
  const header = reader.read(schemaOf(REQUEST_HEADER), inVersions(PRODUCE_REQUEST.flexible, version) ? 2 : 1);
  const { requestApiKey, requestApiVersion } = header;
  if (requestApiKey !== PRODUCE_API_KEY || requestApiVersion !== version)
    throw new MalformedMessage(
      FRAME_SIZE_BYTES,
      `its header says API key ${requestApiKey}, version ${requestApiVersion}`,
    );
  return { ...header, ...readBody(reader, PRODUCE_REQUEST, version) };
}

export function versionsThatFit(frame: Uint8Array, api: Api): number[] {
  const parse: (frame: Uint8Array, version: number) => object = api === "fetch" ? parseFetchFrame : parseProduceFrame;
  const versions = Array.from({ length: highestVersion(api) + 1 }, (_, version) => version);
  return versions.filter((version) => unlessMalformed(() => parse(frame, version)) !== null);
}
