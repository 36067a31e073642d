import { readdirSync, readFileSync } from "node:fs";

const ZSTD_NOTICE =
  "zstd.wasm is Zstandard, copyright Meta Platforms, Inc. and affiliates, under the BSD 3-Clause licence.";

/** @param files The files whose code the build puts in dist/. */
export function thirdPartyNotices(files: readonly string[]): string {
  const directories = new Set(files.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const printed = new Set<string>();
  const notices = [...directories].sort().map((directory) => {
    const { name, version, license } = JSON.parse(readFileSync(`${directory}/package.json`, "utf8")) as Record<
      string,
      string
    >;
    const texts = readdirSync(directory)
      .filter((file) => /^licen[cs]e/i.test(file))
      .map((file) => readFileSync(`${directory}/${file}`, "utf8"));
    const once = texts.map((text) => (printed.size < printed.add(text).size ? text : "Its licence text is above."));
    return [`${name} ${version} (${license})`, ...once].join("\n\n");
  });
  return `${[...notices, ZSTD_NOTICE].join("\n\n")}\n`;
}
