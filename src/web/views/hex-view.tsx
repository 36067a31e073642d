import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { asciiOf, fieldValueText, hexByte } from "../../features/explain/field-text.js";
import type { Finding } from "../../findings/finding.js";
import type { ByteField } from "../../format/batch/fields.js";
import { useLoaded } from "../hooks.js";
import type { SegmentHandle } from "../reader.js";
import type { ReaderClient } from "../workers.js";
import { Scrollable } from "./parts.js";

const LINE_BYTES = 16;
const VIEW_BYTES = 256;

interface Props {
  reader: ReaderClient;
  segment: SegmentHandle;
  /** Where a batch is known to start. */
  start: number;
  position: number;
  finding: Finding | undefined;
}

/** The exact byte that a finding blames, where it knows one. */
function culpritOf(finding: Finding | undefined): { label: string; position: number } | null {
  const { flippedBit, zeros } = (finding?.details ?? {}) as Partial<
    Record<"flippedBit" | "zeros", { position: number } | null>
  >;
  return flippedBit
    ? { label: "Go to the flipped bit", ...flippedBit }
    : zeros
      ? { label: "Go to the zeros", ...zeros }
      : null;
}

export function HexView({ reader, segment, start, position, finding }: Props): JSX.Element {
  const [wanted, setWanted] = useState(position);
  const [pointed, point] = useState<ByteField | undefined>();
  const { value, failure } = useLoaded(String(wanted), async () => ({
    from: wanted,
    ...(await reader.call("hex", segment, start, wanted, VIEW_BYTES)),
  }));
  if (value === undefined) return <p role={failure === undefined ? "status" : "alert"}>{failure ?? "Reading…"}</p>;
  const { from, bytes, anatomy } = value;
  const culprit = culpritOf(finding);
  const cell = (byte: number, at: number): JSX.Element => {
    const field = anatomy.fields.find(
      (candidate) => at >= candidate.position && at < candidate.position + candidate.sizeBytes,
    );
    const classes = [
      field?.group,
      field?.position === at && "first",
      field !== undefined && field === pointed && "pointed",
      at === culprit?.position && "culprit",
    ];
    return (
      <span
        key={at}
        class={classes.filter(Boolean).join(" ")}
        title={`${at}${field === undefined ? "" : `: ${field.name}`}`}
      >
        {hexByte(byte)}
      </span>
    );
  };
  const lines = Array.from({ length: Math.ceil(bytes.length / LINE_BYTES) }, (_, line) => ({
    at: from + line * LINE_BYTES,
    bytes: [...bytes.subarray(line * LINE_BYTES, (line + 1) * LINE_BYTES)],
  }));
  return (
    <div class="anatomy">
      <div>
        <Scrollable label="Bytes in hexadecimal">
          <div class="hex">
            {lines.map((line) => (
              <div key={line.at}>
                <span class="position">{line.at}</span>
                <span class="bytes">{line.bytes.map((byte, column) => cell(byte, line.at + column))}</span>
                <span class="ascii">{line.bytes.map(asciiOf).join("")}</span>
              </div>
            ))}
          </div>
        </Scrollable>
        <div class="actions">
          <button
            type="button"
            disabled={wanted <= start}
            onClick={() => setWanted(Math.max(wanted - VIEW_BYTES, start))}
          >
            Earlier bytes
          </button>
          <button
            type="button"
            disabled={wanted + VIEW_BYTES >= segment.file.size}
            onClick={() => setWanted(wanted + VIEW_BYTES)}
          >
            Later bytes
          </button>
          {culprit !== null && (
            <button type="button" onClick={() => setWanted(Math.max(culprit.position - 4 * LINE_BYTES, start))}>
              {culprit.label}
            </button>
          )}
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
            <tr key={field.position} onMouseEnter={() => point(field)} onMouseLeave={() => point(undefined)}>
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
