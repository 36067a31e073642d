// Stores Kafka segments, and never a damaged one. Run: node server.mjs [--port 8080] [--host 127.0.0.1] [--dir uploads]
import { randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { mkdir, readFile, rename, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { ReadableStream } from "node:stream/web";
import { parseArgs } from "node:util";
import { checkingStream, DamageError, toJson } from "segscan";

/** @import { IncomingMessage } from "node:http" */
/** @import { AddressInfo } from "node:net" */
/** @typedef {[status: number, body: object]} Answer */

const { port, host, dir } = parseArgs({
  options: {
    port: { type: "string", default: "8080" },
    host: { type: "string", default: "127.0.0.1" },
    dir: { type: "string", default: "uploads" },
  },
}).values;

/** Each check takes up to 40 MiB, whatever the size of its file. */
const MAX_UPLOADS = 64;
const MAX_SEGMENT_BYTES = 2 ** 31;
const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'";
/** A worker has a policy of its own, so the page itself need not allow WebAssembly. */
const WORKER_POLICY = "default-src 'none'; script-src 'wasm-unsafe-eval'";

const { resolve } = createRequire(import.meta.url);
/** @type {Map<string, [file: string, type: string, policy?: string]>} */
const PAGES = new Map([
  ["/", [resolve("./index.html"), "text/html"]],
  ["/style.css", [resolve("./style.css"), "text/css"]],
  ["/client.mjs", [resolve("./client.mjs"), "text/javascript"]],
  ["/segscan/index.js", [resolve("segscan/upload"), "text/javascript"]],
  ["/segscan/worker.js", [resolve("segscan/upload/worker"), "text/javascript", WORKER_POLICY]],
]);
let uploads = 0;

/** @type {(request: IncomingMessage, name: string) => Promise<Answer>} */
async function store(request, name) {
  if (!(Number(request.headers["content-length"]) <= MAX_SEGMENT_BYTES))
    return [413, { message: "Send a Content-Length of at most 2 GiB." }];
  if (uploads >= MAX_UPLOADS) return [503, { message: "Too many uploads are under way. Try again." }];
  const digits = /^(\d{20})\.log$/.exec(name)?.[1];
  if (BigInt(digits ?? 0) >= 2n ** 63n) return [422, { message: "Refused. Its name is past the greatest offset." }];
  const check = checkingStream({ baseOffset: digits === undefined ? undefined : BigInt(digits) });
  // Segments of different partitions have the same names, so each upload gets a directory, which appears only when whole.
  const id = randomUUID();
  const partial = join(dir, `.${id}.partial`);
  uploads++;
  try {
    await mkdir(partial, { recursive: true });
    // The request must outlive a failed check, or the client would get no answer.
    const body = ReadableStream.from(request.iterator({ destroyOnReturn: false }));
    const checked = body.pipeThrough(/** @type {import("node:stream/web").TransformStream} */ (check));
    await pipeline(
      checked,
      createWriteStream(join(partial, digits === undefined ? "segment.log" : name), { flush: true }),
    );
    await rename(partial, join(dir, id));
    return [201, { message: `Stored as ${id}.`, id, check: await check.result }];
  } catch (error) {
    await rm(partial, { recursive: true, force: true });
    if (!(error instanceof DamageError)) throw error;
    return [422, { message: `Refused. ${error.finding.message}`, check: await check.result }];
  } finally {
    uploads--;
  }
}

/** @type {(request: IncomingMessage) => Promise<Answer>} */
async function answer(request) {
  const [, name] = /^\/segments\/([^/?]+)$/.exec(request.url ?? "") ?? [];
  if (name === undefined || request.method !== "PUT") return [404, { message: "PUT a segment to /segments/NAME." }];
  return store(request, name).catch((error) => {
    console.error(`An upload failed: ${error.message}`);
    return [500, { message: "The upload failed, and nothing was stored." }];
  });
}

const server = createServer(async (request, response) => {
  const [file, type = "", policy = POLICY] = (request.method === "GET" && PAGES.get(request.url ?? "")) || [];
  if (file !== undefined) {
    response.writeHead(200, { "content-type": `${type}; charset=utf-8`, "content-security-policy": policy });
    response.end(await readFile(file));
    return;
  }
  const [status, body] = await answer(request);
  // Most clients read the answer only once they have sent everything.
  request.resume();
  response.writeHead(status, { "content-type": "application/json" }).end(toJson(body));
});
server.listen(Number(port), host, () =>
  console.log(`Listening on http://${host}:${/** @type {AddressInfo} */ (server.address()).port}`),
);
