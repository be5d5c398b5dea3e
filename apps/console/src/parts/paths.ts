export function policyPath(name: string, rest = ''): string {
  return `/policies/${encodeURIComponent(name)}${rest}`;
}

export function revisionPath(name: string, revision: number): string {
  return policyPath(name, `?revision=${revision}`);
}

export function comparePath(name: string, from: number, to: number): string {
  return policyPath(name, `/compare?from=${from}&to=${to}`);
}

/** The devices whose last report names the policy. */
export function devicesPath(name: string): string {
  return `/devices?policy=${encodeURIComponent(name)}&revoked=false`;
}
