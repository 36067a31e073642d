// Delays each request to a server on loopback. It parses nothing, so that it takes little CPU from what is measured.
// Arguments: the server's port and the delay. It prints its own port, and for each line in, the requests since the last.

import { type AddressInfo, connect, createServer } from "node:net";

const [port = 0, delayMs = 0] = process.argv.slice(2).map(Number);
let requests = 0;

const server = createServer({ noDelay: true }, (client) => {
  const buffer = Buffer.allocUnsafeSlow(1024 * 1024);
  const callback = (sizeBytes: number): boolean => {
    // The buffer is filled again only once it has been written.
    client.write(buffer.subarray(0, sizeBytes), () => onward.resume());
    return false;
  };
  const onward = connect({ host: "127.0.0.1", port, noDelay: true, onread: { buffer, callback } });
  // A request with no body arrives in one piece.
  client.on("data", (request) => {
    requests++;
    setTimeout(() => onward.write(request), delayMs);
  });
  client.on("error", () => undefined).on("close", () => onward.destroy());
  onward.on("error", () => undefined).on("close", () => client.end());
}).listen(0, "127.0.0.1", () => console.log((server.address() as AddressInfo).port));

process.stdin.on("end", () => server.close());
process.stdin.on("data", () => {
  console.log(requests);
  requests = 0;
});
