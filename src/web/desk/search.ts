// `find`, with each match as a row that knows its partition.

import { UsageError } from "../../base/errors.js";
import { decodeLossily } from "../../base/utf8.js";
import { printRecords } from "../../calls/print-records.js";
import { recordOf } from "../../calls/records.js";
import type { LogSource } from "../../calls/source.js";
import { recordCells } from "../../features/explain/record-cells.js";
import type { Label } from "../../features/find/labels.js";
import type { Query } from "../../features/find/query.js";
import { isTrouble } from "../../findings/verdict.js";
import { ALL_AS_JSON } from "../../log/record-printer.js";
import { counted, grouped } from "../../text/units.js";
import type { Job } from "./desk.js";
import { fingerprintOf, type Likeness } from "./inspection.js";

export interface Search {
  text: string;
  /** `exact-key` is a whole key, and `exact-header` a whole NAME=VALUE. */
  where: "anywhere" | "key" | "value" | "headers" | "exact-key" | "exact-header";
  ignoresCase: boolean;
  /** Empty for all. */
  topic: string;
}

export interface Hit {
  path: string;
  place: Likeness;
  labels: Label[];
  cells: string[];
}

const MAX_HITS = 1000;

function queryOf({ text, where, ignoresCase }: Search): Query {
  if (where === "exact-key") return { text: "" };
  if (where !== "exact-header") return { text, ignoresCase, places: where === "anywhere" ? undefined : [where] };
  const [, name, value] = /^([^=]*)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new UsageError("Write the header as NAME=VALUE.");
  return { text: "", headers: [{ name, value }] };
}

function hitOf(line: string, path: string): Hit {
  const { value, decoded, labels = [], ...record } = recordOf(line);
  const hasSecret = value !== null && "hidden" in value;
  const open = { ...record, value: hasSecret ? null : value };
  const cells = recordCells(open, false, decoded && { decoded, hasSecret, fault: null });
  return { path, place: { offset: record.offset, fingerprint: fingerprintOf(open) }, labels, cells };
}

/** Sends the hits as they are found, and returns the sentences that close the search. */
export async function search(
  source: LogSource,
  wanted: Search,
  decodes: boolean,
  { send, ...controls }: Job,
): Promise<string> {
  let [path, hits, unread, leftovers] = ["", 0, 0, 0];
  const topic = wanted.topic.trim();
  let absence = "";
  const texts = printRecords(source, {
    ...ALL_AS_JSON,
    ...controls,
    limit: MAX_HITS + 1,
    key: wanted.where === "exact-key" ? wanted.text : null,
    topics: topic === "" ? [] : [topic],
    schemas: decodes ? {} : undefined,
    report(observation) {
      if (observation.fact.code === "nothing-to-check" && observation.fact.topics.length > 0)
        absence = `No partition here is of the topic ${topic}.`;
      else if (isTrouble(observation)) unread++;
    },
    search: {
      query: queryOf(wanted),
      onSearching: (partition) => (path = partition.path),
      onSearched: (_partition, _matches, files) => (leftovers += files.length),
      onTooMany: () => undefined,
    },
  });
  for await (const text of texts) {
    const lines = (typeof text === "string" ? text : decodeLossily(text)).split("\n").filter(Boolean);
    const shown = lines.slice(0, Math.max(MAX_HITS - hits, 0));
    hits += lines.length;
    if (shown.length > 0) send(shown.map((line) => hitOf(line, path)));
  }
  const sentences = [
    absence ||
      (hits > MAX_HITS
        ? `Stopped at the first ${grouped(MAX_HITS)} matches. Narrow the search, or use segscan find.`
        : hits === 0
          ? "No readable record matches."
          : `${counted(hits, "record matches", "records match")}.`),
    unread > 0 && `${counted(unread, "place")} could not be read, and may hold more.`,
    leftovers > 0 && `${counted(leftovers, "leftover")} of a deletion or a cleaning went unsearched.`,
  ];
  return sentences.filter(Boolean).join(" ");
}
