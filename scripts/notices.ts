import { readdirSync, readFileSync } from "node:fs";

/** The packages whose code the build puts in dist/. */
const BUNDLED = [
  "@assemblyscript/loader",
  "@bokuweb/zstd-wasm",
  "@exodus/bytes",
  "commander",
  "modern-tar",
  "pako",
  "preact",
];
const ZSTD_NOTICE =
  "zstd.wasm is Zstandard, copyright Meta Platforms, Inc. and affiliates, under the BSD 3-Clause licence.";

export function thirdPartyNotices(): string {
  const notices = BUNDLED.map((name) => {
    const directory = `node_modules/${name}`;
    const { version, license } = JSON.parse(readFileSync(`${directory}/package.json`, "utf8")) as Record<
      string,
      string
    >;
    const texts = readdirSync(directory)
      .filter((file) => /^licen[cs]e/i.test(file))
      .map((file) => readFileSync(`${directory}/${file}`, "utf8"));
    return [`${name} ${version} (${license})`, ...texts].join("\n\n");
  });
  return `${[...notices, ZSTD_NOTICE].join("\n\n")}\n`;
}
