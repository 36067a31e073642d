import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { endOf, type Span } from "../../base/span.js";
import type { SegmentReport } from "../../features/check/result.js";
import { regionsOf } from "../../features/check/segment-map.js";
import type { ShownByte } from "../../features/explain/byte-window.js";
import { asciiOf, fieldValueText, hexByte } from "../../features/explain/field-text.js";
import type { Finding } from "../../findings/finding.js";
import type { SegmentRef } from "../desk/inspection.js";
import { useLoaded } from "../hooks.js";
import { Notice, Scrollable, StepButton } from "./parts.js";

const VIEW_BYTES = 256;
/** Shown before the bytes that a finding blames. */
const CONTEXT_BYTES = 64;
const KEY = {
  damaged: "damaged span",
  culprit: "the bad bytes",
  framing: "framing",
  checksum: "CRC",
  header: "header",
  record: "record",
  key: "key",
  value: "value",
};

interface Props {
  segmentRef: SegmentRef;
  segment: SegmentReport;
  findings: readonly Finding[];
  /** Where a batch is known to start. */
  start: number;
  position: number;
  finding: Finding | undefined;
}

/** The exact bytes that a finding blames, where it knows them. */
function culpritOf(finding: Finding | undefined): (Span & { label: string }) | null {
  const { flippedBit, zeros } = (finding?.details ?? {}) as {
    flippedBit?: { position: number } | null;
    zeros?: Span | null;
  };
  if (flippedBit) return { label: "Go to the flipped bit", position: flippedBit.position, sizeBytes: 1 };
  return zeros ? { label: "Go to the zeros", ...zeros } : null;
}

const holds = (span: Span | null, at: number): boolean => span !== null && at >= span.position && at < endOf(span);

export function HexView({ segmentRef, segment, findings, start, position, finding }: Props): JSX.Element {
  const culprit = culpritOf(finding);
  const atCulprit = Math.max((culprit?.position ?? 0) - CONTEXT_BYTES, start);
  const isCulpritFar = culprit !== null && position === start && culprit.position >= position + VIEW_BYTES;
  const [wanted, setWanted] = useState(isCulpritFar ? atCulprit : position);
  const [pointed, point] = useState<number | undefined>();
  const { value, failure } = useLoaded([wanted, segmentRef], (ask) =>
    ask("bytes", segmentRef, start, wanted, VIEW_BYTES),
  );
  if (value === undefined) return <Notice text={failure} />;

  const { bytes, anatomy, fields } = value;
  const lineBytes = innerWidth < 700 ? 8 : 16;
  const view = { position: value.position, sizeBytes: bytes.length };
  const bad = regionsOf(segment, findings).filter(
    (region) => region.kind !== "preallocated" && region.position < endOf(view) && endOf(region) > view.position,
  );
  const cell = (byte: ShownByte, at: number): JSX.Element => {
    const [field, region] = [fields.find((own) => holds(own, at)), bad.findLast((own) => holds(own, at))];
    const classes = [
      field?.group,
      field?.position === at && "first",
      field !== undefined && endOf(field) === at + 1 && "last",
      field !== undefined && field.position === pointed && "pointed",
      region?.kind,
      holds(culprit, at) && "culprit",
    ];
    return (
      <span
        key={at}
        class={classes.filter(Boolean).join(" ")}
        title={[at, field?.name, region?.finding.code].filter((part) => part !== undefined).join(", ")}
      >
        {hexByte(byte)}
      </span>
    );
  };
  const lines = Array.from({ length: Math.ceil(bytes.length / lineBytes) }, (_, line) => ({
    at: view.position + line * lineBytes,
    bytes: bytes.slice(line * lineBytes, (line + 1) * lineBytes),
  }));
  const isMismatch = anatomy.computedCrc !== null && anatomy.computedCrc !== anatomy.storedCrc;

  return (
    <div class="anatomy">
      <div>
        <Scrollable label="Bytes in hexadecimal">
          <div class="hex">
            {lines.map((line) => (
              <div key={line.at}>
                <span class="position">{line.at}</span>
                <span class="bytes" style={{ width: `${lineBytes * 3 + 1}ch` }}>
                  {line.bytes.map((byte, column) => cell(byte, line.at + column))}
                </span>
                <span class="ascii">{line.bytes.map(asciiOf).join("")}</span>
              </div>
            ))}
          </div>
        </Scrollable>
        <ul class="legend" aria-label="Key to the bytes">
          {Object.entries(KEY).map(([kind, label]) => (
            <li key={kind}>
              <span class={`swatch ${kind}`} /> {label}
            </li>
          ))}
        </ul>
        {bytes.includes(null) && <p class="muted">Bytes shown as ** may hold a credential or a secret config.</p>}
        <div class="actions">
          <StepButton onClick={wanted > start && (() => setWanted(Math.max(wanted - VIEW_BYTES, start)))}>
            Earlier bytes
          </StepButton>
          <StepButton onClick={wanted + VIEW_BYTES < segment.sizeBytes && (() => setWanted(wanted + VIEW_BYTES))}>
            Later bytes
          </StepButton>
          <StepButton onClick={wanted !== start && (() => setWanted(start))}>Go to the start</StepButton>
          {culprit !== null && <StepButton onClick={() => setWanted(atCulprit)}>{culprit.label}</StepButton>}
        </div>
      </div>
      <table class="fields">
        <thead>
          <tr>
            <th>Field</th>
            <th>Position</th>
            <th>Value</th>
          </tr>
        </thead>
        <tbody>
          {anatomy.fields.map((field) => (
            <tr
              key={field.position}
              class={field.unit === "crc" && isMismatch ? "damage error" : undefined}
              onMouseEnter={() => point(field.position)}
              onMouseLeave={() => point(undefined)}
            >
              <th scope="row">
                <span class={`swatch ${field.group}`} /> {field.name}
              </th>
              <td>{field.position}</td>
              <td>{fieldValueText(field, anatomy)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
