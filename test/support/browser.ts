import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium } from "playwright-core";

export const PAGE_URL = pathToFileURL(resolve("dist/web/index.html")).href;

function onPath(...names: string[]): string | undefined {
  const directories = (process.env.PATH ?? "").split(delimiter);
  return names
    .flatMap((name) => directories.map((directory) => join(directory, name)))
    .find((path) => existsSync(path));
}

const CHROMIUM = process.env.SEGSCAN_CHROMIUM ?? onPath("chromium", "chromium-browser", "google-chrome", "chrome");
export const FIREFOX = process.env.SEGSCAN_FIREFOX ?? onPath("firefox-esr", "firefox");

export function launch(): Promise<Browser> {
  if (CHROMIUM === undefined) throw new Error("Chromium is not on the PATH, and SEGSCAN_CHROMIUM does not name it.");
  return chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
}
