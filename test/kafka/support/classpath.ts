import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export type KafkaVersion = "4.4" | "3.9" | "2.8";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const POM = join(ROOT, "pom.xml");
const TARGET = join(ROOT, "target");

export function jdkProgram(name: "java" | "javac"): string {
  return process.env.JAVA_HOME ? join(process.env.JAVA_HOME, "bin", name) : name;
}

/** Kafka's jars. The first call on a machine has Maven fetch them. */
export function kafkaClasspath(version: KafkaVersion): string {
  const cached = join(TARGET, `classpath-${version}-${digest([readFileSync(POM, "utf8")])}.txt`);
  if (!existsSync(cached) || !readFileSync(cached, "utf8").split(delimiter).every(existsSync)) {
    withScratchDir((scratch) => {
      const output = join(scratch, "classpath.txt");
      run("mvn", [
        "-B",
        "-q",
        "-f",
        POM,
        `-Pkafka-${version}`,
        "dependency:build-classpath",
        `-Dmdep.outputFile=${output}`,
      ]);
      renameSync(output, cached);
    });
  }
  return readFileSync(cached, "utf8");
}

/** Kafka's jars and the drivers in java/, compiled against them. */
export function driverClasspath(version: KafkaVersion): string {
  const jars = kafkaClasspath(version);
  const sources = driverSources(version);
  const classes = join(TARGET, `classes-${version}-${digest([jars, ...sources.values()])}`);
  if (!existsSync(classes)) compile(sources, jars, classes);
  return classes + delimiter + jars;
}

function driverSources(version: KafkaVersion): Map<string, string> {
  // Kafka 3.9 only runs as a server, for the clients of 4.4.
  const paths =
    version === "3.9"
      ? [join(ROOT, "java", "common", "ExitWithParent.java")]
      : ["common", `kafka-${version}`].flatMap((dir) =>
          readdirSync(join(ROOT, "java", dir))
            .filter((name) => name.endsWith(".java"))
            .sort()
            .map((name) => join(ROOT, "java", dir, name)),
        );
  // The record classes moved to `record.internal` in 4.3. Editing the imports lets one source serve both versions.
  const adapt = (text: string) => (version === "2.8" ? text.replaceAll(".record.internal.", ".record.") : text);
  return new Map(paths.map((path) => [basename(path), adapt(readFileSync(path, "utf8"))]));
}

function compile(sources: Map<string, string>, jars: string, classes: string): void {
  withScratchDir((scratch) => {
    for (const [name, text] of sources) writeFileSync(join(scratch, name), text);
    const output = join(scratch, "classes");
    const files = [...sources.keys()].map((name) => join(scratch, name));
    run(jdkProgram("javac"), ["-encoding", "UTF-8", "-proc:none", "-cp", jars, "-d", output, ...files]);
    try {
      renameSync(output, classes);
    } catch (error) {
      if (!existsSync(classes)) throw error; // Otherwise a parallel test got there first.
    }
  });
}

/** Results are built aside and renamed into place, so that parallel tests never see half of one. */
function withScratchDir(build: (scratch: string) => void): void {
  mkdirSync(TARGET, { recursive: true });
  const scratch = mkdtempSync(join(TARGET, "scratch-"));
  try {
    build(scratch);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function run(program: string, args: string[]): void {
  const { error, status, stdout, stderr } = spawnSync(program, args, { encoding: "utf8" });
  if (error) throw new Error(`Cannot run ${program}; the Kafka tests need JDK 17+ and Maven.`, { cause: error });
  if (status !== 0) throw new Error(`${program} failed:\n${stdout}${stderr}`);
}

function digest(texts: string[]): string {
  return createHash("sha256").update(texts.join("\0")).digest("hex").slice(0, 12);
}
