import { readFileSync, realpathSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import type { Command } from "commander";
import { codeOf, UsageError } from "../base/errors.js";
import { writeError, writeOutput } from "./output.js";
import { wholeNumber } from "./values.js";

const LOOPBACK = "127.0.0.1";

async function ui({ port }: { port: number }): Promise<void> {
  const text = readFileSync(join(dirname(realpathSync(process.argv[1] as string)), "web", "index.html"));
  // Loaded here, so that no other command pays for it at start-up.
  const { createServer } = await import("node:http");
  const server = createServer(({ method, url }, response) => {
    const isPage = (method === "GET" || method === "HEAD") && /^\/(index\.html)?(\?|$)/.test(url ?? "");
    response.writeHead(isPage ? 200 : 404, {
      "content-type": `text/${isPage ? "html" : "plain"}; charset=utf-8`,
      "cache-control": "no-store",
    });
    response.end(isPage ? text : "Not found\n");
  });
  await new Promise<void>((resolve, reject) => {
    server.once("error", (error) =>
      reject(
        codeOf(error) === "EADDRINUSE"
          ? new UsageError(`Port ${port} is in use. Give another with --port, or none.`)
          : error,
      ),
    );
    server.listen(port, LOOPBACK, resolve);
  });
  writeOutput(`http://${LOOPBACK}:${(server.address() as AddressInfo).port}/\n`);
  writeError(
    "Open that address in a browser on this machine. Files are read by the page, and never sent here. Ctrl-C stops.\n",
  );
}

export function addUi(program: Command): void {
  program
    .command("ui")
    .description("serve the browser checker on loopback")
    .option("--port <port>", "0 takes any free port", wholeNumber(0, 65535), 0)
    .action(ui);
}
