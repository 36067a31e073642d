// What is released stays. After adding to the API on purpose, accept the change with `npm run test:package -- api --update`.

import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import { expect, it } from "vitest";
import { referenceOf } from "../support/api-reference.js";
import { scratch } from "../support/files.js";

const ENTRIES = [
  ["segscan", "src/api/index.d.ts"],
  ["segscan-logs", "src/api/logs.d.ts"],
  ["segscan-node", "src/api/node.d.ts"],
  ["segscan-upload", "src/web/upload/element.d.ts"],
];
const models = new Map();

it.each(ENTRIES)("keeps the public API of %s, with TSDoc on every export", async (name, entry) => {
  const folder = scratch();
  const main = resolve("dist/esm/types", entry);
  const configObject = {
    projectFolder: resolve("."),
    mainEntryPointFilePath: main,
    compiler: {
      overrideTsconfig: {
        files: [main],
        compilerOptions: { strict: true, target: "es2022", module: "nodenext", types: [], lib: ["es2023", "dom"] },
      },
    },
    apiReport: {
      enabled: true,
      reportFileName: name,
      reportFolder: folder,
      reportTempFolder: folder,
      includeForgottenExports: true,
    },
    docModel: { enabled: true, apiJsonFilePath: join(folder, "model.json") },
    newlineKind: "lf",
  };
  const config = ExtractorConfig.prepare({
    configObject,
    configObjectFullPath: undefined,
    packageJsonFullPath: resolve("package.json"),
  });
  Extractor.invoke(config, {
    localBuild: true,
    messageCallback: (message) => Object.assign(message, { handled: true }),
  });
  models.set(name.replace("-", "/"), JSON.parse(readFileSync(join(folder, "model.json"), "utf8")));
  const report = readFileSync(join(folder, `${name}.api.md`), "utf8");
  expect(report.match(/\/\/ @public \(undocumented\)\nexport .*/g)).toBeNull();
  await expect(report.slice(report.indexOf("```ts")).replace(/^ *\/\/.*\n/gm, "")).toMatchFileSnapshot(
    `${name}.api.md`,
  );
});

it("generates docs/api.md from the TSDoc", async () => {
  expect(models.size).toBe(ENTRIES.length);
  await expect(referenceOf(models)).toMatchFileSnapshot("../../docs/api.md");
});
