// `npm run bench` prints the whole table; `npm run bench -- crc check` only those suites.

import { cpus } from "node:os";
import { browserArchiveRows, browserListRows, browserRows } from "./browser.js";
import { bucketRows } from "./bucket.js";
import { checkRows, coldRows, deepRows, memoryRows, partitionRows, splitRows, startRows, toolRows } from "./check.js";
import { chromiumCrcRows, crcRows } from "./crc.js";
import { damageRows } from "./damage.js";
import { dumpRows, pipeRows, textRows } from "./dump.js";
import { archiveRows, mergeRows } from "./fleet.js";
import { groupRows } from "./groups.js";
import { libraryRows, streamRows } from "./library.js";
import type { Row, Suite } from "./measure.js";
import { metadataRows } from "./metadata.js";
import { findRows, usageRows } from "./questions.js";
import { repairRows } from "./repair.js";
import { restoreRows } from "./restore.js";

const SUITES: Readonly<Record<string, Suite>> = {
  crc: crcRows,
  chromium: chromiumCrcRows,
  check: checkRows,
  tool: toolRows,
  split: splitRows,
  cold: coldRows,
  deep: deepRows,
  start: startRows,
  partitions: partitionRows,
  memory: memoryRows,
  damage: damageRows,
  repair: repairRows,
  restore: restoreRows,
  groups: groupRows,
  metadata: metadataRows,
  archive: archiveRows,
  bucket: bucketRows,
  merge: mergeRows,
  browser: browserRows,
  "browser-archive": browserArchiveRows,
  "browser-list": browserListRows,
  dump: dumpRows,
  text: textRows,
  pipe: pipeRows,
  find: findRows,
  usage: usageRows,
  library: libraryRows,
  stream: streamRows,
};

function lineOf({ work, ours, peer, ratio, atLeast, atMost }: Row): string {
  const holds = ratio >= (atLeast ?? 0) && ratio <= (atMost ?? Number.POSITIVE_INFINITY);
  const bar = atLeast === undefined ? `at most ${atMost}` : `at least ${atLeast}`;
  return `| ${work} | ${ours} | ${peer} | ${ratio.toFixed(ratio < 10 ? 2 : 1)} | ${bar}${holds ? "" : ", **missed**"} |`;
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SUITES);
console.log(`Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0]?.model}\n`);
console.log("| Work | segscan | Peer | Ratio | Bar |\n| --- | --- | --- | --- | --- |");
for (const name of names) {
  const suite = SUITES[name];
  if (suite === undefined) throw new Error(`no suite ${name}; there are: ${Object.keys(SUITES).join(", ")}`);
  for await (const row of suite()) console.log(lineOf(row));
}
