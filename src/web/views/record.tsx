// One record, whole.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../../base/errors.js";
import type { FieldName, Form } from "../../features/explain/record-detail.js";
import { printable } from "../../text/escape.js";
import { formatSize, grouped } from "../../text/units.js";
import type { RecordDetail } from "../desk/desk.js";
import type { RecordRef } from "../desk/inspection.js";
import { saveBlob } from "../download.js";
import { useLoaded, useWork } from "../hooks.js";
import { go, type Route } from "../navigation.js";
import { useSession } from "../session.js";
import { InPartition, showLog } from "./jump.js";
import {
  CopyButton,
  FilePicker,
  Notice,
  Paged,
  Rows,
  Scrollable,
  SecretsSwitch,
  StepButton,
  Title,
  WorkStatus,
} from "./parts.js";

/** Laying out more at once would stall the page. */
const STEP_LENGTH = 32 * 1024;

function Field({
  recordRef,
  name,
  detail,
}: {
  recordRef: RecordRef;
  name: FieldName;
  detail: RecordDetail;
}): JSX.Element {
  const { ask } = useSession();
  const { sizeBytes, forms } = detail.fields[name];
  const [{ chosen, maxLength }, setShown] = useState({ chosen: undefined as Form | undefined, maxLength: STEP_LENGTH });
  const form = forms.find((own) => own === chosen) ?? forms[0];
  const { value, failure } = useLoaded(
    [recordRef, form, maxLength, detail.decoding],
    async () => form && { form, ...(await ask("fieldText", recordRef, name, form, maxLength)) },
  );
  const isHidden = name === "value" && detail.isHidden;
  const size = sizeBytes === null ? (name === "value" ? "null, which is a tombstone" : "null") : formatSize(sizeBytes);
  const text =
    value?.form === "Hex" ? value.text.replace(/../g, "$& ") : value?.text.split("\n").map(printable).join("\n");
  return (
    <section>
      <div class="title">
        <h2>
          {name === "key" ? "Key" : "Value"} <span class="muted">{size}</span>
        </h2>
        {form !== undefined && (
          <div class="actions">
            <div class="choices">
              {forms.map((own) => (
                <button
                  key={own}
                  type="button"
                  aria-pressed={own === form}
                  aria-label={`${name} as ${own}`}
                  onClick={() => setShown({ chosen: own, maxLength: STEP_LENGTH })}
                >
                  {own}
                </button>
              ))}
            </div>
            <CopyButton
              label={`Copy ${name}`}
              text={async () => (await ask("fieldText", recordRef, name, form, Number.POSITIVE_INFINITY)).text}
            />
            {!isHidden && (
              <button
                type="button"
                onClick={async () => saveBlob(`${detail.offset}.${name}`, await ask("recordFile", recordRef, name))}
              >
                Download {name}
              </button>
            )}
          </div>
        )}
      </div>
      <Notice text={failure} />
      {value && (
        <Scrollable label={`The ${name}`}>
          <pre>{text}</pre>
        </Scrollable>
      )}
      {value && value.length > STEP_LENGTH && (
        <p class="actions">
          <StepButton
            onClick={value.length > maxLength && (() => setShown({ chosen, maxLength: maxLength + STEP_LENGTH }))}
          >
            Show more of the {name}
          </StepButton>
          <span class="muted">
            {grouped(value.text.length)} of {grouped(value.length)} characters. A copy or a download has all.
          </span>
        </p>
      )}
    </section>
  );
}

function Outcome({ recordRef }: { recordRef: RecordRef }): JSX.Element {
  const { value, failure } = useWork(recordRef, (ask) => ask("outcome", recordRef));
  return (
    <div>
      <dt>Transaction</dt>
      <dd aria-live="polite">
        {value ?? (failure === undefined ? "Looking for its marker…" : `Unknown. ${printable(failure)}`)}
      </dd>
    </div>
  );
}

export function RecordView({ path, place }: Extract<Route, { view: "record" }>): JSX.Element {
  const session = useSession();
  const { ask, showsSecrets } = session;
  const recordRef = { path, showsSecrets, ...place };
  const work = useWork(recordRef, (own) => own("record", recordRef));
  const [problem, setProblem] = useState("");
  const detail = work.value;
  const decodeWith = async (files: Iterable<File>): Promise<void> => {
    setProblem(await ask("useSchemas", path, [...files]).then(() => "", messageOf));
    session.revision++;
    session.onChange();
  };
  return (
    <>
      <InPartition path={path} />
      <Title>{detail ? `The record at offset ${detail.offset}` : "A record"}</Title>
      <WorkStatus label="Reading" work={work} />
      {detail && (
        <>
          <section class="card">
            <Rows rows={detail.facts}>{detail.isInTransaction && <Outcome recordRef={recordRef} />}</Rows>
            <div class="actions">
              <button type="button" id="in-log" onClick={() => showLog(path, { record: detail.place })}>
                Show it in the log
              </button>
              <CopyButton
                label="Copy as JSON"
                text={async () => (await ask("recordFile", recordRef, "record")).text()}
              />
              <button
                type="button"
                onClick={async () => saveBlob(`${detail.offset}.json`, await ask("recordFile", recordRef, "record"))}
              >
                Download as JSON
              </button>
            </div>
            {(detail.isHidden || showsSecrets) && <SecretsSwitch />}
          </section>
          <Field recordRef={recordRef} name="key" detail={detail} />
          <Field recordRef={recordRef} name="value" detail={detail} />
          <p class="actions">
            <FilePicker label="Decode with a schema file" onFiles={decodeWith} />
            <span class="muted" role="status">
              {printable(detail.decoding) || "An .avsc, .proto or .json file, for this partition's values."}
            </span>
          </p>
          <Notice text={problem} />
          <section>
            <h2>
              Headers <span class="muted">{detail.headers.length === 0 ? "none" : grouped(detail.headers.length)}</span>
            </h2>
            <Paged items={detail.headers} step={500} what="headers">
              {(shown) =>
                shown.length > 0 && (
                  <div class="card headers">
                    <Rows rows={shown} />
                  </div>
                )
              }
            </Paged>
          </section>
          <section>
            <h2>Its batch</h2>
            <div class="card">
              <Rows rows={detail.batch} />
              <p class="actions">
                <button
                  type="button"
                  id="batch-bytes"
                  onClick={() =>
                    go({
                      view: "segment",
                      path,
                      segment: detail.place.segment,
                      focus: { position: detail.position },
                      tab: "Bytes",
                    })
                  }
                >
                  Show its bytes
                </button>
              </p>
            </div>
          </section>
        </>
      )}
    </>
  );
}
