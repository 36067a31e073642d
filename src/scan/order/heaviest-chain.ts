import { ascending, firstIndex } from "../../base/collections.js";

export interface Link<Key> {
  first: Key;
  last: Key;
  weight: number;
}

/**
 * The heaviest subsequence in which each link starts above the end of the one before (or at it, with `mayTouch`).
 * The links left out are the lightest set whose removal restores order. Ties go to earlier links.
 */
export function heaviestChain<T extends Link<number> | Link<bigint>>(links: readonly T[], mayTouch = false): Set<T> {
  const ends = links.map((link) => link.last).sort(ascending);
  const countEnds = (key: number | bigint, inclusive: boolean): number =>
    firstIndex(ends.length, (at) => (ends[at] as number | bigint) > key || (!inclusive && ends[at] === key));

  // Links are numbered from 1, so that 0 is the empty chain. `tree` is a Fenwick tree over the ranks of
  // ends, holding the last link of the heaviest chain in each range.
  const weights = new Float64Array(links.length + 1);
  const previous = new Int32Array(links.length + 1);
  const tree = new Int32Array(links.length + 1);
  const heavier = (a: number, b: number): number => {
    const difference = (weights[a] as number) - (weights[b] as number);
    return difference > 0 || (difference === 0 && a < b) ? a : b;
  };
  const heaviestWithin = (ranks: number): number => {
    let best = 0;
    for (let node = ranks; node > 0; node -= node & -node) best = heavier(best, tree[node] as number);
    return best;
  };
  for (const [index, link] of links.entries()) {
    const best = heaviestWithin(countEnds(link.first, mayTouch));
    previous[index + 1] = best;
    weights[index + 1] = (weights[best] as number) + link.weight;
    for (let node = countEnds(link.last, true); node < tree.length; node += node & -node) {
      tree[node] = heavier(tree[node] as number, index + 1);
    }
  }

  const chain = new Set<T>();
  for (let at = heaviestWithin(links.length); at > 0; at = previous[at] as number) chain.add(links[at - 1] as T);
  return chain;
}
