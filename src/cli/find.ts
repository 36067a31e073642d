import { type Command, InvalidArgumentError } from "commander";
import { originOf } from "../features/dump/dump.js";
import type { FindOptions } from "../features/find/find.js";
import { PLACES, type Place, patternOf, type Query } from "../features/find/query.js";
import { printable } from "../text/escape.js";
import { toJson } from "../text/json.js";
import { counted, grouped, shortList } from "../text/units.js";
import { type ReadFlags, withReadFlags, writeRecords } from "./dump.js";
import { complain, terminalOf, writeOutput } from "./output.js";
import { repeated } from "./values.js";

interface FindFlags extends ReadFlags {
  regex?: boolean;
  ignoreCase?: boolean;
  in?: Place[];
  header?: NonNullable<Query["headers"]>;
  count?: boolean;
  superseded?: boolean;
}

const HELP = `
Examples:
  segscan find order-81723 /var/lib/kafka
  segscan find -i 'ada@example.com' /var/lib/kafka --decode --json
  segscan find --regex '"total":\\d{6}' orders-0 --in value --count
  segscan find '' /var/lib/kafka --header trace=4bf92f35

The exit status is 0, or 1 if damage is found, whether or not anything matches.`;

function places(text: string): Place[] {
  return text.split(",").map((word) => {
    const place = PLACES.find((known) => known === word.trim().toLowerCase());
    if (place === undefined) throw new InvalidArgumentError("Give key, value or headers.");
    return place;
  });
}

function header(text: string): { name: string; value: string } {
  const at = text.indexOf("=");
  if (at < 0) throw new InvalidArgumentError("Give NAME=VALUE.");
  return { name: text.slice(0, at), value: text.slice(at + 1) };
}

async function find(text: string, paths: string[], flags: FindFlags): Promise<void> {
  const query = { text, isRegex: flags.regex, ignoresCase: flags.ignoreCase, places: flags.in, headers: flags.header };
  patternOf(query);
  const found = { matches: 0, partitions: 0, leftovers: [] as string[] };
  const own: Pick<FindOptions, "onSearched" | "onTooMany"> = {
    onSearched(partition, matches, leftovers) {
      const { path, storage } = partition;
      found.matches += matches;
      found.partitions++;
      for (const name of leftovers) found.leftovers.push(storage.join(path, name));
      if (flags.count && matches > 0)
        writeOutput(
          `${flags.json ? toJson({ ...originOf(partition), path, count: matches }) : `${printable(path)}  ${matches}`}\n`,
        );
    },
    onTooMany: ({ path }, offset) =>
      complain(
        `${path} has too many matches to say which are superseded from offset ${offset} on. Go on with --from-offset ${offset}.`,
      ),
  };
  const { color } = terminalOf(process.stdout);
  await writeRecords(paths, flags, { ...own, query, color, count: flags.count, superseded: flags.superseded });
  if (found.leftovers.length > 0)
    complain(
      `Not searched, as leftovers of a deletion or a cleaning: ${shortList(found.leftovers, 3)}. To search one, give its path.`,
    );
  if (found.matches === 0 && flags.limit !== 0)
    complain(`No match in the readable records of ${counted(found.partitions, "partition")}.`);
  else if (flags.count && !flags.json && found.partitions > 1) complain(`${grouped(found.matches)} in all.`);
}

export function addFind(program: Command): void {
  const command = program
    .command("find")
    .summary("search keys, values and headers")
    .description("Print the records that contain some text, also those that no consumer sees any more.")
    .argument("<text>", "what to look for; '' matches every record")
    .argument("<path...>", "segments, partitions or log directories; - is standard input")
    .option("--regex", "the text is a JavaScript regular expression")
    .option("-i, --ignore-case", "ignore letter case")
    .option("--in <place>", "only in key, value or headers; repeatable", repeated(places))
    .option("--header <name=value>", "only records with this header; repeatable", repeated(header))
    .option("--count", "print only how many records match in each partition")
    .option("--superseded", "label records whose key comes again, even if nothing shows a compacted topic");
  withReadFlags(command).addHelpText("after", HELP).action(find);
}
