// A partition's segments, each with its map and its findings.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { groupBy } from "../../base/collections.js";
import { adviceFor } from "../../features/check/advice-text.js";
import type { PartitionReport } from "../../features/check/report.js";
import type { SegmentReport } from "../../features/check/result.js";
import type { Finding } from "../../findings/finding.js";
import { printable } from "../../text/escape.js";
import { counted, formatOffsets, formatSize } from "../../text/units.js";
import { useLoaded } from "../hooks.js";
import { go } from "../navigation.js";
import { ByteMap, MapLegend } from "./byte-map.js";
import { Advice, FindingCard } from "./finding.js";
import { Jump, showLog } from "./jump.js";
import { Badge, Notice, Paged, Title } from "./parts.js";

function Segments({ partition, level }: { partition: PartitionReport; level: 2 | 3 }): JSX.Element {
  const { path } = partition;
  const [Heading, below] = level === 2 ? (["h2", "h3"] as const) : (["h3", "h4"] as const);
  const { byFile, segments, others } = useMemo(() => {
    const byFile = groupBy(partition.findings, ({ file }) => file);
    const readable = partition.segments.filter(
      ({ file }) => !byFile.get(file)?.some(({ code }) => code === "not-a-segment"),
    );
    const names = new Set(readable.map(({ file }) => file));
    const isDamaged = ({ file }: SegmentReport): number =>
      Number(byFile.get(file)?.some(({ severity }) => severity === "error") ?? false);
    return {
      byFile,
      segments: readable.toSorted((a, b) => isDamaged(b) - isDamaged(a)),
      others: partition.findings.filter(({ file }) => file === null || !names.has(file)),
    };
  }, [partition]);

  const segmentCard = (segment: SegmentReport): JSX.Element => {
    const { file, sizeBytes, batches, firstOffset, lastOffset } = segment;
    const findings = byFile.get(file) ?? [];
    const inspect = (position: number): void =>
      go({ view: "segment", path, segment: partition.segments.indexOf(segment), focus: { position }, tab: "Bytes" });
    const card = (finding: Finding, at: number): JSX.Element => {
      const { position } = finding;
      const onInspect = position === null || position >= sizeBytes ? undefined : () => inspect(position);
      return (
        <FindingCard
          key={at}
          id={`finding-${file}-${at}`}
          finding={finding}
          partition={partition}
          level={below}
          onInspect={onInspect}
        />
      );
    };
    return (
      <div key={file} class="card segment">
        <div class="title">
          <Heading>
            <code>{printable(file ?? "")}</code>
          </Heading>
          <span class="muted">
            {formatSize(sizeBytes)},{" "}
            {batches === 0 ? "no readable record" : counted(batches, "intact batch", "intact batches")}
            {firstOffset === null ? "" : `, ${formatOffsets(firstOffset, lastOffset)}`}
          </span>
        </div>
        {sizeBytes > 0 && <ByteMap segment={segment} findings={findings} onInspect={inspect} />}
        <Paged name={`findings ${path} ${file}`} items={findings} step={5} what="findings">
          {(shown) => shown.map(card)}
        </Paged>
      </div>
    );
  };

  return (
    <>
      {partition.batches > 0 && (
        <Jump path={path}>
          <button type="button" id="read-records" class="primary" onClick={() => showLog(path)}>
            Read the records
          </button>
        </Jump>
      )}
      <Paged items={others} step={10} what="findings">
        {(shown) => shown.map((finding, at) => <FindingCard key={at} finding={finding} level={Heading} showsFile />)}
      </Paged>
      {segments.length > 0 && <MapLegend />}
      <Paged name={`segments ${path}`} items={segments} step={10} what="segments">
        {(shown) => shown.map(segmentCard)}
      </Paged>
    </>
  );
}

/** As a part of another view. */
export function PartitionDetail({ path }: { path: string }): JSX.Element {
  const { value: partition, failure } = useLoaded(path, (ask) => ask("partition", path));
  return (
    <section>
      <h2>
        {printable(path)} {partition && <Badge kind={partition.verdict} />}
      </h2>
      <Notice text={failure} />
      {partition && <Segments partition={partition} level={3} />}
    </section>
  );
}

export function PartitionView({ path }: { path: string }): JSX.Element {
  const { value: partition, failure } = useLoaded(path, (ask) => ask("partition", path));
  const advice = useMemo(() => (partition?.verdict === "damaged" ? adviceFor([partition]) : []), [partition]);
  return (
    <>
      <Title>
        {printable(path)} {partition && <Badge kind={partition.verdict} />}
      </Title>
      <Notice text={failure} />
      {partition && <Segments partition={partition} level={2} />}
      <Advice steps={advice} />
    </>
  );
}
