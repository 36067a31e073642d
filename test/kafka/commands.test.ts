// Runs every Kafka command that segscan or its docs print, with the real tool against a real cluster.
import { execSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { flipBit } from "../support/damage.js";
import { editFile, logName, segscan } from "../support/files.js";
import { startCluster } from "./support/cluster.js";
import { runTools } from "./support/run-tools.js";

const TOOL = String.raw`(?<![\w./-])kafka-(?!format\b|client\b)[a-z]+(?:-[a-z]+)*(?![\w-])`;

const textsUnder = (directory, suffix) =>
  readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && suffix.test(entry.name))
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"));

const DOCS = [readFileSync("README.md", "utf8"), ...textsUnder("docs", /\.md$/), ...textsUnder("examples", /./)];
const SOURCES = textsUnder("src", /\.tsx?$/);
const CODE_BLOCKS = DOCS.flatMap((text) => text.match(/^ *```[\s\S]*?^ *```/gm) ?? [])
  .join("\n")
  .replaceAll("\\\n", " ");

/** The lines that are a command and nothing else, without a redirection or a comment. */
const commandsIn = (text) =>
  Array.from(text.matchAll(new RegExp(String.raw`^[ $]*(${TOOL})(?:\.sh)?( (?:[a-z-]+ )?--[^>#\n]*)`, "gm")))
    .map(([, tool, args]) => (tool + args).trim())
    // Wrapped prose can start a line with a tool's name too.
    .filter((line) => !/[.,] [A-Za-z]+ /.test(line));

/** Commands that differ only in their topic, groups or offsets have one shape. */
const shapeOf = (line) =>
  line
    .replace(/(--(?:bootstrap-server|topic|partition|start-offset|to-offset|group))[ =]\S+/g, "$1")
    .replace(/( --group)+/g, " --group");

/** What prose names only by a tool and a flag or two, in full. */
const NAMED_IN_PROSE = [
  "kafka-consumer-groups --bootstrap-server HOST:9092 --list",
  "kafka-transactions --bootstrap-server HOST:9092 find-hanging --topic orders --partition 0 --max-transaction-timeout 0",
  "kafka-dump-log --files SEGMENT --print-data-log",
  "kafka-dump-log --files OFFSETS_SEGMENT --offsets-decoder",
  "kafka-delete-records --bootstrap-server HOST:9092 --offset-json-file delete.json",
];

let cluster;
let logDir;
let directory;
/** What segscan printed, with the commands in it. */
let printed;
let runs;

function filledIn(line) {
  return line
    .replace(/(HOST|localhost):9092/, cluster.brokers[0].bootstrap)
    .replace(/\bGROUP\b/, "billing")
    .replace(/\bFILE\b/, "offsets.csv")
    .replace(/\bSEGMENT\b/, join(logDir, "orders-0", logName(0)))
    .replace(/\bOFFSETS_SEGMENT\b/, join(logDir, "__consumer_offsets-0", logName(0)))
    .replace(/(?<= )\w+\.(json|csv)\b/, (file) => join(directory, file));
}

/** Runs segscan on the first broker's files, in each way that makes it print a command. */
function printCommands() {
  const copyOf = (label, partition) => {
    const copy = join(directory, label);
    for (const name of ["meta.properties", "__cluster_metadata-0", partition])
      cpSync(join(logDir, name), join(copy, name), { recursive: true });
    return copy;
  };
  const damaged = (partition) => {
    const copy = copyOf(`damaged-${partition}`, partition);
    editFile(join(copy, partition, logName(0)), flipBit(70));
    return copy;
  };
  // Beside a coordinator with no records, the open transaction is a hanging one.
  const hanging = copyOf("hanging", "transactional-0");
  mkdirSync(join(hanging, "__transaction_state-0"));
  writeFileSync(join(hanging, "__transaction_state-0", logName(0)), "");
  const exported = segscan(["groups", logDir, "--export"]);
  writeFileSync(join(directory, "offsets.csv"), exported.stdout);
  const others = [
    ["check", damaged("orders-0")],
    ["check", damaged("__cluster_metadata-0")],
    ["transactions", hanging],
    ["rebuild", logDir],
    ["restore", logDir, "--topic", "profiles"],
  ].map((args) => segscan(args));
  return [exported, ...others].map(({ stdout, stderr }) => stdout + stderr).join("\n");
}

beforeAll(async () => {
  cluster = await startCluster("4.4", 3);
  logDir = cluster.brokers[0].logDir;
  directory = join(dirname(logDir), "operator");
  mkdirSync(directory);
  await cluster.run(
    ...["orders", "transactional", "profiles"].flatMap((topic) => [
      ["create", topic],
      ["write", topic, 18],
    ]),
  );
  const commit = "kafka-consumer-groups --bootstrap-server HOST:9092 --topic orders --reset-offsets --to-offset 20";
  await runTools(["billing", "shipping"].map((group) => filledIn(`${commit} --group ${group} --execute`)));

  await runTools([
    filledIn("kafka-configs --bootstrap-server HOST:9092 --alter --topic profiles --add-config retention.ms=1000"),
  ]);
  printed = printCommands();
  for (const [line] of CODE_BLOCKS.matchAll(/^ *echo '.*' > \w+\.json$/gm)) execSync(line, { cwd: directory });
  const deletion = { version: 1, partitions: [{ topic: "orders", partition: 0, offset: 1 }] };
  writeFileSync(join(directory, "delete.json"), JSON.stringify(deletion));

  // Of each shape, segscan's own line is the one that fits this cluster.
  const all = [...commandsIn(printed), ...commandsIn(CODE_BLOCKS), ...NAMED_IN_PROSE];
  const lines = all
    .filter((line, at) => all.findIndex((other) => shapeOf(other) === shapeOf(line)) === at)
    .flatMap((line) => (line.includes("--dry-run") ? [line, line.replace("--dry-run", "--execute")] : line));
  runs = (await runTools(lines.map(filledIn))).map((run, at) => ({ ...run, line: lines[at] }));
});
afterAll(() => cluster?.dispose());

const outputOf = (words) => runs.find(({ line }) => words.test(line)).output;

it("runs each with no complaint", () => {
  // Several tools print an error and then exit with 0.
  const complains = ({ status, output }) => status !== 0 || /error|exception|failed|missing required/i.test(output);
  expect(runs.filter(complains)).toEqual([]);
});

it("has made segscan print each command in its source", () => {
  const templates = SOURCES.flatMap((text) => text.match(new RegExp(`(?<=\`)${TOOL} [^\`]*(?=\`)`, "g")) ?? []).filter(
    (template) => template.includes("${"),
  );
  expect(templates.length).toBeGreaterThan(4);
  const patternOf = (template) => new RegExp(`^${template.replace(/\$\{[^}]*\}/g, ".*")}$`);
  const unseen = templates.filter((template) => !commandsIn(printed).some((line) => patternOf(template).test(line)));
  // usage.test.ts runs this one.
  expect(unseen).toEqual([expect.stringContaining("segment.ms")]);
});

it("has run each tool that the docs or the source name, with the flags that they give it", () => {
  const mention = new RegExp(`(${TOOL})((?: (?:--[a-z-]+|find-hanging|abort|describe))*)`, "g");
  const mentions = new Set([...DOCS, ...SOURCES].flatMap((text) => text.match(mention) ?? []));
  const wasRun = (words) =>
    runs.some(({ line }) => words.split(" ").every((word) => line.split(/[ =]/).includes(word)));
  // This one needs a stopped node, so startup.test.ts runs it.
  expect(mentions.delete("kafka-storage")).toBe(true);
  // And the benchmark runs this one.
  expect(mentions.delete("kafka-producer-perf-test")).toBe(true);
  expect([...mentions].filter((words) => !wasRun(words))).toEqual([]);
});

it("names the replicas that the cluster does", () => {
  expect(outputOf(/--describe --topic orders/)).toMatch(/Leader: 1\s+Replicas: 1,2,3\s+Isr: 1,2,3/);
  expect(printed.replace(/\s+/g, " ")).toContain("orders-0 is in sync on brokers 2 and 3, and broker 1 leads.");
  expect(outputOf(/kafka-metadata-quorum/).match(/Leader|Observer/g)).toHaveLength(4);
});

it("does with each what the text beside it promises", async () => {
  expect(outputOf(/--to-offset 3 --execute/)).toMatch(/billing +orders +0 +3\b/);
  expect(outputOf(/--from-file FILE --execute/).match(/(billing|shipping) +orders +0 +20\b/g)).toHaveLength(2);
  expect(outputOf(/kafka-leader-election/)).toContain("Successfully completed leader election");
  const [described] = await runTools([filledIn("kafka-topics --bootstrap-server HOST:9092 --describe --topic orders")]);
  expect(described.output).toMatch(/Leader: 2\s+Replicas: 2,1,3/);
  expect(segscan(["transactions", join(logDir, "transactional-0")]).stdout).toContain("0 open transactions");
});
