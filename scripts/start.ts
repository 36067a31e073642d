// `npm start` runs the demo, and `npm start -- ARGS` any command, from the directory where it was typed.
import { spawnSync } from "node:child_process";
import { resolve } from "node:path";

const args = process.argv.length > 2 ? process.argv.slice(2) : ["demo"];
const { status } = spawnSync(process.execPath, [resolve("dist/segscan.cjs"), ...args], {
  stdio: "inherit",
  cwd: process.env.INIT_CWD,
});
process.exitCode = status ?? 2;
