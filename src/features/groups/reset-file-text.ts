// The CSV that `kafka-consumer-groups --reset-offsets --from-file` takes, and the notes that go with it.

import { SERVER } from "../../text/commands.js";
import { shellWord } from "../../text/escape.js";
import { counted } from "../../text/units.js";
import type { Encounter, GroupsReport } from "./result.js";
import { shardSentence, unknownSentences } from "./text.js";

interface Row {
  group: string;
  topic: string;
  partition: number;
  offset: bigint | null;
}

const MAX_GROUP_FLAGS = 50;

const csvField = (text: string): string => (/^\w[\w.-]*$/.test(text) ? text : `"${text.replaceAll('"', '""')}"`);
const startsLikeFormula = (text: string): boolean => /^\s*[=+\-@]|^[\t\r]/.test(text);
/** Kafka's tool splits the file into lines before it reads any quotes. */
const fitsOneLine = ({ group, topic }: Row): boolean => !/[\r\n]/.test(group + topic);

function encounterSentence({
  group,
  topic,
  partition,
  offset,
  outcome,
  damagedFrom,
  seekOffset,
  intactReplica,
}: Encounter): string {
  const what = {
    moved: `is stuck, and moves to ${seekOffset}`,
    before: `has yet to reach the damage at ${damagedFrom}, and is not moved`,
    "no-way-past": "is stuck, and a broker can serve nothing after that damage. Use segscan repair",
  }[outcome];
  const better =
    intactReplica === null ? "" : ` ${intactReplica} is intact: moving leadership there would skip nothing.`;
  return `Group ${JSON.stringify(group)}, at offset ${offset} of ${topic}-${partition}, ${what}.${better}`;
}

/** Each group is named, since `--all-groups` passes over those that the cluster no longer lists. */
function applyCommands(rows: readonly Row[]): string[] {
  const flags = [...new Set(rows.map(({ group }) => group))].map((id) => `--group=${shellWord(id)}`);
  return Array.from({ length: Math.ceil(flags.length / MAX_GROUP_FLAGS) }, (_, at) => {
    const own = flags.slice(at * MAX_GROUP_FLAGS, (at + 1) * MAX_GROUP_FLAGS).join(" ");
    return `kafka-consumer-groups ${SERVER} ${own} --reset-offsets --from-file FILE --dry-run`;
  });
}

/** Kafka's tool needs the true names, so they cannot be escaped. */
function formulaWarnings(rows: readonly Row[]): string[] {
  const names = new Set(rows.flatMap(({ group, topic }) => [group, topic]).filter(startsLikeFormula));
  if (names.size === 0) return [];
  const [first] = names;
  return [
    `Warning: do not open this file in a spreadsheet, which would run ${counted(names.size, "name")} as a formula, such as ${JSON.stringify(first)}.`,
  ];
}

/** @param isHistory Whether the offsets are earlier ones, which the cleaner may have removed. */
export function resetFileOf(
  report: GroupsReport,
  isHistory: boolean,
): { lines: string[]; notes: string[]; isWhole: boolean } {
  const { encounters, resets, outOfRange, groups, shards, findings } = report;
  const wanted: Row[] =
    resets ??
    encounters?.filter(({ outcome }) => outcome === "moved").map((moved) => ({ ...moved, offset: moved.seekOffset })) ??
    groups.flatMap(({ id, offsets }) =>
      offsets.filter(({ offset }) => offset >= 0n).map((entry) => ({ ...entry, group: id })),
    );
  const rows = wanted.filter(fitsOneLine);
  const commands = applyCommands(rows);
  const unchecked = groups.flatMap(({ offsets }) => offsets).filter(({ logEndOffset }) => logEndOffset === null).length;
  const notes = [
    ...findings.map(({ file, message }) => `${file}: ${message}`),
    ...shards.filter(({ state }) => state !== "loaded").map(shardSentence),
    ...unknownSentences(report),
    ...(isHistory
      ? ["Only commits that the cleaner has left can be found. A partition with none left has no row."]
      : []),
    ...(encounters ?? []).map(encounterSentence),
    ...outOfRange.map(({ message }) => message),
    ...((encounters ?? resets) !== undefined && unchecked > 0
      ? [
          `${counted(unchecked, "offset is", "offsets are")} for partitions whose logs are not here, or whose end is unreadable, and could not be checked.`,
        ]
      : []),
    ...wanted
      .filter((row) => !fitsOneLine(row))
      .map(
        ({ group }) =>
          `A row of group ${JSON.stringify(group)} is left out: Kafka's tool cannot read a line end in a name.`,
      ),
    ...formulaWarnings(rows),
    ...(rows.length === 0
      ? ["There is no offset to write."]
      : [
          `Save the rows as FILE, stop those groups' consumers, check ${commands.length > 1 ? "each" : "this"} dry run, and repeat it with --execute:`,
          ...commands,
        ]),
  ];
  return {
    lines: rows.map(
      ({ group, topic, partition, offset }) => `${csvField(group)},${csvField(topic)},${partition},${offset}`,
    ),
    notes,
    isWhole: rows.length === wanted.length,
  };
}
