import { ByteWriter } from "../base/byte-writer.js";

/** Text, or UTF-8 that is valid until more is asked for. */
export type Output = string | Uint8Array;

/** Gathers text and UTF-8 for one write. Bytes are never decoded, which outside ASCII costs more than making them. */
export class OutputBuffer {
  private readonly bytes = new ByteWriter();
  private text = "";

  /** Characters count as bytes. */
  get roughBytes(): number {
    return this.bytes.length + this.text.length;
  }

  add(part: Output): void {
    if (typeof part === "string") this.text += part;
    else this.encodeText().raw(part);
  }

  private encodeText(): ByteWriter {
    if (this.text !== "") this.bytes.raw(new TextEncoder().encode(this.text));
    this.text = "";
    return this.bytes;
  }

  /** Empties the buffer. The bytes are valid until the next `add`. */
  takeBytes(): Uint8Array {
    const taken = this.encodeText().written();
    this.bytes.length = 0;
    return taken;
  }

  take(): Output {
    if (this.bytes.length > 0) return this.takeBytes();
    const { text } = this;
    this.text = "";
    return text;
  }
}
