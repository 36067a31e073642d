// On a live broker, files roll, shrink and are replaced while they are read. A finding that this could cause counts
// only when two reads in a row agree on it.

import { type Observation, observe, observeFailure } from "../../findings/observation.js";
import { traitsOf } from "../../findings/traits.js";
import { isDamage } from "../../findings/verdict.js";
import type { Partition } from "../../log/partition.js";
import { isRemote } from "../../log/remote/place.js";
import { type CheckContext, PartitionReader, type PartitionReading } from "./read-partition.js";
import { RemoteReader } from "./remote/read-remote.js";
import { observePartialCopy } from "./rules/partial-copy.js";

const MAX_READINGS = 4;

const keyOf = ({ fact, file, position }: Observation): string =>
  `${fact.code} ${file} ${position} ${fact.code === "remote-gap" || fact.code === "unserved-remote-offsets" ? fact.firstOffset : ""}`;

function needsConfirming(observation: Observation): boolean {
  const { live } = traitsOf(observation);
  return live === "relist" || isDamage(observation) || (observation.severity === "warning" && live !== "normal");
}

/** A file that is listed twice and cannot be opened either time has not vanished, though its storage says so. */
function withDanglingLinks(observations: readonly Observation[], earlier: ReadonlySet<string>): Observation[] {
  return observations.map((observation) => {
    const { fact, file } = observation;
    const isDangling = fact.code === "file-vanished" && file !== null && earlier.has(keyOf(observation));
    return isDangling ? observeFailure(file, { errorCode: "ENOENT", reason: "" }) : observation;
  });
}

async function readUntilConfirmed(
  reader: PartitionReader | RemoteReader,
  { settled }: CheckContext,
): Promise<PartitionReading> {
  let earlier = new Set<string>();
  for (let count = 1; ; count++) {
    const reading = await reader.read();
    const { facts, observations: found } = reading;
    const observations = withDanglingLinks(found, earlier);
    const confirmed = observations.filter(
      (observation) => !needsConfirming(observation) || earlier.has(keyOf(observation)),
    );
    if (!reader.canRepeat || confirmed.length === observations.length) return { ...reading, observations };
    if (count === MAX_READINGS)
      return { ...reading, observations: [...confirmed, observe({ code: "changed-during-scan" }, "warning")] };
    if (facts.segments.length === 0 && facts.side?.isWholeCopy && !facts.cleanShutdown) await settled();
    earlier = new Set(found.map(keyOf));
    for (const observation of found) if (traitsOf(observation).live === "rescan") reader.forget(observation.file);
  }
}

/** Checks one partition directory, or one file. */
export async function checkPartition(partition: Partition, context: CheckContext): Promise<PartitionReading> {
  const reader = isRemote(partition) ? new RemoteReader(partition, context) : new PartitionReader(partition, context);
  const reading = await readUntilConfirmed(reader, context);
  return partition.mayLackFiles
    ? { ...reading, observations: observePartialCopy(reading.facts, reading.observations) }
    : reading;
}
