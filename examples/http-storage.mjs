// A storage over HTTP range requests. The server also has `files.json`: a list of { path, sizeBytes }.

/** @type {(base: string | URL) => import("segscan/logs").LogStorage} */
export const httpStorage = (base) => ({
  maxRequests: 8,
  /** @param {AbortSignal} [signal] */
  async list(signal) {
    const response = await fetch(new URL("files.json", base), { signal });
    if (!response.ok) throw new Error(`files.json has status ${response.status}`);
    return response.json();
  },
  async read(path, position, sizeBytes, signal) {
    const url = new URL(path.split("/").map(encodeURIComponent).join("/"), base);
    const response = await fetch(url, { headers: { range: `bytes=${position}-${position + sizeBytes - 1}` }, signal });
    // A server that ignores the range answers with 200, and with the wrong bytes.
    if (response.status !== 206) throw new Error(`the server answers a range with status ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  },
});
