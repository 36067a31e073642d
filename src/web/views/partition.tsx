import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { groupBy } from "../../base/collections.js";
import type { PartitionReport } from "../../features/check/report.js";
import type { SegmentReport } from "../../features/check/result.js";
import type { Focus } from "../../features/explain/locate.js";
import type { Finding } from "../../findings/finding.js";
import { baseOffsetInName } from "../../format/files/names.js";
import { printable } from "../../text/escape.js";
import { counted, formatOffsets, formatSize } from "../../text/units.js";
import type { Files } from "../intake.js";
import type { SegmentHandle } from "../reader.js";
import { ReaderClient } from "../workers.js";
import { ByteMap, MapLegend } from "./byte-map.js";
import { FindingCard } from "./finding.js";
import { Inspector } from "./inspector.js";
import { Badge, Paged } from "./parts.js";

function handleOf(partition: PartitionReport, segment: SegmentReport, files: Files): SegmentHandle {
  const path = files.has(partition.path) ? partition.path : `${partition.path}/${segment.file}`;
  const next = partition.segments[partition.segments.indexOf(segment) + 1];
  return {
    path,
    file: files.get(path) as Blob,
    topic: partition.topic,
    baseOffset: baseOffsetInName(segment.file ?? ""),
    // Remote segments can overlap.
    endOffset: partition.remote ? null : baseOffsetInName(next?.file ?? ""),
  };
}

function OffsetJump({ onJump }: { onJump(offset: bigint): void }): JSX.Element {
  const submit = (event: SubmitEvent & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    onJump(BigInt(String(new FormData(event.currentTarget).get("offset")).trim()));
  };
  return (
    <form class="actions" onSubmit={submit}>
      <label>
        Offset{" "}
        <input
          name="offset"
          required
          inputMode="numeric"
          pattern="\s*\d{1,19}\s*"
          title="An offset: digits alone"
          autocomplete="off"
        />
      </label>
      <button type="submit">Go to offset</button>
    </form>
  );
}

export function Partition({ partition, files }: { partition: PartitionReport; files: Files }): JSX.Element {
  const reader = useMemo(() => new ReaderClient(), []);
  useEffect(() => () => reader.close(), [reader]);
  const [inspected, inspect] = useState<{ segment: SegmentReport; focus: Focus } | null>(null);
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

  const jump = (offset: bigint): void => {
    const segment =
      partition.segments.findLast(({ file }) => (baseOffsetInName(file ?? "") ?? 0n) <= offset) ??
      partition.segments[0];
    if (segment !== undefined) inspect({ segment, focus: { offset } });
  };
  const segmentCard = (segment: SegmentReport): JSX.Element => {
    const { file, sizeBytes, batches, firstOffset, lastOffset } = segment;
    const findings = byFile.get(file) ?? [];
    const at = (position: number): void => inspect({ segment, focus: { position } });
    const card = (finding: Finding, index: number): JSX.Element => {
      const { position } = finding;
      return (
        <FindingCard
          key={index}
          finding={finding}
          partition={partition}
          level="h4"
          onInspect={position === null || position >= sizeBytes ? undefined : () => at(position)}
        />
      );
    };
    return (
      <div key={file} class="card segment">
        <div class="title">
          <h3>
            <code>{printable(file ?? "")}</code>
          </h3>
          <span class="muted">
            {formatSize(sizeBytes)}, {counted(batches, "intact batch", "intact batches")}
            {firstOffset === null ? "" : `, ${formatOffsets(firstOffset, lastOffset)}`}
          </span>
        </div>
        {sizeBytes > 0 && <ByteMap segment={segment} findings={findings} onInspect={at} />}
        <Paged items={findings} step={5} what="findings">
          {(shown) => shown.map(card)}
        </Paged>
      </div>
    );
  };

  const isPacked =
    inspected !== null &&
    partition.remote !== undefined &&
    handleOf(partition, inspected.segment, files).file.size !== inspected.segment.sizeBytes;

  return (
    <section>
      <div class="title">
        <h2>
          {printable(partition.path)} <Badge kind={partition.verdict} />
        </h2>
        {partition.batches > 0 && <OffsetJump onJump={jump} />}
      </div>
      <Paged items={others} step={10} what="findings">
        {(shown) => shown.map((finding, at) => <FindingCard key={at} finding={finding} level="h3" showsFile />)}
      </Paged>
      {segments.length > 0 && <MapLegend />}
      <Paged items={segments} step={10} what="segments">
        {(shown) => shown.map(segmentCard)}
      </Paged>
      {isPacked && (
        <p role="status">This object is compressed, so the page cannot show its bytes. segscan explain can.</p>
      )}
      {inspected !== null && !isPacked && (
        <Inspector
          reader={reader}
          segment={handleOf(partition, inspected.segment, files)}
          findings={byFile.get(inspected.segment.file) ?? []}
          focus={inspected.focus}
          onClose={() => inspect(null)}
        />
      )}
    </section>
  );
}
