import type { SegmentCheck } from "../../features/check/check-segment.js";
import { UploadView, verdictSentence } from "./view.js";
import type { UploadReply } from "./worker.js";

/** The `detail` of a `segscan-result` event. */
export interface UploadResult {
  file: File;
  result: SegmentCheck;
}

/**
 * `<segscan-upload>`: a file input that checks a Kafka segment in a worker. Its form is invalid while it checks, and
 * unless the file is healthy. It takes the attributes `name`, `required`, `disabled` and `deep`.
 */
export class SegscanUpload extends HTMLElement {
  static readonly formAssociated = true;
  static readonly observedAttributes = ["required", "deep"];
  /** Where `segscan/upload/worker` is served, if that is not beside this module. It may be a `TrustedScriptURL`. */
  static workerUrl: string | URL | undefined;

  readonly #internals = this.attachInternals();
  readonly #view = new UploadView(this.attachShadow({ mode: "open", delegatesFocus: true }));
  #worker: Worker | null = null;
  #checked: UploadResult | null = null;

  constructor() {
    super();
    this.#view.input.addEventListener("change", () => this.#check());
    this.#view.cancel.addEventListener("click", () => this.cancel());
  }

  /** The chosen file, once it has been found healthy. */
  get file(): File | null {
    return this.#checked?.result.verdict === "healthy" ? this.#checked.file : null;
  }

  /** The chosen file's check, once it has finished. */
  get result(): SegmentCheck | null {
    return this.#checked?.result ?? null;
  }

  /** Reflects the attribute. */
  get required(): boolean {
    return this.hasAttribute("required");
  }

  set required(isSet: boolean) {
    this.toggleAttribute("required", Boolean(isSet));
  }

  /** Reflects the attribute. */
  get disabled(): boolean {
    return this.hasAttribute("disabled");
  }

  set disabled(isSet: boolean) {
    this.toggleAttribute("disabled", Boolean(isSet));
  }

  /** Reflects the attribute. */
  get deep(): boolean {
    return this.hasAttribute("deep");
  }

  set deep(isSet: boolean) {
    this.toggleAttribute("deep", Boolean(isSet));
  }

  /** Reflects the attribute. */
  get name(): string {
    return this.getAttribute("name") ?? "";
  }

  set name(name: string) {
    this.setAttribute("name", name);
  }

  get validity(): ValidityState {
    return this.#internals.validity;
  }

  get validationMessage(): string {
    return this.#internals.validationMessage;
  }

  /** Stops the check, and forgets the file. */
  cancel(): void {
    this.#view.input.value = "";
    this.#settle(this.#worker === null ? "" : "The check was cancelled, so no file is chosen.");
  }

  connectedCallback(): void {
    if (this.#checked === null) this.#check();
  }

  disconnectedCallback(): void {
    this.#worker?.terminate();
  }

  attributeChangedCallback(): void {
    if (this.isConnected) this.#check();
    else this.#checked = null;
  }

  formResetCallback(): void {
    this.cancel();
  }

  formDisabledCallback(isDisabled: boolean): void {
    this.#view.input.disabled = isDisabled;
  }

  /** Ends any check, and brings the view and the form up to date. */
  #settle(text: string, checked: UploadResult | null = null, worker: Worker | null = null): void {
    this.#worker?.terminate();
    [this.#worker, this.#checked] = [worker, checked];
    const { input } = this.#view;
    this.#view.show(text, worker !== null, this.result);
    this.#internals.setFormValue(this.file);
    if (input.files?.length) this.#internals.setValidity({ customError: this.file === null }, text, input);
    else this.#internals.setValidity({ valueMissing: this.hasAttribute("required") }, "Choose a segment.", input);
  }

  #receive(file: File, reply: UploadReply): void {
    if ("doneBytes" in reply) this.#view.progress.value = reply.doneBytes / Math.max(file.size, 1);
    else if ("failure" in reply) this.#settle(`This file could not be checked: ${reply.failure}`);
    else {
      const detail = { file, result: reply.result };
      this.#settle(verdictSentence(reply.result), detail);
      this.dispatchEvent(new CustomEvent("segscan-result", { detail, bubbles: true, composed: true }));
    }
  }

  #check(): void {
    const [file] = this.#view.input.files ?? [];
    // First, so that a worker which cannot start leaves no earlier file's verdict behind.
    this.#settle(file === undefined ? "" : "This file could not be checked: the page may not start a worker.");
    if (file === undefined) return;
    const { workerUrl } = SegscanUpload;
    // Bundlers look for the second form, word for word.
    const worker = workerUrl
      ? new Worker(workerUrl, { type: "module" })
      : new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
    const receive = (reply: UploadReply): unknown => this.#worker === worker && this.#receive(file, reply);
    worker.onmessage = ({ data }: MessageEvent<UploadReply>) => receive(data);
    worker.onerror = () => receive({ failure: "its worker did not start." });
    this.#view.progress.value = 0;
    this.#settle("Checking the file…", null, worker);
    worker.postMessage({ file, deep: this.hasAttribute("deep") });
  }
}

declare global {
  interface HTMLElementTagNameMap {
    "segscan-upload": SegscanUpload;
  }
  interface GlobalEventHandlersEventMap {
    "segscan-result": CustomEvent<UploadResult>;
  }
}

if (customElements.get("segscan-upload") === undefined) customElements.define("segscan-upload", SegscanUpload);
