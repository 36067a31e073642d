// What is released stays. After adding to the API on purpose, accept the change with `npm test -- --update`.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import { expect, it } from "vitest";
import { scratch } from "../support/files.js";

it.each([
  ["segscan", "src/api/index.d.ts"],
  ["segscan-node", "src/api/node.d.ts"],
])("keeps the public API of %s, with TSDoc on every export", async (name, entry) => {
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
  const report = readFileSync(join(folder, `${name}.api.md`), "utf8");
  expect(report.match(/\/\/ @public \(undocumented\)\nexport .*/g)).toBeNull();
  await expect(report.slice(report.indexOf("```ts")).replace(/^ *\/\/.*\n/gm, "")).toMatchFileSnapshot(
    `${name}.api.md`,
  );
});
