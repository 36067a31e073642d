// Stands before an S3 server on loopback. It records each request, and can delay or spoil it.

import { once } from "node:events";
import { Agent, createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

export interface Seen {
  method: string;
  /** The bucket and key, or for a listing, the bucket and prefix. */
  path: string;
  isListing: boolean;
  headers: IncomingMessage["headers"];
  /** How much of the answer's body has been passed on. */
  sentBytes: number;
}

/** `reset`: no answer. `cut`: half of the body. Otherwise the proxy answers by itself. */
export type Fault =
  "reset" | "cut" | { status: number; code?: string; body?: string; headers?: Record<string, string> };

export interface Proxy {
  port: number;
  seen: Seen[];
  mostInFlight: number;
  delayMs: number;
  faultFor(seen: Seen): Fault | undefined | Promise<Fault | undefined>;
  stop(): void;
}

export async function startProxy(serverPort: number, delayMs = 0): Promise<Proxy> {
  const agent = new Agent({ keepAlive: true });
  let inFlight = 0;
  const serve = async (incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> => {
    const { method = "", url = "", headers } = incoming;
    const { pathname, searchParams } = new URL(url, "http://127.0.0.1");
    const prefix = searchParams.get("prefix");
    const path = decodeURIComponent(pathname).slice(1) + (prefix ?? "");
    const seen = { method, path, isListing: searchParams.has("list-type"), headers, sentBytes: 0 };
    proxy.seen.push(seen);
    proxy.mostInFlight = Math.max(proxy.mostInFlight, ++inFlight);
    outgoing.once("close", () => inFlight--);
    if (proxy.delayMs > 0) await sleep(proxy.delayMs);
    const fault = await proxy.faultFor(seen);
    if (fault === "reset" || outgoing.closed) return void outgoing.destroy();
    if (typeof fault === "object") {
      // Real stores quote the request in some of their errors.
      const error = `<Error><Code>${fault.code}</Code><Message>${Object.values(headers)}</Message></Error>`;
      return void outgoing.writeHead(fault.status, fault.headers).end(fault.body ?? error);
    }
    const onward = request({ host: "127.0.0.1", port: serverPort, method, path: url, headers, agent }, (answer) => {
      outgoing.writeHead(answer.statusCode ?? 502, answer.headers);
      answer.on("data", ({ length }: Buffer) => (seen.sentBytes += length));
      if (fault !== "cut") return void answer.pipe(outgoing);
      answer.once("data", (chunk: Buffer) =>
        outgoing.write(chunk.subarray(0, chunk.length >> 1), () => outgoing.destroy()),
      );
      if (method === "HEAD") outgoing.destroy();
    });
    onward.on("error", () => outgoing.destroy());
    outgoing.once("close", () => outgoing.writableFinished || onward.destroy());
    onward.end();
  };
  const server = createServer((incoming, outgoing) => void serve(incoming, outgoing)).listen(0, "127.0.0.1");
  await once(server, "listening");
  const proxy: Proxy = {
    port: (server.address() as AddressInfo).port,
    seen: [],
    mostInFlight: 0,
    delayMs,
    faultFor: () => undefined,
    stop() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
  return proxy;
}
