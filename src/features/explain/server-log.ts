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
  lineNumber: number;
  lines: string[];
}

const WEIGHTS: readonly Weight[] = ["cause", "healed", "echo"];
/** An entry has a level near its start, whatever a container's or a journal's log has put before it. */
const LEVEL = /^.{0,200}?\b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b/;
const STACK_FRAME = /(^|\s)at [\w$./<>@-]{1,400}\(|^\s*\.\.\. \d+ more/;
const EXCEPTION = /(Exception|Error)(:|$)|Caused by/;
const MAX_LINES_PER_ENTRY = 20;

/** Leaves out stack frames, and the entries that report no trouble. */
function* entriesOf(text: string): Generator<Entry> {
  let entry = null as Entry | null;
  let [lineNumber, isRoutine] = [0, false];
  for (const [, whole = ""] of text.matchAll(/([^\r\n]*)(?:\r\n|\r|\n|$)/g)) {
    const line = whole.slice(0, MAX_LINE_CHARACTERS);
    lineNumber++;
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
    entry = isRoutine && !isException ? null : { lineNumber, lines: [line] };
  }
  if (entry !== null) yield entry;
}

/** The one to explain comes first. Echoes are left out, unless there is nothing else. */
export function problemsIn(text: string): { problems: LoggedProblem[]; echoes: number } {
  const byFamily = new Map<number, LoggedProblem>();
  for (const { lineNumber, lines } of entriesOf(text)) {
    const diagnosis = diagnoseLine(lines.join("\n"));
    if (diagnosis === null) continue;
    const telling = (): string[] => [
      ...new Set([
        lines[0] ?? "",
        lines.findLast((line) => diagnoseLine(line)?.family === diagnosis.family) ?? lines[0] ?? "",
      ]),
    ];
    const problem = byFamily.get(diagnosis.family) ?? { diagnosis, lineNumber, lines: telling(), count: 0 };
    byFamily.set(diagnosis.family, { ...problem, count: problem.count + 1 });
  }
  const rank = ({ diagnosis }: LoggedProblem): number => WEIGHTS.indexOf(diagnosis.weight);
  const all = [...byFamily.values()].sort((a, b) => rank(a) - rank(b));
  const problems = all.filter(({ diagnosis }, at) => at === 0 || diagnosis.weight !== "echo");
  return { problems, echoes: sum(all.slice(problems.length), ({ count }) => count) };
}
