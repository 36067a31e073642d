// What `<segscan-upload>` shows. It sets no HTML and no style attribute, which a strict policy would forbid.

import type { SegmentCheck } from "../../features/check/check-segment.js";
import { regionsOf } from "../../features/check/segment-map.js";
import { lossSentence } from "../../findings/text.js";
import { isNotable } from "../../findings/verdict.js";
import { counted, formatSize } from "../../text/units.js";

const STYLE = `
:host { display: grid; gap: .5em; justify-items: start; }
:host([hidden]), [hidden] { display: none; }
progress, [part=map] { width: 100%; }
p, ul { margin: 0; }
[part=status] { font-weight: 600; }
[part=map] { position: relative; height: 1.25em; overflow: hidden; border-radius: .25em; background: var(--segscan-intact, #2e8b57); }
[part=map] > * { position: absolute; height: 100%; min-width: 4px; background: var(--segscan-unchecked, #8a8f98); }
[part=map] > .damaged { background: repeating-linear-gradient(135deg, var(--segscan-damaged, #c62828) 0 6px, #fff 6px 8px); }`;
const [SHOWN_FINDINGS, SHOWN_REGIONS] = [5, 200];

function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string>,
  text = "",
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

export function verdictSentence({ verdict, batches, sizeBytes }: SegmentCheck): string {
  if (verdict === "healthy") return `Healthy: ${counted(batches, "batch", "batches")} in ${formatSize(sizeBytes)}.`;
  return verdict === "damaged"
    ? "This file is damaged, so it will not be sent."
    : "This file could not be checked to its end, so it will not be sent.";
}

export class UploadView {
  readonly input = make("input", { type: "file", part: "input" });
  readonly cancel = make("button", { type: "button", part: "cancel", hidden: "" }, "Cancel");
  readonly progress = make("progress", { part: "progress", "aria-label": "Checked so far", hidden: "" });
  private readonly status = make("p", { role: "status", part: "status" });
  private readonly map = make("div", { role: "img", part: "map", hidden: "" });
  private readonly findings = make("ul", { part: "findings", hidden: "" });

  constructor(private readonly root: ShadowRoot) {
    const [sheet, label] = [new CSSStyleSheet(), make("label", { part: "label" })];
    sheet.replaceSync(STYLE);
    root.adoptedStyleSheets = [sheet];
    label.append(make("slot", {}, "Kafka segment"), " ", this.input);
    root.append(label, this.progress, this.cancel, this.status, this.map, this.findings);
  }

  show(text: string, isChecking: boolean, result: SegmentCheck | null): void {
    if (!isChecking && this.root.activeElement === this.cancel) this.input.focus();
    this.status.textContent = text;
    this.progress.hidden = this.cancel.hidden = !isChecking;
    const { findings = [], sizeBytes = 0, batches = 0 } = result ?? {};
    const [notable, regions] = [findings.filter(isNotable), regionsOf({ sizeBytes }, findings)];
    const lines = notable.slice(0, SHOWN_FINDINGS).map((finding) => {
      const loss = lossSentence(finding);
      return finding.message + (loss === null ? "" : ` Lost: ${loss}.`);
    });
    if (notable.length > lines.length) lines.push(`And ${notable.length - lines.length} more.`);
    this.findings.hidden = lines.length === 0;
    this.findings.replaceChildren(...lines.map((line) => make("li", {}, line)));
    this.map.hidden = batches === 0;
    this.map.ariaLabel = `A map of the file's bytes, with ${counted(regions.length, "place")} marked`;
    this.map.replaceChildren(
      ...regions.slice(-SHOWN_REGIONS).map(({ kind, position, sizeBytes: ownBytes }) => {
        const mark = make("span", { class: kind });
        mark.style.left = `min(${(100 * position) / sizeBytes}%, 100% - 4px)`;
        mark.style.width = `${(100 * ownBytes) / sizeBytes}%`;
        return mark;
      }),
    );
  }
}
