// Whether each node starts, and what its start deletes.

import type { JSX } from "preact";
import type { Start } from "../../features/check/startup/result.js";
import type { Verdict } from "../../findings/verdict.js";
import { printable } from "../../text/escape.js";
import type { NodeStart } from "../desk/starts.js";
import { useLoaded } from "../hooks.js";
import { foundOfPicked } from "../intake.js";
import { useSession } from "../session.js";
import { FindingCard } from "./finding.js";
import { FilePicker, Notice, Paged, ProgressBar, Rows, Title } from "./parts.js";

export const START_TONES: Readonly<Record<Start["outcome"], Verdict>> = {
  refuses: "damaged",
  "partly-offline": "damaged",
  deletes: "damaged",
  unknown: "incomplete",
  starts: "healthy",
};

function nodeCard({ node, start, sentence, basis, configNote, findings }: NodeStart, at: number): JSX.Element {
  const rows = [
    ["Directories", node.logDirectories.join(", ")],
    ["Cluster", node.clusterId ?? "unknown"],
    ["Config", configNote],
    ["Last stop", start.isClean ? "clean" : "not marked as clean"],
    ...basis.map((text) => ["Basis", text.replace("--config", "its server.properties")] as const),
  ] as const;
  return (
    <section key={at} class={`card verdict ${START_TONES[start.outcome]}`}>
      <h2>{printable(sentence)}</h2>
      <Rows rows={rows} />
      <Paged items={findings} step={5} what="findings">
        {(shown) => shown.map((finding, index) => <FindingCard key={index} finding={finding} level="h3" showsFile />)}
      </Paged>
    </section>
  );
}

export function StartsView(): JSX.Element {
  const session = useSession();
  const { checking, overview } = session;
  const { value: nodes = [], failure } = useLoaded("", (ask) => ask("starts"));
  return (
    <>
      <div class="title">
        <Title>Will it start?</Title>
        <FilePicker
          label="Add a server.properties"
          onFiles={(files) => session.addConfigs([...foundOfPicked(files)])}
        />
      </div>
      {checking.isRunning && <ProgressBar label="Checking" work={checking} />}
      <p role="status">{printable([...overview.notes, checking.outcome].join(" ").trim())}</p>
      <Notice text={failure} />
      <Paged items={nodes} step={10} what="nodes">
        {(shown) => shown.map(nodeCard)}
      </Paged>
    </>
  );
}
