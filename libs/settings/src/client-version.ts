/** Older clients treat managed settings by other rules, so nothing is claimed about them. */
export const OLDEST_MODELLED_CLIENT = '2.1.285';
/** The version whose behaviour was recorded. It stands in where no client is installed. */
export const OBSERVED_CLIENT = '2.1.358';

/** Negative when `a` is older than `b`. Null when either is no `major.minor.patch` version. */
export function compareVersions(a: string, b: string): number | null {
  const [left, right] = [a, b].map((text) => /^v?(\d+)\.(\d+)\.(\d+)(?:$|[-+ ])/.exec(text.trim()));
  if (!left || !right) return null;
  return [1, 2, 3].map((part) => Number(left[part]) - Number(right[part])).find((gap) => gap !== 0) ?? 0;
}
