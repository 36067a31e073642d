import { type Finding, WORDING } from "../../findings/finding.js";
import { TRAITS } from "../../findings/traits.js";
import { INTERNAL_TOPICS, METADATA_TOPIC } from "../../format/files/names.js";
import { isBucketPath } from "../../storage/storage.js";
import { type Command, SERVER, topicFlag } from "../../text/commands.js";
import { shellPath } from "../../text/escape.js";
import { counted } from "../../text/units.js";
import { type DamagedPartition, METADATA_STEP, replicaStep, type Step, unservedStep } from "./replica-advice.js";
import { isDamageFinding, isLoneFile } from "./summary-text.js";

const MAX_COMMANDS = 5;

const isUnserved = ({ assignment }: DamagedPartition): boolean => (assignment?.status ?? "assigned") !== "assigned";

/** Whether all that is wrong with it is the start's business, which neither a replica nor a repair mends. */
function hasOwnWayOut({ findings }: DamagedPartition): boolean {
  return findings
    .filter(isDamageFinding)
    .every(
      ({ code, wayOut }) =>
        code === "unserved-remote-offsets" ||
        (wayOut !== null && TRAITS[code].repair === "none" && !WORDING[code].byHand),
    );
}

/** The dry run that moves a consumer group past a finding, where that is possible and makes sense. */
export function skipCommand(damaged: DamagedPartition, finding: Finding): Command | null {
  const { topic, partition } = damaged;
  const { seekOffset, skippedRecords, resumeOffset, lostOffsets } = finding;
  if (seekOffset === null || isUnserved(damaged) || INTERNAL_TOPICS.includes(topic ?? "")) return null;
  const stuckAt = lostOffsets?.first ?? resumeOffset;
  const target = topicFlag(topic, `:${partition ?? "PARTITION"}`);
  const cost = skippedRecords ? `also skips ${counted(skippedRecords, "intact record")}` : "skips no intact record";
  return {
    note: `For a group stuck ${stuckAt === null ? "there" : `at ${stuckAt}`}. This ${cost}:`,
    line: `kafka-consumer-groups ${SERVER} --group GROUP ${target} --reset-offsets --to-offset ${seekOffset} --dry-run`,
  };
}

const KEEP_STEP: Step = {
  title: "If this is the only copy, do not wipe it or restart it uncleanly.",
  text: "Do not delete its indexes either. Kafka's recovery cuts the log at the first bad batch, and can delete all that follows. A finding's Broker line says when a clean start does harm too.",
  commands: [],
};

/** With many partitions, the log directories that hold them stand in for them. */
function fewest(paths: readonly string[]): string[] {
  const parents = [...new Set(paths.map((path) => path.replace(/[\\/]?[^\\/]+[\\/]*$/, "") || "."))];
  return paths.length > MAX_COMMANDS ? parents : [...paths];
}

function repairStep(partitions: readonly DamagedPartition[]): Step {
  const directories = fewest(
    partitions
      .filter((partition) => !isLoneFile(partition) && partition.archive === null && !isBucketPath(partition.path))
      .map(({ path }) => path),
  ).slice(0, MAX_COMMANDS);
  return {
    title: "Plan a repair.",
    text: `It keeps the records on both sides of the damage. ${directories.length === 0 ? "Run segscan repair on the partition's directory: it" : "This command"} only prints what would come back and what is lost.`,
    commands: directories.length === 0 ? [] : [{ line: `segscan repair ${directories.map(shellPath).join(" ")}` }],
  };
}

const REMOTE_STEP: Step = {
  title: "Put the damaged objects back, under the same keys.",
  text: "Look for them in the bucket's earlier versions, its replica or its backup, and stop any lifecycle rule first. Where a broker still has the segment, copy it now: no broker uploads it again. If the logs are an older copy, check with a running broker's, since retention may have deleted objects since.",
  commands: [],
};

/** What to do about damaged partitions, least risky step first. */
export function adviceFor(damaged: readonly DamagedPartition[]): Step[] {
  const local = damaged.filter(({ remote }) => remote === undefined);
  return [...adviceForLocal(local), ...(local.length < damaged.length ? [REMOTE_STEP] : [])];
}

function adviceForLocal(damaged: readonly DamagedPartition[]): Step[] {
  if (damaged.length === 0) return [];
  const archives = new Set(damaged.flatMap(({ archive }) => archive ?? []));
  const paths = [...archives, ...fewest(damaged.flatMap(({ path, archive }) => (archive === null ? path : [])))].filter(
    (path) => path !== "-",
  );
  const needy = damaged.filter((partition) => !hasOwnWayOut(partition));
  const unserved = needy.filter(isUnserved);
  const inUse = needy.filter((partition) => !isUnserved(partition));
  const ofTopics = inUse.filter(({ topic }) => topic !== METADATA_TOPIC);
  // A repair can give a partition its topic's id, but is no use to a directory that is set aside.
  const repairable = [...inUse, ...unserved.filter(({ assignment }) => assignment?.status === "no-topic")];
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
      text: `Retention and the cleaner destroy evidence. Put the copy outside every log directory.${more(MAX_COMMANDS, paths.length)}`,
      commands: paths
        .slice(0, MAX_COMMANDS)
        .map((path) => ({ line: `${isBucketPath(path) ? "aws s3 sync" : "cp -a"} ${shellPath(path)} BACKUP_DIR/` })),
    },
    ...(inUse.length > ofTopics.length ? [METADATA_STEP] : []),
    ...(ofTopics.length > 0 ? [replicaStep(ofTopics, MAX_COMMANDS), KEEP_STEP] : []),
    ...(unserved.length > 0 ? [unservedStep(unserved)] : []),
    ...(repairable.length > 0 ? [repairStep(repairable)] : []),
  ];
  if (needy.length === 0)
    steps.push({ title: "Then take each finding's way out.", text: "Check again before the start.", commands: [] });
  if (skips.length === 0) return steps;
  const text = `Stop the group's consumers, check the dry run, then repeat it with --execute.${more(MAX_COMMANDS, skips.length)}`;
  return [...steps, { title: "Only then, skip the damage.", text, commands: skips.slice(0, MAX_COMMANDS) }];
}
