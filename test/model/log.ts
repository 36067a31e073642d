// A seeded partition as a broker leaves it, with transactions, compaction and leader epochs.

import { createHash } from "node:crypto";
import { Random } from "../fuzz/random.js";
import { batch, int, join, marker, offsetIndex, TIME } from "../support/batches.js";

const INDEX_INTERVAL_BYTES = 1024;
/** Clear of the ids that a new cluster hands out. */
const FIRST_PRODUCER = 5000;

const logName = (offset, suffix = ".log") => String(offset).padStart(20, "0") + suffix;
export const checkpoint = (...lines) => `0\n${lines.length}\n${lines.map((line) => `${line}\n`).join("")}`;

/** Writes batches as idempotent and transactional producers would. Every transaction has ended by the last. */
class Writer {
  entries = [];
  epochs = [];
  epoch = 0;

  constructor(random, seed, start) {
    Object.assign(this, { random, seed, start, offset: start, time: TIME + random.below(1e6) });
    const transactional = random.pick([0, 1, 2]);
    const count = transactional + random.below(3);
    this.producers = Array.from({ length: count }, (_, at) => ({
      producerId: FIRST_PRODUCER + random.below(50) * 10 + at,
      isTransactional: at < transactional,
      sequence: 0,
      open: null,
    }));
  }

  add(count, encode, facts) {
    const { offset, epoch } = this;
    if (this.epochs.at(-1)?.[0] !== epoch) this.epochs.push([epoch, this.entries.length === 0 ? this.start : offset]);
    this.time += this.random.below(50);
    const fields = { offset, epoch, time: this.time };
    this.entries.push({ ...fields, ...facts, last: offset + count - 1, bytes: encode(fields) });
    this.offset += count;
  }

  end(producer) {
    const [commit, { producerId, open }] = [!this.random.oneIn(3), producer];
    producer.open = null;
    const stable = Math.min(this.offset + 1, ...this.producers.map((other) => other.open?.first ?? Infinity));
    const abort = commit ? null : [producerId, open.first, this.offset, stable];
    open.isAborted = !commit;
    this.add(1, (fields) => marker({ ...fields, producerId, commit }), { offsets: [], isMarker: true, abort });
  }

  /** @param isCleaned Whether the cleaner has been here. It leaves transactions and each producer's last batch alone. */
  write(isCleaned) {
    const { random } = this;
    if (random.oneIn(25)) this.epoch += 1 + random.below(2);
    const producer = random.pick([...this.producers, null]);
    if (producer?.open && random.oneIn(3)) return this.end(producer);
    const count = 1 + random.below(4);
    const isThinned = isCleaned && producer === null;
    if (isThinned && random.oneIn(2)) this.offset += 1 + random.below(6);
    const deltas = [...Array(count).keys()].filter((delta) => !isThinned || delta === 0 || random.oneIn(2));
    const textAt = (delta) => `${this.seed} ${this.offset + delta}`.padEnd(10 + random.below(90), ".");
    const records = deltas.map((delta) => ({ delta, key: `${this.offset + delta}`, value: textAt(delta) }));
    if (producer?.isTransactional) producer.open ??= { first: this.offset };
    const { producerId = -1, sequence = -1, open = null } = producer ?? {};
    const own = { records, lastDelta: count - 1, producerId, sequence, attributes: open ? 0x10 : 0 };
    const offsets = deltas.map((delta) => this.offset + delta);
    this.add(count, (fields) => batch({ ...fields, ...own }), { offsets, transaction: open });
    if (producer) producer.sequence += count;
  }
}

function indexesOf(base, entries) {
  const indexed = [];
  for (const entry of entries)
    if (entry.position - (indexed.at(-1)?.position ?? 0) > INDEX_INTERVAL_BYTES) indexed.push(entry);
  const firstAt = ({ time }) => entries.find((entry) => entry.time === time);
  const times = [...new Set([...indexed, entries.at(-1)].map(firstAt))];
  return {
    [logName(base, ".index")]: offsetIndex(...indexed.map(({ last, position }) => [last - base, position])),
    [logName(base, ".timeindex")]: join(times.map(({ time, last }) => join(int(8, time), int(4, last - base)))),
  };
}

export function modelLog(seed) {
  const random = new Random(`log ${seed}`);
  const writer = new Writer(random, seed, random.pick([0, 0, 200, 70_000]));
  const [isCompacted, hasIndexes, count] = [random.oneIn(3), !random.oneIn(3), 2 + random.below(2)];
  const [files, segments] = [{}, []];
  for (let at = 0; at < count; at++) {
    const [base, isLast] = [writer.offset, at === count - 1];
    for (let batches = 12 + random.below(20); batches > 0; batches--) writer.write(isCompacted && !isLast);
    for (const producer of isLast ? writer.producers : []) if (producer.open) writer.end(producer);
    const [file, entries] = [logName(base), writer.entries.filter(({ offset }) => offset >= base)];
    entries.reduce((position, entry) => Object.assign(entry, { file, position }).bytes.length + position, 0);
    files[file] = join(entries.map(({ bytes }) => bytes));
    segments.push({ file, base, entries, bytes: files[file] });
    if (!hasIndexes) continue;
    Object.assign(files, indexesOf(base, entries));
    const aborts = entries.flatMap(({ abort }) => (abort ? [int(2, 0), ...abort.map((value) => int(8, value))] : []));
    if (aborts.length > 0) files[logName(base, ".txnindex")] = join(aborts);
  }
  if (hasIndexes) {
    const id = createHash("md5").update(`${seed}`).digest("base64url");
    files["leader-epoch-checkpoint"] = checkpoint(...writer.epochs.map((entry) => entry.join(" ")));
    files["partition.metadata"] = `version: 0\ntopic_id: ${id}`;
  }
  return { seed, files, segments, entries: writer.entries, end: writer.offset, isCompacted, hasIndexes };
}

/** The log directory's own files. */
export function besideLog(log, isStopped) {
  const cleaned = log.isCompacted && { "cleaner-offset-checkpoint": checkpoint(`t 0 ${log.segments.at(-1).base}`) };
  const stopped = { ".kafka_cleanshutdown": "", "recovery-point-offset-checkpoint": checkpoint(`t 0 ${log.end}`) };
  return { ...cleaned, ...(isStopped && stopped) };
}
