// The output of `kafka-topics --describe`.

/** Which brokers hold a partition. */
export interface Assignment {
  leader: number | null;
  replicas: number[];
  isr: number[];
}

const PARTITION_LINE =
  /Topic:\s*([\w.-]+)\s+Partition:\s*(\d+)\s+Leader:\s*(\S+)\s+Replicas:\s*([\d,]*)\s*Isr:[ \t]*([\d,]*)/;

const idsOf = (list = ""): number[] => list.split(",").filter(Boolean).map(Number);

/** Keyed by `topic-partition`. All lines that do not describe a partition are ignored. */
export function parseTopicDescription(text: string): Map<string, Assignment> {
  const assignments = new Map<string, Assignment>();
  for (const line of text.split(/\r\n|\r|\n/)) {
    const [, topic, partition, leader = "", replicas, isr] =
      PARTITION_LINE.exec(line.slice(0, 4096).replace(/\s+/g, " ")) ?? [];
    if (topic === undefined) continue;
    const assignment = {
      leader: /^\d+$/.test(leader) ? Number(leader) : null,
      replicas: idsOf(replicas),
      isr: idsOf(isr),
    };
    assignments.set(`${topic}-${partition}`, assignment);
  }
  return assignments;
}
