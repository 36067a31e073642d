// The flags with which `rebuild` and `restore` are told what the disks cannot say.

import { type Command, InvalidArgumentError } from "commander";
import type { SurvivorOptions } from "../features/survivors/survivors.js";
import { isTopicName } from "../format/files/names.js";
import { directory, flagWords, jobsOption, repeated, topicId } from "./values.js";

export interface SurvivorFlags {
  topicId?: Map<string, string>;
  metadata?: string;
  leaveOut?: string[];
  acceptLoss?: boolean;
  jobs?: number;
}

function namedId(text: string, earlier = new Map<string, string>()): Map<string, string> {
  const at = text.indexOf("=");
  const name = text.slice(0, Math.max(at, 0));
  if (!isTopicName(name)) throw new InvalidArgumentError("Give NAME=ID, with a legal topic name.");
  const id = topicId(text.slice(at + 1)).slice(0, 22);
  if ([...earlier].some(([known, its]) => (known === name) !== (its === id)))
    throw new InvalidArgumentError("It contradicts an earlier --topic-id.");
  return new Map([...earlier, [name, id]]);
}

export function withSurvivorFlags(command: Command): Command {
  return command
    .option("--metadata <dir>", "use this copy of __cluster_metadata-0, not the newest", directory)
    .option("--topic-id <name=id>", "the topic that has this name, where the disks show several; repeatable", namedId)
    .option("--leave-out <dir>", "do not use this partition directory; repeatable", repeated(directory))
    .option("--accept-loss", "go ahead despite the losses that the plan lists")
    .addOption(jobsOption());
}

export function survivorOptions({
  topicId: topicIds,
  metadata: metadataPath,
  leaveOut,
}: SurvivorFlags): SurvivorOptions {
  return { topicIds, metadataPath, leaveOut };
}

export function survivorWords(flags: SurvivorFlags): string[] {
  const ids = Array.from(flags.topicId ?? [], ([name, id]) => `${name}=${id}`);
  return flagWords({ "--metadata": flags.metadata, "--topic-id": ids, "--leave-out": flags.leaveOut });
}
