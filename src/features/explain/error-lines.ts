// What the error lines of brokers and clients usually mean.

import type { FindingCode } from "../../findings/facts.js";
import { DAMAGE_FAMILIES } from "./families/damage.js";
import { ECHO_FAMILIES } from "./families/echoes.js";
import type { Family, Scope, Weight } from "./families/family.js";
import { MACHINE_FAMILIES } from "./families/machine.js";
import { READER_FAMILIES } from "./families/readers.js";
import { START_FAMILIES } from "./families/start.js";

export interface Diagnosis {
  causes: string[];
  /** The findings that would confirm it. */
  codes: FindingCode[];
  /** Null where the files have nothing to add. */
  command: string | null;
  weight: Weight;
  /** Whether the operating system refused something, from which any other error can follow. */
  isOfMachine: boolean;
  /** The same for all lines of one family. */
  family: number;
}

/** Every fragment that is looked for lies well within this much of a line. */
export const MAX_LINE_CHARACTERS = 4096;

/** The first that matches wins. */
const FAMILIES: readonly Family[] = [
  ...MACHINE_FAMILIES,
  ...DAMAGE_FAMILIES,
  ...START_FAMILIES,
  ...READER_FAMILIES,
  ...ECHO_FAMILIES,
];

function commandFor(scope: Scope, text: string): string | null {
  const [, partition = "TOPIC-PARTITION"] =
    /(?:partition[ =(]+|from |for |to |\/)(\w[\w.-]*-\d+)(?![\w-])/.exec(text) ?? [];
  const commands: Record<Scope, string | null> = {
    partition: `segscan check LOG_DIR/${partition}`,
    deep: `segscan check LOG_DIR/${partition} --deep`,
    compare: `segscan compare LOG_DIR/${partition} OTHER_REPLICA/${partition}`,
    directory: "segscan check LOG_DIR",
    config: "segscan check --config server.properties --startup",
    space: "segscan check --config server.properties",
    metadata: "segscan metadata METADATA_LOG_DIR",
    groups: "segscan groups LOG_DIR",
    journal: "segscan check JOURNAL_DIR",
    none: null,
  };
  return commands[scope];
}

/** @param text A line, or an entry with its stack trace. */
export function diagnoseLine(text: string): Diagnosis | null {
  const shortened = text
    .split("\n")
    .map((line) => line.slice(0, MAX_LINE_CHARACTERS))
    .join("\n");
  const family = FAMILIES.findIndex(([pattern]) => pattern.test(shortened));
  if (family < 0) return null;
  const [, codes, causes, scope = "partition", weight = "cause"] = FAMILIES[family] as Family;
  return {
    causes,
    codes,
    command: commandFor(scope, shortened),
    weight,
    isOfMachine: family < MACHINE_FAMILIES.length,
    family,
  };
}
