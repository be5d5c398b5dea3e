// How values that many commands show are written in a table.
import type { Labels, PolicyRef } from '@lockstep/model';

export function labelsCell(labels: Labels, none = '-'): string {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return pairs.length > 0 ? pairs.sort().join(', ') : none;
}

export function policyCell(policy: PolicyRef | null): string {
  return policy ? `${policy.name} r${policy.revision}` : '-';
}

export function timeCell(time: string | null): string {
  return time === null ? 'never' : time.replace(/\.\d+Z$/, 'Z');
}

export function digestCell(digest: string): string {
  return digest.slice(0, 12);
}
