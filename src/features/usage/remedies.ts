// What each cause means, and how to free its bytes. A command that deletes is printed only beside a copy that was read.

import { abortCommand, SERVER, topicFlag } from "../../text/commands.js";
import { shellPath } from "../../text/escape.js";
import { counted, formatOffsets, formatSize, formatTime } from "../../text/units.js";
import type { Cause, Policy, Remedy } from "./result.js";

type Of<Code extends Cause["code"]> = Extract<Cause, { code: Code }>;

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
  ["millisecond", 1],
] as const;

function spanText(ms: number): string {
  const [unit, unitMs] = UNITS.find(([, size]) => ms >= size) ?? UNITS[4];
  return counted(Math.round(ms / unitMs), unit);
}

export function policyText({ source, compacts, retentionMs, retentionBytes }: Policy): string {
  const limits = [
    compacts && "compacted",
    retentionMs !== null && spanText(retentionMs),
    retentionBytes !== null && formatSize(retentionBytes),
  ];
  return (limits.filter(Boolean).join(", ") || "for ever") + (source === "assumed" ? " (assumed)" : "");
}

function ofFuture({ offset, timestamp, expired }: Of<"future-timestamp">): Remedy {
  const effect =
    expired === null
      ? "Once its segment is the oldest, retention by time stops there"
      : "Retention by time has stopped at its segment";
  const cut =
    expired === null
      ? "Nothing here shows that these records have expired. Once they have, delete them with kafka-delete-records."
      : `Running kafka-delete-records up to offset ${expired.last + 1n} frees them. That destroys ${formatOffsets(expired.first, expired.last)} on every replica, the records with that time among them.`;
  return {
    message: `The batch at offset ${offset} has a time in the future; its segment goes up to ${formatTime(timestamp)}. ${effect}, and keeps all that follows.`,
    wayOut: `${cut} Find the producer with the wrong clock, and set message.timestamp.after.max.ms.`,
    commands: [],
  };
}

function ofTransaction({ transaction, topic, partition, path }: Of<"open-transaction">): Remedy {
  const { producerId, firstOffset, status, outcome, isAbortSafe } = transaction;
  const message = `A transaction of producer ${producerId} is open from offset ${firstOffset}. The cleaner does not go past it.`;
  if (isAbortSafe) {
    const wayOut =
      "Its coordinator never committed it. An abort discards its records, which no read_committed consumer has seen:";
    return { message, wayOut, commands: [{ line: abortCommand(topic, partition, firstOffset) }] };
  }
  if (status === "in-flight" || status === "ended-elsewhere") {
    const wayOut =
      status === "in-flight"
        ? "Its coordinator still has it open, and ends it at its timeout. That destroys nothing else."
        : "Another replica has its marker, so this one only has to catch up.";
    return { message, wayOut, commands: [] };
  }
  const known =
    outcome === "commit"
      ? "Its coordinator committed it, so an abort would hide committed records."
      : "It may have been committed, so do not abort it.";
  return {
    message,
    wayOut: `${known} This says how to end it:`,
    commands: [{ line: `segscan transactions ${shellPath(path.replace(/[^/\\]+[/\\]*$/, "") || ".")}` }],
  };
}

function ofActive({ firstTimestamp, compacts, topic }: Of<"active-segment">): Remedy {
  return {
    message: `The active segment has been open since ${formatTime(firstTimestamp)}, and ${compacts ? "the cleaner takes only sealed ones" : "its newest record keeps the expired ones"}.`,
    wayOut: `With a shorter segment.ms it rolls at the next write. ${compacts ? "The cleaner then removes each key's older values" : "Its records then go when the newest has expired"}, as configured:`,
    commands: [{ line: `kafka-configs ${SERVER} --alter ${topicFlag(topic)} --add-config segment.ms=3600000` }],
  };
}

function ofSetAside({ state, copy, path }: Of<"set-aside">): Remedy {
  const what = {
    stray: "A broker has set this directory aside, and never deletes it.",
    delete: "A broker has marked this directory for deletion, which it does within a minute or at its next start.",
    future: "This is an unfinished copy between a broker's disks.",
  }[state];
  if (state !== "stray")
    return {
      message: what,
      wayOut:
        state === "delete"
          ? "Start the broker, and it destroys these records. Move the directory away first if they are wanted."
          : "It replaces the old directory once it has caught up, which frees that one.",
      commands: [],
    };
  if (copy === null)
    return {
      message: what,
      wayOut:
        "It may be the only copy of its records: no intact replica that has them is among these paths. Give the other brokers' directories too, or move it to another disk.",
      commands: [],
    };
  return {
    message: what,
    wayOut: `${copy} is intact, and has every batch of this one, with the same CRC. Removing this one destroys only a second copy:`,
    commands: [{ line: `rm -r ${shellPath(path)}` }],
  };
}

export function remedyOf(cause: Cause): Remedy {
  const plain = (message: string, wayOut: string): Remedy => ({ message, wayOut, commands: [] });
  switch (cause.code) {
    case "future-timestamp":
      return ofFuture(cause);
    case "open-transaction":
      return ofTransaction(cause);
    case "active-segment":
      return ofActive(cause);
    case "set-aside":
      return ofSetAside(cause);
    case "stuck-cleaner":
      return plain(
        `The cleaner's checkpoint ${cause.cleanerOffset === null ? "has no entry for it" : `is stuck at offset ${cause.cleanerOffset}`}, though enough is dirty, and old enough, to be cleaned.`,
        `${cause.isDamaged ? "The log is damaged, and the cleaner gives up on such a one: repair it." : "Look in the broker's log-cleaner.log for a failure, and see that the cleaner is on."} A restart tries again, and removes each key's older values.`,
      );
    case "overdue": {
      const isUnreplicated = cause.highWatermark !== null && cause.highWatermark <= cause.offsets.last;
      const why = cause.isTiered
        ? "A tiered topic keeps them until they are in remote storage: look for failed copies."
        : isUnreplicated
          ? `A broker deletes nothing above the high watermark, which is ${cause.highWatermark}: bring the replicas into sync.`
          : "Nothing in its files holds them, so see that the broker runs and this directory is online.";
      return plain(
        `Retention has passed for ${formatOffsets(cause.offsets.first, cause.offsets.last)}, and they are still here.`,
        `${why} Retention then destroys them.`,
      );
    }
    case "leftovers":
      return plain(
        `It has ${counted(cause.files, "leftover")} of a deletion or a cleaning.`,
        "The broker's next start removes them, or finishes the cleaning. Do not remove a .swap file: it may be the only copy.",
      );
    case "retention":
      return plain(
        `Retention is simply this long: ${policyText(cause.policy)}.${cause.policy.source === "assumed" ? " The topic sets none, and --config gives the broker's own." : ""}`,
        `A lower ${cause.policy.isTiered ? "local.retention.ms frees the disk, and leaves the records in remote storage." : "retention.ms or retention.bytes frees the oldest segments. That destroys their records on every replica, read or not."}`,
      );
  }
}
