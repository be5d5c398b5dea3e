// The copy of a session's `--settings` that is kept for the scan. It outlives the session, and later sessions' commands
// can read it, so it leaves out the places where settings hold secrets.
import { isJsonObject, type Json, type JsonObject, type PolicyContent } from '@lockstep/model';
import { HELPER_KEYS, isNamedUnconfined, isPolicysOwn, OUTSIDE_ROUTES } from '@lockstep/settings';
import { parseSettingsFile, programOf } from '@lockstep/targets';
import { MOST_INLINE_SETTINGS } from '../../state/client-sessions.js';

type Policy = Pick<PolicyContent, 'settings' | 'extensions'>;

const WITHHELD = 'withheld';
const COMMAND_KEYS = [...HELPER_KEYS, 'headersHelper', 'command'];
const LOGIN = /(?<=:\/\/)[^/]*@/;

/** JSON text, or null if it is too long to keep. */
export function copyOfSettings(bytes: Buffer, policy: Policy): string | null {
  const file = parseSettingsFile(bytes);
  // The client takes nothing from text that is not a JSON object.
  if (file.state !== 'read') return '{}';
  const text = JSON.stringify(file.settings, function (this: JsonObject, key, value: Json) {
    if (key === 'env' && isJsonObject(value)) return mapTexts(value, variable);
    if (key === 'headers' || key === 'pluginConfigs') return mapTexts(value, () => WITHHELD);
    if (key === 'args' && Array.isArray(value)) return isNamed(policy, commandIn(this)) ? value : [];
    if (typeof value !== 'string' || value === '') return value;
    if (key === 'url') {
      const url = value.replace(LOGIN, '');
      // An HTTP hook is judged by its host alone.
      return this.type === 'http' ? url.replace(/^([^/]*\/\/[^/?#]*).*/s, '$1') : url;
    }
    if (!COMMAND_KEYS.includes(key)) return value;
    const command = key === 'command' ? commandIn(this) : value;
    return isNamed(policy, command) ? value : (programOf(command) ?? WITHHELD);
  });
  return text.length > MOST_INLINE_SETTINGS ? null : text;
}

/** A value is kept only if the scan judges it. */
function variable(value: string, name: string): string {
  const key = `env.${name}`;
  const isJudged = OUTSIDE_ROUTES.some(({ keys }) =>
    keys.some((each) => (each.endsWith('*') ? key.startsWith(each.slice(0, -1)) : key === each)),
  );
  return isJudged ? value.replace(LOGIN, '') : WITHHELD;
}

function mapTexts(value: Json, change: (text: string, key: string) => string, key = ''): Json {
  if (typeof value === 'string') return value && change(value, key);
  if (Array.isArray(value)) return value.map((each) => mapTexts(each, change, key));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, each]) => [name, mapTexts(each, change, name)]),
  );
}

function commandIn({ command, args }: JsonObject): string | string[] {
  const line = typeof command === 'string' ? command : '';
  return Array.isArray(args) ? [line, ...args.filter((word) => typeof word === 'string')] : line;
}

/** The scan needs the whole of such a command, and the policy has it anyway. */
function isNamed({ settings, extensions }: Policy, command: string | string[]): boolean {
  return (
    isNamedUnconfined(extensions, command) || (typeof command === 'string' && isPolicysOwn(settings, command))
  );
}
