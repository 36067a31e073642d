import type { Finding } from "../../findings/finding.js";
import { INTERNAL_TOPICS } from "../../format/files/names.js";
import { type Command, SERVER, topicFlag } from "../../text/commands.js";
import { shellPath } from "../../text/escape.js";
import { counted } from "../../text/units.js";
import type { PartitionReport } from "./report.js";
import { isDamageFinding, isLoneFile } from "./summary-text.js";

export interface Step {
  title: string;
  text: string;
  commands: Command[];
}

const MAX_COMMANDS = 5;

/** The dry run that moves a consumer group past a finding, where that is possible and makes sense. */
export function skipCommand({ topic, partition }: PartitionReport, finding: Finding): Command | null {
  const { seekOffset, skippedRecords, resumeOffset, lostOffsets } = finding;
  if (seekOffset === null || INTERNAL_TOPICS.includes(topic ?? "")) return null;
  const stuckAt = lostOffsets?.first ?? resumeOffset;
  const target = topicFlag(topic, `:${partition ?? "PARTITION"}`);
  const cost = skippedRecords ? `also skips ${counted(skippedRecords, "intact record")}` : "skips no intact record";
  return {
    note: `For a group stuck ${stuckAt === null ? "there" : `at ${stuckAt}`}. This ${cost}:`,
    line: `kafka-consumer-groups ${SERVER} --group GROUP ${target} --reset-offsets --to-offset ${seekOffset} --dry-run`,
  };
}

/** What to do about damaged partitions, least risky step first. */
export function adviceFor(damaged: readonly PartitionReport[]): Step[] {
  if (damaged.length === 0) return [];
  const first = damaged.slice(0, MAX_COMMANDS);
  const paths = [...new Set(first.map(({ path, archive }) => archive ?? path))].filter((path) => path !== "-");
  const directories = first
    .filter((partition) => !isLoneFile(partition) && partition.archive === null)
    .map(({ path }) => path);
  const topics = [...new Set(first.map(({ topic }) => topicFlag(topic)))];
  const skips = damaged
    .flatMap((partition) =>
      partition.findings
        .filter(isDamageFinding)
        .slice(0, MAX_COMMANDS)
        .map((finding) => skipCommand(partition, finding)),
    )
    .filter((command) => command !== null);
  const more = (shown: number, all: number): string => (all > shown ? " Only the first commands are shown." : "");
  const steps: Step[] = [
    {
      title: "Copy the files now.",
      text: `Retention and the cleaner destroy evidence. Put the copy outside every log directory.${more(first.length, damaged.length)}`,
      commands: paths.map((path) => ({ line: `cp -a ${shellPath(path)} BACKUP_DIR/` })),
    },
    {
      title: "Check the other replicas.",
      text: "Run segscan check on each, or segscan compare on copies. If one is intact, move leadership to it (put it first with kafka-reassign-partitions, then run kafka-leader-election): consumers carry on, and nothing is lost.",
      commands: topics.map((topic) => ({ line: `kafka-topics ${SERVER} --describe ${topic}` })),
    },
    {
      title: "If this is the only copy, do not wipe it or restart it uncleanly.",
      text: "Do not delete its indexes either. Kafka's recovery cuts the log at the first bad batch, and can delete all that follows.",
      commands: [],
    },
    {
      title: "Plan a repair.",
      text: `It keeps the records on both sides of the damage. ${directories.length === 0 ? "Run segscan repair on the partition's directory: it" : "This command"} only prints what would come back and what is lost.`,
      commands: directories.length === 0 ? [] : [{ line: `segscan repair ${directories.map(shellPath).join(" ")}` }],
    },
  ];
  if (skips.length === 0) return steps;
  const text = `Stop the group's consumers, check the dry run, then repeat it with --execute.${more(MAX_COMMANDS, skips.length)}`;
  return [...steps, { title: "Only then, skip the damage.", text, commands: skips.slice(0, MAX_COMMANDS) }];
}
