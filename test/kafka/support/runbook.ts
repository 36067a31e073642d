import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";

/** The commands under a heading of docs/recovery.md, one to a line, with these texts in place of its examples. */
export function runbook(heading: string, values: Readonly<Record<string, string>>): string[] {
  const [, section = ""] = readFileSync("docs/recovery.md", "utf8").split(`### ${heading}\n`);
  const blocks = (section.split("\n#")[0] ?? "").matchAll(/```sh\n([\s\S]*?)```/g);
  const lines = Array.from(blocks, ([, block = ""]) => block.replaceAll("\\\n", "").split("\n")).flat();
  const filledIn = (line: string): string =>
    Object.entries(values).reduce((text, [example, value]) => text.replaceAll(example, value), line);
  return lines.map((line) => filledIn(line.trim().replace(/ +/g, " "))).filter(Boolean);
}

export interface ShellRun {
  status: number | null;
  stdout: string;
  stderr: string;
}

/** Runs a line in a shell in which `segscan` is the built command. An abort of the signal kills it. */
export function shell(line: string, signal?: AbortSignal): Promise<ShellRun> {
  const script = `exec ${line.replace(/^segscan /, '"$0" "$1" ')}`;
  return new Promise((done) => {
    const child = execFile("sh", ["-c", script, process.execPath, resolve("dist/segscan.cjs")], (_, stdout, stderr) =>
      done({ status: child.exitCode, stdout, stderr }),
    );
    signal?.addEventListener("abort", () => child.kill("SIGKILL"));
  });
}
