import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { driverClasspath, jdkProgram, type KafkaVersion, kafkaClasspath } from "./classpath.js";

export interface ToolResult {
  /** Null if a signal ended the tool. */
  status: number | null;
  stdout: string;
  stderr: string;
}

export interface VersionOption {
  /** Whose jars to run; 4.4 by default. */
  version?: KafkaVersion;
}

interface JvmOptions {
  version: KafkaVersion;
  flags: string[];
  /** A file descriptor for both output streams; pipes by default. */
  output?: number;
}

export const DUMP_LOG_CLASS = "org.apache.kafka.tools.DumpLogSegments";

const SMALL_JVM = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"];
const PORTABLE_JVM = ["-Dfile.encoding=UTF-8", "-Duser.timezone=UTC", "-Djava.net.preferIPv4Stack=true"];
const WARNINGS_ONLY = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn";

const running = new Set<ChildProcess>();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/** The argv of one of Kafka's tools with the JVM's own heap, collector and compiler settings, for fair timing. */
export function kafkaCommand(mainClass: string, version: KafkaVersion = "4.4"): string[] {
  return [jdkProgram("java"), WARNINGS_ONLY, "-cp", kafkaClasspath(version), mainClass];
}

/** Likewise for a driver from java/. */
export function driverCommand(mainClass: string): string[] {
  return [jdkProgram("java"), WARNINGS_ONLY, "-cp", driverClasspath("4.4"), mainClass];
}

/** Starts a small JVM that ends with this process: by the exit hook or, where no hook runs, by ExitWithParent. */
export function spawnJvm(mainClass: string, args: string[], { version, flags, output }: JvmOptions): ChildProcess {
  const jvmArgs = [...SMALL_JVM, ...PORTABLE_JVM, ...flags, "-cp", driverClasspath(version)];
  const child = spawn(jdkProgram("java"), [...jvmArgs, "ExitWithParent", mainClass, ...args], {
    stdio: ["pipe", output ?? "pipe", output ?? "pipe"],
  });
  running.add(child);
  child.once("exit", () => running.delete(child));
  return child;
}

/** Runs a main class to its end. Its standard input is not usable. */
export async function runKafkaTool(
  mainClass: string,
  args: string[],
  { version = "4.4" }: VersionOption = {},
): Promise<ToolResult> {
  const child = spawnJvm(mainClass, args, { version, flags: [WARNINGS_ONLY] });
  const [stdout, stderr] = await Promise.all([
    child.stdout ? text(child.stdout) : "",
    child.stderr ? text(child.stderr) : "",
    once(child, "exit"),
  ]);
  return { status: child.exitCode, stdout, stderr };
}

/** Runs a driver from java/ and parses the JSON lines that it prints. */
export async function runDriver<Line>(mainClass: string, args: string[], options: VersionOption): Promise<Line[]> {
  const { status, stdout, stderr } = await runKafkaTool(mainClass, args, options);
  if (status !== 0) throw new Error(`${mainClass} ended with status ${status}:\n${stderr.slice(-8000)}`);
  return parseJsonLines<Line>(stdout);
}

export function parseJsonLines<Line>(lines: string): Line[] {
  return lines
    .split("\n")
    .filter((line) => line !== "")
    .map((line) => JSON.parse(line) as Line);
}
