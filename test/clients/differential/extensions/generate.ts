// Makes an enrolled device with a policy, extensions and variables that nobody chose.
import type { JsonObject } from '@lockstep/model';
import { Dice } from '../dice.js';
import { DENIED_FOLDER, LISTED_HOST, type ExtensionCase, type LowerScope } from './case.js';
import { addExtension } from './declare.js';
import { ExtensionDraft } from './draft.js';
import { addVariables } from './variables.js';

const SCOPES: LowerScope[] = ['user', 'project', 'project', 'local'];

/** Taken in turn, so that even ten cases have each kind of policy, and both locks that hold and locks that break. */
const ROUNDS: [hardening: string, confine: boolean | undefined, isTame: boolean][] = [
  ['standard', undefined, true],
  ['standard', false, false],
  ['standard', undefined, false],
  ['strict', undefined, false],
  ['standard', true, true],
  ['none', undefined, false],
  ['standard', undefined, true],
  ['none', true, false],
  ['strict', false, true],
  ['standard', undefined, false],
];

/** Managed settings by which the client itself keeps some extensions from loading. */
const RESTRICTIONS: JsonObject[] = [
  { allowManagedHooksOnly: true },
  { disableAllHooks: true },
  { strictKnownMarketplaces: [] },
  { strictPluginOnlyCustomization: true },
  { strictPluginOnlyCustomization: ['hooks'] },
  { strictPluginOnlyCustomization: ['mcp', 'skills'] },
  { allowManagedMcpServersOnly: true, allowedMcpServers: [{ serverUrl: `http://${LISTED_HOST}:*` }] },
  { deniedMcpServers: [{ serverName: 'server0' }, { serverName: 'server1' }, { serverName: 'server2' }] },
];

const SANDBOX = {
  enabled: true,
  failIfUnavailable: true,
  network: { allowManagedDomainsOnly: true, allowedDomains: [LISTED_HOST] },
  filesystem: { allowManagedReadPathsOnly: true, denyRead: [DENIED_FOLDER] },
};

/** The same seed and index always give the same case. */
export function generateExtensionCase(seed: string, index: number): ExtensionCase {
  const id = `${seed}-extensions-${index}`;
  const dice = new Dice(id);
  const draft = new ExtensionDraft(dice);
  const [hardening, confine, isTame] = ROUNDS[index % ROUNDS.length]!;
  for (let left = 3 + dice.below(3); left > 0; left--)
    addExtension({ draft, scope: dice.pick(SCOPES), isTame });
  for (let left = 1 + dice.below(3); left > 0; left--) addVariables(draft, dice.pick(SCOPES), isTame);

  const unconfined = dice.chance(35) ? dice.some(draft.commands, 1 + dice.below(2)) : [];
  const extensions = {
    ...(confine !== undefined && { confine }),
    ...(unconfined.length > 0 && { unconfined }),
  };
  const restriction = hardening !== 'strict' && dice.chance(25) ? dice.pick(RESTRICTIONS) : {};
  const policy = {
    hardening,
    settings: { sandbox: SANDBOX, ...restriction },
    ...(Object.keys(extensions).length > 0 && { extensions }),
  };
  const { attempts, files, libraries, calls } = draft;
  return { id, policy, attempts, files, libraries, calls };
}
