// Tests that parsed JSON has the shape that its reader relies on.

export type Test = (value: unknown) => boolean;

export const isText = (value: unknown): value is string => typeof value === "string";
export const listOf =
  (test: Test): Test =>
  (value) =>
    Array.isArray(value) && value.every(test);
export const orNull =
  (test: Test): Test =>
  (value) =>
    value === null || test(value);
export const oneOf =
  (...known: readonly unknown[]): Test =>
  (value) =>
    known.includes(value);
export const upTo =
  (max: number): Test =>
  (value) =>
    Number.isInteger(value) && (value as number) >= 0 && (value as number) <= max;
export const isCount = upTo(Number.MAX_SAFE_INTEGER);

/** Whether lists and objects lie no more than `levels` deep in it. */
export function isNestedWithin(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  if (levels === 0) return false;
  for (const key in value) if (!isNestedWithin(value[key as keyof object], levels - 1)) return false;
  return true;
}

export function hasFields<T>(tests: Record<keyof T, Test>): (value: unknown) => value is T {
  const entries = Object.entries<Test>(tests);
  return (value): value is T =>
    value instanceof Object && entries.every(([name, test]) => test((value as Record<string, unknown>)[name]));
}
