// One case of the model: a damaged log and a replica, and the rules that check, dump and repair must keep.
//   1. Whatever is read or written stood in the original, at that offset, and comes once.
//   2. Whatever is missing lies in some `lostOffsets`, and a repair then needs --accept-loss.
//   3. A batch that is intact in its own place is kept.
//   4. With a replica that has the rest, nothing is missing and nothing is called lost.
// Where the bytes cannot decide a rule, it is not asked. The count must still agree with the plan, and the result be sound.

import assert from "node:assert/strict";
import { openLogs } from "../../src/log/open-logs.js";
import { readPartition } from "../../src/log/record-stream.js";
import { Random } from "../fuzz/random.js";
import { reportOn, storageOf } from "../support/logs.js";
import { applied, batchesIn, under } from "../support/planned.js";
import { damage, showsWhatBelongs, showsWhatIsLost } from "./faults.js";
import { besideLog, modelLog } from "./log.js";

/** How many different logs a long run draws on. */
export const LOGS = 2000;

const logs = new Map();
function logOf(seed) {
  if (!logs.has(seed)) logs.set(seed, modelLog(seed));
  return logs.get(seed);
}

/** @param logCount How many different logs the cases draw on. */
export function drawCase(number, logCount) {
  const random = new Random(`case ${number}`);
  const seed = random.below(logCount);
  const [log, donor] = [logOf(seed), logOf((seed + 1 + random.below(logCount - 1)) % logCount)];
  const isStopped = !random.oneIn(4);
  const own = damage(log, donor, random);
  const replica = random.oneIn(2)
    ? damage(log, donor, random)
    : { files: log.files, writes: [], intact: new Set(log.entries) };
  const belongs = showsWhatBelongs(log, own, isStopped);
  return { log, own, replica, isStopped, belongs, isDecidable: belongs && showsWhatIsLost(log, own, isStopped) };
}

const covers = (losses, offset) =>
  losses.some(({ first, last }) => (first ?? offset) <= offset && offset <= (last ?? offset));
/** A leader epoch is no part of a record, and a marker may be written anew. */
const identity = (bytes) =>
  bytes[22] & 0x20
    ? `${bytes.readBigInt64BE(0)} ${bytes.readBigInt64BE(43)} ${bytes.at(-9)}`
    : `${bytes.readBigInt64BE(0)} ${bytes.toString("latin1", 16)}`;

function requireRules(who, { log, own, belongs, isDecidable }, batches, losses) {
  log.originals ??= new Map(log.entries.map((entry) => [identity(entry.bytes), entry]));
  const kept = new Set();
  let last = -1n;
  for (const bytes of batches) {
    const [offset, entry] = [bytes.readBigInt64BE(0), log.originals.get(identity(bytes))];
    assert(offset > last || !belongs, `${who} gives offset ${offset} twice or out of order`);
    assert(entry || bytes.readInt32BE(57) === 0 || !isDecidable, `${who} invents a batch at offset ${offset}`);
    last = offset;
    kept.add(entry);
  }
  for (const entry of isDecidable ? log.entries.filter((found) => !kept.has(found)) : []) {
    assert(!own.intact.has(entry), `${who} leaves out the intact batch at offset ${entry.offset}`);
    const silent = entry.offsets.find((offset) => !covers(losses, offset));
    assert(silent === undefined, `${who} leaves out offset ${silent} in silence`);
  }
  return kept;
}

async function requireReading(drawn, files) {
  const storage = storageOf(files);
  const [{ verdict, findings }] = (await reportOn(storage, ["logs"], { deep: true, digest: false })).partitions;
  const batches = [];
  for await (const item of readPartition((await openLogs(storage, ["logs"])).partitions[0]))
    for (const { bytes } of item.batches ?? []) batches.push(Buffer.from(bytes));
  requireRules(
    "dump",
    drawn,
    batches,
    findings.flatMap(({ lostOffsets }) => lostOffsets ?? []),
  );
  const isWhole = drawn.own.intact.size === drawn.log.entries.length;
  if (drawn.isDecidable) assert.equal(verdict, isWhole ? "healthy" : "damaged");
}

/** Returns the repaired partition's files, or null if the user must choose first. */
export async function requireRepair(drawn, files, replicas) {
  const who = replicas ? "repair with a replica" : "repair";
  const { plan, after } = await applied(files, "logs", { replicas });
  const obstacles = plan.directories.flatMap((directory) => directory.obstacles.map(({ code }) => code));
  const unforced = obstacles.filter((code) => code !== "needs-accept-loss");
  const hasRivals = drawn.own.writes.some(({ isForeign }) => isForeign) || !drawn.isDecidable;
  if (unforced.join() === "needs-keep" && hasRivals) return null;
  assert.deepEqual(unforced, [], `${who} is blocked by ${unforced}`);
  assert(!plan.losesRecords || obstacles.length > 0, `${who} loses records unasked`);
  const own = Object.entries(after).flatMap(([path, bytes]) =>
    path.startsWith("logs/t-0/") ? [[path.slice(9), bytes]] : [],
  );
  const losses = plan.directories.flatMap(({ account }) => account.lostOffsets);
  const batches = batchesIn(Object.fromEntries(own));
  const kept = requireRules(who, drawn, batches, losses);
  const { findings } = (await reportOn(storageOf(after), ["logs"], { digest: false })).partitions[0];
  const left = plan.directories.flatMap(({ steps }) => steps).filter(({ action }) => action === "leave");
  const error = findings.find(
    ({ severity, code }) => severity === "error" && !left.some(({ finding }) => finding === code),
  );
  assert(error === undefined, `${who} leaves ${error?.code}`);
  assert(left.length === 0 || !drawn.isDecidable, `${who} cannot fix ${left[0]?.finding}`);
  return { files: Object.fromEntries(own), kept, plan };
}

/** Whether the replica has each batch that is missing, and those beside it. */
function hasTheRest({ log, own, replica }) {
  const isNeeded = (_, at) => log.entries.slice(Math.max(at - 1, 0), at + 2).some((near) => !own.intact.has(near));
  const isPlain = replica.writes.every(({ from }) => from === undefined);
  return (
    replica.writes.length === 0 ||
    (isPlain && log.entries.filter(isNeeded).every((entry) => replica.intact.has(entry)) && own.intact.size > 0)
  );
}

export const filesOf = ({ log, own, isStopped }) => ({
  ...under("logs/t-0", own.files),
  ...under("logs", besideLog(log, isStopped)),
});

/** Throws if a rule is broken. Returns which were asked. */
export async function runCase(drawn) {
  const { log, own, replica, isDecidable } = drawn;
  const files = filesOf(drawn);
  await requireReading(drawn, files);
  await requireRepair(drawn, files);
  const both = { ...files, ...under("b/t-0", replica.files), ...under("b", besideLog(log, true)) };
  // What a compacted replica has lost without a trace looks like the cleaner's work.
  const isSound =
    isDecidable && showsWhatBelongs(log, replica, true) && (!log.isCompacted || showsWhatIsLost(log, replica, true));
  const mended = await requireRepair({ ...drawn, isDecidable: isSound }, both, ["b"]);
  // With no topic id and no batch in common, nothing shows that the replica is of the same log.
  const mustMend = isSound && hasTheRest(drawn) && (log.hasIndexes || own.intact.size > 0);
  if (mustMend) {
    assert(mended !== null, "a replica does not settle the choice");
    assert(!mended.plan.losesRecords, "records are called lost, though a replica has them");
    assert(
      log.entries.every((entry) => mended.kept.has(entry)),
      "a replica's batches are not all restored",
    );
  }
  return { isDecidable, mustMend };
}
