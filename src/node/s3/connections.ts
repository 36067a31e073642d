// HTTP connections that make little garbage. By itself, Node allocates each byte of a body twice, and collecting that
// takes longer than checking it.

import { Agent as HttpAgent, request as httpRequest, type IncomingMessage, type RequestOptions } from "node:http";
import { Agent as HttpsAgent, request as httpsRequest } from "node:https";
import type { Socket } from "node:net";
import { ioError } from "../../base/errors.js";

/** A request is given up after this long without a byte. */
const IDLE_MS = 30_000;
const READ_BYTES = 1024 * 1024;

const isNode = process.versions.bun === undefined && process.versions.deno === undefined;

/** All sockets read into one buffer, which the HTTP parser is done with before the next read. */
function withOneBuffer(agent: HttpAgent): HttpAgent {
  const buffer = Buffer.allocUnsafeSlow(READ_BYTES);
  const connecting = agent as HttpAgent & { createConnection(options: object): Socket };
  const connect = connecting.createConnection.bind(agent);
  connecting.createConnection = (options) => {
    const callback = (sizeBytes: number): void => void socket.emit("data", buffer.subarray(0, sizeBytes));
    const socket: Socket = connect({ ...options, onread: { buffer, callback } });
    return socket;
  };
  return agent;
}

export class Connections {
  private readonly agent: HttpAgent;
  /** What is sent here is freed at once. */
  private readonly nowhere = isNode ? new MessageChannel().port1 : null;

  constructor(
    private readonly isSecure: boolean,
    ca: Buffer | undefined,
  ) {
    const agent = isSecure ? new HttpsAgent({ keepAlive: true, ca }) : new HttpAgent({ keepAlive: true });
    this.agent = isNode ? withOneBuffer(agent) : agent;
    this.nowhere?.close();
  }

  /**
   * Resolves once the whole body has come.
   * @param onAnswer Returns what takes each chunk of the body. A chunk is valid only during that call.
   */
  send(
    options: RequestOptions,
    signal: AbortSignal,
    onAnswer: (answer: IncomingMessage) => (chunk: Uint8Array) => void,
  ): Promise<void> {
    const { agent, nowhere } = this;
    const request = (this.isSecure ? httpsRequest : httpRequest)({ ...options, agent, timeout: IDLE_MS });
    const abort = (): void => void request.destroy(signal.reason);
    signal.addEventListener("abort", abort);
    return new Promise<void>((resolve, reject) => {
      const fail = (error: unknown): void => {
        reject(error);
        request.destroy();
      };
      request.on("error", reject).on("timeout", () => fail(ioError("ETIMEDOUT", "")));
      request.on("response", (answer) => {
        answer.on("error", reject).on("end", resolve);
        try {
          const take = onAnswer(answer);
          answer.on("data", (chunk: Uint8Array) => {
            if (request.destroyed && !answer.complete) return;
            try {
              take(chunk);
            } catch (error) {
              fail(error);
            }
            if (chunk.byteLength === chunk.buffer.byteLength && chunk.byteLength < READ_BYTES)
              nowhere?.postMessage(null, [chunk.buffer as ArrayBuffer]);
          });
        } catch (error) {
          fail(error);
        }
      });
      request.end();
    }).finally(() => signal.removeEventListener("abort", abort));
  }

  close(): void {
    this.agent.destroy();
  }
}
