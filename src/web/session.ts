// One choice of files, from its first result on: all that outlives a view.

import { createContext } from "preact";
import { useContext } from "preact/hooks";

import type { Ask, Controls, DeskClient } from "./client.js";
import type { Overview } from "./desk/overview.js";
import type { Hit, Search } from "./desk/search.js";
import { saveRecords } from "./download.js";
import type { Found } from "./intake.js";
import { Task } from "./task.js";

const FILES_PER_MESSAGE = 64;

export class Session {
  /** Tells its history entries from those of an earlier choice, or of the page before a reload. */
  readonly id = Math.random();
  /** Counts the results, so that views load again after a new one. */
  revision = 0;
  showsSecrets = false;

  hits: Hit[] = [];
  /** Scroll positions and filters, for the way back. */
  readonly remembered = new Map<string, unknown>();
  readonly checking: Task;
  readonly saving: Task;
  readonly searching: Task;
  readonly ask: Ask;

  private constructor(
    readonly desk: DeskClient,
    public overview: Overview,
    readonly onChange: () => void,
  ) {
    this.ask = desk.ask;
    [this.checking, this.saving, this.searching] = [new Task(onChange), new Task(onChange), new Task(onChange)];
  }

  static async open(
    desk: DeskClient,
    found: Iterable<Found>,
    deep: boolean,
    controls: Controls,
    onChange: () => void,
  ): Promise<Session> {
    const ask = desk.askWith(controls);
    const part: Found[] = [];
    for (const file of found) if (part.push(file) === FILES_PER_MESSAGE) await ask("take", part.splice(0));
    // The check's answer says whether the worker failed.
    ask("take", part).catch(() => undefined);
    return new Session(desk, await ask("check", deep), onChange);
  }

  private recheck(request: (ask: Ask) => Promise<Overview>, done: string): Promise<void> {
    return this.checking.run(async (controls) => {
      this.overview = await request(this.desk.askWith(controls));
      this.revision++;
      return done;
    }, "That check was cancelled. The earlier result stands.");
  }

  checkDeeply(): Promise<void> {
    return this.recheck((ask) => ask("check", true), "The deep check has finished.");
  }

  addConfigs(found: readonly Found[]): Promise<void> {
    return this.recheck((ask) => ask("addConfigs", found), "");
  }

  save(): Promise<void> {
    return this.saving.run((controls) => saveRecords(this.desk, controls), "Stopped. Nothing was saved.");
  }

  search(wanted: Search): Promise<void> {
    const hits: Hit[] = [];
    this.hits = hits;
    const onItems = (items: unknown[]): void => {
      hits.push(...(items as Hit[]));
      this.onChange();
    };
    return this.searching.run(
      (controls) => this.desk.askWith({ ...controls, onItems })("search", wanted),
      "The search was cancelled, so there may be more matches.",
    );
  }
}

export const SessionContext = createContext(null as unknown as Session);
export const useSession = (): Session => useContext(SessionContext);
