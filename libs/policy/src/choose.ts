import type { Labels } from '@lockstep/model';

interface Candidate {
  name: string;
  match: Labels;
  priority: number;
}

/** The one policy for a device: highest priority, then most labels matched, then lowest name. */
export function choosePolicy<T extends Candidate>(candidates: readonly T[], labels: Labels): T | null {
  const matching = candidates.filter(({ match }) =>
    Object.entries(match).every(([key, value]) => Object.hasOwn(labels, key) && labels[key] === value),
  );
  return matching.sort(byRank)[0] ?? null;
}

function byRank(a: Candidate, b: Candidate): number {
  const breadth = Object.keys(b.match).length - Object.keys(a.match).length;
  return b.priority - a.priority || breadth || (a.name < b.name ? -1 : 1);
}
