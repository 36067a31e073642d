// Math.min and Math.max take no bigint.

export function leastOf(values: Iterable<bigint>, atMost: bigint): bigint {
  let least = atMost;
  for (const value of values) if (value < least) least = value;
  return least;
}

export function greatestOf(values: Iterable<bigint>, atLeast: bigint): bigint {
  let greatest = atLeast;
  for (const value of values) if (value > greatest) greatest = value;
  return greatest;
}
