import { SCOPES, type Json, type Scope } from '@lockstep/model';
import { SANDBOX_SETTINGS, type Setting } from '@lockstep/settings';
import type { Gates } from '../rules/gates.js';
import { dropFinder } from '../rules/dropped-entries.js';
import type { Entry } from '../sources/entry.js';
import { meaningsOf } from '../sources/meaning.js';
import { ANY_PROJECT } from './local-overrides.js';

/** Whether a local change to one sandbox setting would take effect. */
export interface Control {
  key: string;
  /** `locked`: a higher source decides it. `ignored`: it is managed-only, or does nothing on this platform. */
  state: 'open' | 'locked' | 'ignored';
  /** The lower scopes from which a change works. */
  scopes: Scope[];
  /** Why it does not work from the others, to follow "because". Null when it works from all. */
  reason: string | null;
}

/** A change that someone might try: the loosening one, where there is such a thing. */
function trial(setting: Setting, scope: Scope): Entry {
  const text = setting.holds === 'domain' ? 'host.invalid' : '/<path>';
  const value: Json = setting.kind === 'boolean' ? setting.widens === 'true' : text;
  const [meaning] = meaningsOf(setting, value) ?? [];
  const origin = { scope, file: '/', key: setting.key, value };
  return { origin, value, setting, ...(typeof meaning === 'object' && { meaning }) };
}

export function controlsOf(gates: Gates): Control[] {
  const whyDropped = dropFinder(gates, ANY_PROJECT);
  const lower = SCOPES.filter((scope) => scope !== 'managed');
  return SANDBOX_SETTINGS.map((setting) => {
    const drops = lower.map((scope) => whyDropped(trial(setting, scope)));
    const scopes = lower.filter((_, at) => !drops[at]);
    const drop = drops.find((each) => each?.effect === 'blocked') ?? drops.find(Boolean);
    const closed = drop?.effect === 'blocked' ? 'locked' : 'ignored';
    return {
      key: setting.key,
      state: scopes.length > 0 ? 'open' : closed,
      scopes,
      reason: drop?.reason ?? null,
    };
  });
}
