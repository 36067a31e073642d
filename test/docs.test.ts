import { cpSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { WORDING } from "../src/findings/finding.js";
import { TRAITS } from "../src/findings/traits.js";
import { consumerProject, runNode } from "./support/consumer.js";
import { zero } from "./support/damage.js";
import { fixture, logName, segscan } from "./support/files.js";
import { REAL_NODE } from "./support/nodes.js";

const REPAIRS = {
  restore: "Restores, or drops",
  rebuild: "Rebuilds the file",
  regroup: "Moves the batches",
  fill: "Fills from a replica",
  none: "",
};

it("generates docs/findings.md from the findings table", async () => {
  const rows = Object.entries(WORDING).map(
    ([code, { meaning, cause }]) =>
      `| \`${code}\` | ${meaning} | ${typeof cause === "string" ? cause : ""} | ${REPAIRS[TRAITS[code].repair]} |`,
  );
  const page = [
    "# Findings",
    "",
    "To look up a code that `segscan check` has printed, find it below, or ask for it:",
    "",
    "```console",
    "$ segscan explain zero-hole",
    `${segscan(["explain", "zero-hole"]).stdout}\`\`\``,
    "",
    "Codes are stable, and a release may add to them. [check](check.md#what-a-finding-says) describes a finding's fields.",
    "This page is generated from `src/findings/`.",
    "",
    "| Code | Meaning | Usual cause | What `repair` does |",
    "| --- | --- | --- | --- |",
    ...rows,
  ];
  await expect(`${page.join("\n")}\n`).toMatchFileSnapshot("../docs/findings.md");
});

const examples = ["library", "browser"].flatMap((page) =>
  Array.from(
    readFileSync(`docs/${page}.md`, "utf8").matchAll(/## (.*)\n(?:(?!\n## )[\s\S])*?```js\n([\s\S]*?)```/g),
    ([, title, code]) => ({ page, title, code }),
  ),
);

it.each(examples)("runs the example '$title' of $page", ({ code }) => {
  const segment = readFileSync(`${fixture("orders-0").directory}/${logName(0)}`);
  const root = consumerProject({
    "example.mjs": code,
    ...REAL_NODE,
    "damaged.log": zero(16384, 4096)(segment),
    "fetch-v12.bin": readFileSync("test/fixtures/wire/fetch-2.8-v12-magic1.bin"),
    "produce.bin": readFileSync("test/fixtures/wire/produce-v9.bin"),
  });
  cpSync("test/fixtures/schemas", `${root}/schemas`, { recursive: true });
  const expected = Array.from(code.matchAll(/\/\/ => (.*)/g), ([, line]) => `${line}\n`);
  expect(expected).not.toEqual([]);
  expect(runNode(root, "example.mjs")).toBe(expected.join(""));
});
