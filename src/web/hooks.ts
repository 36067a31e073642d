import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../base/errors.js";
import type { Progress } from "../storage/options.js";
import type { Ask } from "./client.js";
import { keyOf } from "./navigation.js";
import { useSession } from "./session.js";

export interface Loaded<T> {
  /** The latest result, which stays while the next one loads. */
  value: T | undefined;
  failure: string | undefined;
}

/** For a quick request. It runs whenever `key` changes. While one runs, only the latest change waits, so fast scrolling queues nothing. */
export function useLoaded<T>(parts: unknown, load: (ask: Ask) => Promise<T>): Loaded<T> {
  const { ask, revision } = useSession();
  const key = keyOf([parts, revision]);
  const [state, setState] = useState<Loaded<T> & { key?: string }>({ value: undefined, failure: undefined });
  const isBusy = useRef(false);
  useEffect(() => {
    if (isBusy.current || state.key === key) return;
    isBusy.current = true;
    const finish = (loaded: Loaded<T>): void => {
      isBusy.current = false;
      setState({ ...loaded, key });
    };
    load(ask).then(
      (value) => finish({ value, failure: undefined }),
      (error: unknown) => finish({ value: undefined, failure: messageOf(error) }),
    );
  });
  return state;
}

export interface Working<T> extends Loaded<T> {
  isRunning: boolean;
  progress: Progress | null;
  startedAt: number;
  cancel(): void;
  retry(): void;
}

/** For a request that may take long. It is cancelled when `key` changes, and when its view is left. */
export function useWork<T>(parts: unknown, work: (ask: Ask) => Promise<T>): Working<T> {
  const { desk, revision } = useSession();
  const [attempt, setAttempt] = useState(0);
  const key = keyOf([parts, revision, attempt]);
  const [state, setState] = useState<Loaded<T> & { key?: string }>({ value: undefined, failure: undefined });
  const [progress, setProgress] = useState<Progress | null>(null);
  const running = useRef({ stop: new AbortController(), startedAt: performance.now() });
  useEffect(() => {
    const stop = new AbortController();
    let isWanted = true;
    running.current = { stop, startedAt: performance.now() };
    setProgress(null);
    work(desk.askWith({ signal: stop.signal, onProgress: setProgress })).then(
      (value) => isWanted && setState({ key, value, failure: undefined }),
      (error: unknown) =>
        isWanted && setState({ key, value: undefined, failure: stop.signal.aborted ? "Cancelled." : messageOf(error) }),
    );
    return () => {
      isWanted = false;
      stop.abort();
    };
  }, [key]);
  return {
    ...state,
    isRunning: state.key !== key,
    progress,
    startedAt: running.current.startedAt,
    cancel: () => running.current.stop.abort(),
    retry: () => setAttempt(attempt + 1),
  };
}

/** Like `useState`, and still there when the user comes back to the view. */
export function useRemembered<T>(name: string, initial: T): [T, (value: T) => void] {
  const { remembered } = useSession();
  const [, redraw] = useState({});
  const set = (value: T): void => {
    remembered.set(name, value);
    redraw({});
  };
  return [(remembered.get(name) as T | undefined) ?? initial, set];
}
