// A frame is an int32 size, a header and a body. Only a request's header says what the body is.
import { int32At } from "../../base/bytes.js";
import { MalformedMessage, MessageReader } from "./reader.js";
import { inVersions, type Struct, versionBounds } from "./schema.js";
import { fetchResponse, PRODUCE_API_KEY, produceRequest, requestHeader, responseHeader } from "./wire-schemas.js";

export type Api = "fetch" | "produce";

export const FRAME_SIZE_BYTES = 4;

const bodyOf = (api: Api): ReturnType<typeof fetchResponse> => (api === "fetch" ? fetchResponse() : produceRequest());

export function highestVersion(api: Api): number {
  return versionBounds(bodyOf(api).versions).highest;
}

/** Where the frame at `position` ends, by its size field. */
export function frameEnd(bytes: Uint8Array, position: number): number {
  return position + FRAME_SIZE_BYTES + int32At(bytes, position);
}

/** The header's and the body's fields together. Throws MalformedMessage unless they fill the frame exactly. */
export function parseFrame(frame: Uint8Array, api: Api, version: number): Struct {
  if (frame.length < FRAME_SIZE_BYTES) throw new MalformedMessage(0, "it is too short to have a size");
  if (frameEnd(frame, 0) !== frame.length) {
    throw new MalformedMessage(
      0,
      `its size field says ${int32At(frame, 0)} bytes, and ${frame.length - FRAME_SIZE_BYTES} follow`,
    );
  }
  const reader = new MessageReader(frame, FRAME_SIZE_BYTES);
  const body = bodyOf(api);
  const flexible = Number(inVersions(body.flexible, version));
  const header = api === "fetch" ? reader.read(responseHeader(), flexible) : reader.read(requestHeader(), 1 + flexible);
  if (api === "produce" && (header.requestApiKey !== PRODUCE_API_KEY || header.requestApiVersion !== version)) {
    throw new MalformedMessage(
      FRAME_SIZE_BYTES,
      `its header says API key ${header.requestApiKey}, version ${header.requestApiVersion}`,
    );
  }
  const fields = reader.read(body, version);
  if (reader.leftBytes > 0) throw new MalformedMessage(reader.position, `${reader.leftBytes} bytes are left over`);
  return { ...header, ...fields };
}

export function versionsThatFit(frame: Uint8Array, api: Api): number[] {
  return Array.from({ length: highestVersion(api) + 1 }, (_, version) => version).filter((version) => {
    try {
      parseFrame(frame, api, version);
      return true;
    } catch (error) {
      if (error instanceof MalformedMessage) return false;
      throw error;
    }
  });
}
