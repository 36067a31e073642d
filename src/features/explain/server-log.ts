// Finds the first cause in a whole log, among the errors that merely follow from it.

import { sum } from "../../base/collections.js";
import { type Diagnosis, diagnoseLine, MAX_LINE_CHARACTERS } from "./error-lines.js";
import type { Weight } from "./families/family.js";

/** The entries of one family. */
export interface LoggedProblem {
  diagnosis: Diagnosis;
  /** Of the first entry, counted from 1. */
  lineNumber: number;
  /** That entry's first line, and the line of it that tells most, if that is another. */
  lines: string[];
  count: number;
}

interface Entry {
  /** How many times the node had come up before it. */
  run: number;
  lineNumber: number;
  lines: string[];
}

const WEIGHTS: readonly Weight[] = ["cause", "healed", "echo"];
/** An entry has a level near its start, whatever a container's or a journal's log has put before it. */
const LEVEL = /^.{0,200}?\b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b/;
const STACK_FRAME = /(^|\s)at [\w$./<>@-]{1,400}\(|^\s*\.\.\. \d+ more/;
const EXCEPTION = /(Exception|Error)(:|$)|Caused by/;
const STARTED = /Kafka Server started|KafkaServer id=\d+\] started/;
const FATAL = /Shutdown broker|Stopping serving|Fatal error|Exiting Kafka|fatal fault/;
const MAX_LINES_PER_ENTRY = 20;

/** Leaves out stack frames, and the entries that report no trouble. */
function* entriesOf(text: string): Generator<Entry> {
  let entry = null as Entry | null;
  let [lineNumber, run, isRoutine] = [0, 0, false];
  for (const [, whole = ""] of text.matchAll(/([^\r\n]*)(?:\r\n|\r|\n|$)/g)) {
    const line = whole.slice(0, MAX_LINE_CHARACTERS);
    lineNumber++;
    if (STARTED.test(line)) run++;
    const level = LEVEL.exec(line)?.[1];
    if (level === undefined && (line === "" || STACK_FRAME.test(line))) continue;
    const isException = level === undefined && EXCEPTION.test(line);
    if (isException && entry !== null) {
      if (entry.lines.length < MAX_LINES_PER_ENTRY) entry.lines.push(line);
      continue;
    }
    // The lines of a routine entry, such as its list of settings, are routine too. A consumer's reset is only INFO.
    if (level !== undefined) isRoutine = ["TRACE", "DEBUG", "INFO"].includes(level) && !/out of range/i.test(line);
    if (level === undefined && !isException && isRoutine) continue;
    if (entry !== null) yield entry;
    entry = isRoutine && !isException ? null : { run, lineNumber, lines: [line] };
  }
  if (entry !== null) yield entry;
}

function tellingLines({ lines }: Entry, { family, weight }: Diagnosis): string[] {
  // An echo's own words say little, so show the exception under it.
  const telling = lines.findLast((line) => weight === "echo" || diagnoseLine(line)?.family === family);
  return [...new Set([lines[0] ?? "", telling ?? lines[0] ?? ""])];
}

/**
 * Picks the cause to explain: the first of the last run that has one. But what a node outlived is not what ended it, so
 * a later cause takes the place of an earlier one when a fatal entry follows it.
 */
class Culprit {
  problem: LoggedProblem | null = null;
  private latest: LoggedProblem | null = null;
  private run = -1;
  private hasEnded = false;

  see(entry: Entry, problem: LoggedProblem): void {
    if (problem.diagnosis.weight === "cause") {
      if (entry.run > this.run) [this.problem, this.run, this.hasEnded] = [problem, entry.run, false];
      this.latest = problem;
    }
    if (this.hasEnded || entry.run !== this.run || !FATAL.test(entry.lines[0] ?? "")) return;
    this.hasEnded = true;
    if (!this.problem?.diagnosis.isOfMachine) this.problem = this.latest;
  }
}

/** The one to explain comes first. Echoes are left out, unless there is nothing else. */
export function problemsIn(text: string): { problems: LoggedProblem[]; echoes: number } {
  const [byFamily, culprit] = [new Map<number, LoggedProblem>(), new Culprit()];
  for (const entry of entriesOf(text)) {
    const diagnosis = diagnoseLine(entry.lines.join("\n"));
    if (diagnosis === null) continue;
    const problem = byFamily.get(diagnosis.family) ?? {
      diagnosis,
      lineNumber: entry.lineNumber,
      lines: tellingLines(entry, diagnosis),
      count: 0,
    };
    byFamily.set(diagnosis.family, problem);
    problem.count++;
    culprit.see(entry, problem);
  }
  const rank = (problem: LoggedProblem): number =>
    problem === culprit.problem ? -1 : WEIGHTS.indexOf(problem.diagnosis.weight);
  const all = [...byFamily.values()].sort((a, b) => rank(a) - rank(b));
  const problems = all.filter(({ diagnosis }, at) => at === 0 || diagnosis.weight !== "echo");
  return { problems, echoes: sum(all.slice(problems.length), ({ count }) => count) };
}
