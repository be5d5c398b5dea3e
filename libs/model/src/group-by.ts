/** Never empty. */
export type Group<T> = [T, ...T[]];

/** As `Map.groupBy`, which Node 20 lacks. An item whose key is null is left out. */
export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string | null): Map<string, Group<T>> {
  const groups = new Map<string, Group<T>>();
  for (const item of items) {
    const key = keyOf(item);
    if (key === null) continue;
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
