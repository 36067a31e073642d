import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../base/errors.js";

export interface Loaded<T> {
  /** The latest result, which stays while the next one loads. */
  value: T | undefined;
  failure: string | undefined;
}

/** Runs `load` whenever `key` changes. While one runs, only the latest change waits, so fast scrolling queues nothing. */
export function useLoaded<T>(key: string, load: () => Promise<T>): Loaded<T> {
  const [state, setState] = useState<Loaded<T> & { key?: string }>({ value: undefined, failure: undefined });
  const isBusy = useRef(false);
  useEffect(() => {
    if (isBusy.current || state.key === key) return;
    isBusy.current = true;
    const finish = (loaded: Loaded<T>): void => {
      isBusy.current = false;
      setState({ ...loaded, key });
    };
    load().then(
      (value) => finish({ value, failure: undefined }),
      (error: unknown) => finish({ value: undefined, failure: messageOf(error) }),
    );
  });
  return state;
}

/** A ref whose element takes the focus when it appears, so that keyboard and screen reader users follow the page. */
export function useFocus<Element extends HTMLElement>(): { current: Element | null } {
  const ref = useRef<Element>(null);
  useEffect(() => ref.current?.focus(), []);
  return ref;
}
