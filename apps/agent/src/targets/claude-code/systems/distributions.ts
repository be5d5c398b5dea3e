// The WSL distributions that accounts have registered. Their owners write these keys, and none is ever started.
import { win32 } from 'node:path';
import type { Distribution } from '@lockstep/model';
import { resolveManaged, type SettingsSource } from '@lockstep/targets';
import { MAX_DISTRIBUTIONS, type Registry } from './registry.js';

type Profile = Registry['profiles'][number];

/** Local and domain accounts, and Entra ID's. The others are services. */
const PERSON = /^S-1-(5-21|12-1)-/;
const WSL2_FLAG = 0x8;
/** Keeps a shared machine's report under its size limit. */
const MAX_LISTED = 100;
const ENROL_EACH = 'Enrol each distribution by itself.';

export function distributionsOf(
  profiles: readonly Profile[],
  managed: readonly SettingsSource[],
): Distribution[] {
  const isReached = resolveManaged(managed.map(seenFromWsl), 'wsl').inForce.length > 0;
  const all = profiles.flatMap((profile) => ofAccount(profile, isReached));
  if (all.length <= MAX_LISTED) return all;
  const named = all.toSorted((a, b) => Number(a.name === null) - Number(b.name === null));
  const reason = `${all.length - MAX_LISTED} more entries did not fit. ${ENROL_EACH}`;
  return [...named.slice(0, MAX_LISTED), { name: null, user: 'others', state: 'unknown', reason }];
}

function seenFromWsl(source: SettingsSource): SettingsSource {
  return { ...source, windows: true };
}

function ofAccount({ sid, home, loaded, wsl }: Profile, isReached: boolean): Distribution[] {
  const user = win32.basename(home);
  const entry = (name: string | null, reason: string): Distribution => ({
    name,
    user,
    state: 'unknown',
    reason,
  });
  if (wsl === null) {
    const why = loaded ? 'its registry could not be read' : 'it is signed out, or closed to this caller';
    return PERSON.test(sid) ? [entry(null, `The account may have some, but ${why}. ${ENROL_EACH}`)] : [];
  }
  return [
    ...wsl
      .slice(0, MAX_DISTRIBUTIONS)
      .map(({ name, flags }) => entry(name.replaceAll(/\p{C}/gu, '\uFFFD'), reasonFor(flags, isReached))),
    ...(wsl.length > MAX_DISTRIBUTIONS
      ? [entry(null, `The account has over ${MAX_DISTRIBUTIONS}. ${ENROL_EACH}`)]
      : []),
  ];
}

function reasonFor(flags: number | null, isReached: boolean): string {
  const reach = isReached
    ? 'The Windows policy is set to reach it.'
    : 'No Windows policy reaches it: that takes wslInheritsWindowsSettings.';
  const next =
    flags !== null && (flags & WSL2_FLAG) === 0
      ? 'It is registered as WSL1, which has no sandbox. Convert it: wsl --set-version NAME 2'
      : 'Only an agent inside it can check its locks. Enrol it, if it is not enrolled.';
  return `${reach} ${next}`;
}
