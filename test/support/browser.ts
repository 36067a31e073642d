import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium } from "playwright-core";

export const PAGE_URL = pathToFileURL(resolve("dist/web/index.html")).href;

const NAMES = ["chromium", "chromium-browser", "google-chrome", "chrome"];
const onPath = NAMES.flatMap((name) =>
  (process.env.PATH ?? "").split(delimiter).map((directory) => join(directory, name)),
);
const CHROMIUM = process.env.SEGSCAN_CHROMIUM ?? onPath.find((path) => existsSync(path));

export function launch(): Promise<Browser> {
  if (CHROMIUM === undefined) throw new Error("Chromium is not on the PATH, and SEGSCAN_CHROMIUM does not name it.");
  return chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
}
