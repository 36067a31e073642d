import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { shellPath, shellWord } from "../../src/text/escape.js";

it("writes words that a shell reads back unchanged", () => {
  const words = ["plain", "a b", "it's", "$(id)", "`id`", "a\nb", "\u001b[2J", "\\'\t", "=x", "~", "*", "\u202e"];
  const printed = execFileSync("bash", ["-c", `printf '%s\\0' ${words.map(shellWord).join(" ")}`], {
    encoding: "utf8",
  });
  expect(printed.split("\0").slice(0, -1)).toEqual(words);
});

it("keeps a path from being read as a flag", () => {
  expect(["-rf", "a/-rf"].map(shellPath)).toEqual(["./-rf", "a/-rf"]);
});
