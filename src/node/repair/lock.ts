// Lets one repair at a time write to a directory. Node has no flock, so each process leaves a claim there and then looks
// for others: of two that overlap, at least one sees the other. A claim whose process is gone counts for nothing.

import { randomUUID } from "node:crypto";
import {
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { codeOf } from "../../base/errors.js";
import { crc32c } from "../../kernel/checksums.js";
import { attempt } from "../../storage/failures.js";
import { refusal } from "./guards.js";

/** A broker's start removes every file that ends in `.deleted`. */
const SUFFIX = ".segscan-lock.deleted";
const RENEW_MS = 5_000;
/** A process in another container or on another host cannot be looked up, so its claim lasts this long unrenewed. */
const LEASE_MS = 5 * 60_000;

const OWN_CLAIMS = new Set<string>();

export const isLockFile = (name: string): boolean => name.endsWith(SUFFIX);

/** The same for processes that can see each other's ids. */
function processSpace(): string {
  const namespace = attempt(() => readlinkSync("/proc/self/ns/pid"));
  return crc32c(Buffer.from(`${hostname()} ${namespace}`)).toString(16);
}

/** Tells a process from a later one with its id, where /proc can. Null if it has ended. */
function startOf(pid: number): string | null {
  const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (fields !== undefined) return fields[0] === "Z" ? null : (fields[19] ?? "");
  try {
    process.kill(pid, 0);
    return "";
  } catch (error) {
    return codeOf(error) === "EPERM" ? "" : null;
  }
}

function isHeld(directory: string, name: string): boolean {
  const [space, pid, start] = name.split("_");
  if (space === processSpace() && Number(pid) === process.pid) return OWN_CLAIMS.has(name);
  if (space === processSpace()) return [start, ""].includes(startOf(Number(pid)) ?? "ended");
  return (statSync(join(directory, name), { throwIfNoEntry: false })?.mtimeMs ?? 0) > Date.now() - LEASE_MS;
}

/** Removes the claims that killed repairs have left, and returns the others. */
export function sweepLocks(directory: string): string[] {
  const claims = readdirSync(directory).filter(isLockFile);
  const held = claims.filter((name) => isHeld(directory, name));
  for (const name of claims) if (!held.includes(name)) rmSync(join(directory, name), { force: true });
  return held;
}

export class Locks {
  private readonly name = `${processSpace()}_${process.pid}_${startOf(process.pid)}_${randomUUID()}${SUFFIX}`;
  private readonly paths = new Set<string>();
  private readonly timer = setInterval(() => attempt(() => this.renew()), RENEW_MS).unref();

  take(directory: string): void {
    const path = join(directory, this.name);
    OWN_CLAIMS.add(this.name);
    this.paths.add(path);
    writeFileSync(path, "");
    const other = sweepLocks(directory).find((name) => name !== this.name);
    if (other === undefined) return;
    throw refusal(
      `Another repair is writing to ${directory}. Wait for it to end. If it was killed in another container or on another host, its lock lapses in ${LEASE_MS / 60_000} minutes.`,
    );
  }

  private renew(): void {
    for (const path of this.paths) utimesSync(path, new Date(), new Date());
  }

  /** Throws if a claim has lapsed and been removed. Call it just before files are replaced. */
  confirm(): void {
    const lost = [...this.paths].find((path) => !existsSync(path));
    if (lost !== undefined)
      throw refusal(`The lock ${lost} is gone, so another repair or a broker may be writing there.`);
    this.renew();
  }

  release(): void {
    clearInterval(this.timer);
    OWN_CLAIMS.delete(this.name);
    for (const path of this.paths) attempt(() => rmSync(path, { force: true }));
  }
}

export async function withLocks<T>(
  directories: readonly { path: string }[],
  use: (locks: Locks) => Promise<T>,
): Promise<T> {
  const locks = new Locks();
  try {
    for (const { path } of directories) locks.take(path);
    return await use(locks);
  } finally {
    locks.release();
  }
}
