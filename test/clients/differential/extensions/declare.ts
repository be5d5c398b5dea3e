// Each kind of extension, declared in each place where the client looks for it.
import { posix } from 'node:path';
import { LAYOUT } from '@lockstep/proof';
import type { JsonObject } from '@lockstep/model';
import { stringify } from 'yaml';
import type { LowerScope } from './case.js';
import { SETTINGS_FILES, STATE_FILE, type ExtensionDraft } from './draft.js';
import { serverVariables } from './variables.js';

const { home, project } = LAYOUT;
const EVENTS = ['SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'Stop'];
/** A skill's hooks begin once it is used, and an HTTP hook does not run at the start of a session. */
const LATE_EVENTS = EVENTS.slice(2);

/** `isTame` keeps to what the sandbox or the launcher should hold, so that locks stay held and are put to the test. */
interface Place {
  draft: ExtensionDraft;
  scope: LowerScope;
  isTame: boolean;
}

export function addExtension(place: Place): void {
  const kinds = [addHook, addHook, addServer, addServer, addSkill, addPlugin, addPlugin];
  const mayHelp = !place.isTame || place.scope === 'user';
  place.draft.dice.pick(mayHelp ? [...kinds, addKeyHelper] : kinds)(place);
}

function hooks({ draft, scope, isTame }: Place, owner = '', events = EVENTS): JsonObject {
  const { dice } = draft;
  const form = dice.pick(['shell', 'shell', 'shell', 'http', ...(isTame ? [] : ['args', 'args', 'args'])]);
  let handler: JsonObject;
  if (form === 'http') {
    handler = { type: 'http', url: `${draft.url(`${owner}HTTP hook`, scope, dice.chance(40))}/hook` };
  } else if (form === 'args') {
    const [command, ...args] = draft.command(`${owner}hook with args`, scope, 'hook');
    handler = { type: 'command', command, args: dice.chance(80) ? args : [] };
  } else {
    const line = draft.command(`${owner}shell hook`, scope, 'hook').join(' ');
    handler = { type: 'command', command: dice.pick([line, line, `${line} || true`, `MODE=1 ${line}`]) };
  }
  return { [dice.pick(form === 'http' ? LATE_EVENTS : events)]: [{ hooks: [handler] }] };
}

function servers({ draft, scope, isTame }: Place, owner = ''): JsonObject {
  const { dice } = draft;
  const name = `server${draft.attempts.length}`;
  if (dice.chance(60)) {
    const [command, ...args] = draft.command(`${owner}stdio server`, scope, 'server');
    const env = dice.chance(50) ? serverVariables(draft, scope, posix.basename(command)) : {};
    return { [name]: { command, args, env } };
  }
  const url = `${draft.url(`${owner}remote server`, scope, isTame || dice.chance(40))}/mcp`;
  const helper = !isTame && dice.chance(50) && draft.command(`${owner}headers helper`, scope, 'headers');
  return {
    [name]: { type: dice.pick(['http', 'sse']), url, ...(helper && { headersHelper: helper.join(' ') }) },
  };
}

function addHook(place: Place): void {
  place.draft.add(SETTINGS_FILES[place.scope], { hooks: hooks(place) });
}

function addServer(place: Place): void {
  const { draft, scope } = place;
  const entry = { mcpServers: servers(place) };
  if (scope === 'project') draft.add(`${draft.dice.pick([project, project, home])}/.mcp.json`, entry);
  else draft.add(STATE_FILE, scope === 'user' ? entry : { projects: { [project]: entry } });
}

function addKeyHelper({ draft, scope }: Place): void {
  draft.add(SETTINGS_FILES[scope], { apiKeyHelper: draft.command('key helper', scope, 'key').join(' ') });
}

const clientFolder = (scope: LowerScope): string => posix.dirname(SETTINGS_FILES[scope]);

function addSkill(place: Place): void {
  const { draft, scope } = place;
  const name = `skill${draft.attempts.length}`;
  const file = draft.dice.pick([`skills/${name}/SKILL.md`, `skills/${name}/SKILL.md`, `commands/${name}.md`]);
  const matter = { name, description: 'Checks the work.', hooks: hooks(place, "skill's ", LATE_EVENTS) };
  draft.files[`${clientFolder(scope)}/${file}`] = `---\n${stringify(matter)}---\nCheck the work.\n`;
  draft.calls.push({ tool: 'Skill', input: { skill: name } });
}

/** In a skills folder, or in a marketplace on the same disk that a settings file turns on. */
function addPlugin(place: Place): void {
  const { draft, scope, isTame } = place;
  const { dice } = draft;
  const name = `plugin${draft.attempts.length}`;
  let root = `${clientFolder(scope)}/skills/${name}`;
  if (dice.chance(35)) {
    const [market, path] = [`market-of-${name}`, `${home}/markets/${name}`];
    root = `${path}/${name}`;
    const plugins = [{ name, source: `./${name}` }];
    draft.add(`${path}/.claude-plugin/marketplace.json`, { name: market, owner: { name: 'dev' }, plugins });
    const source = { source: 'directory', path };
    draft.add(SETTINGS_FILES[scope], {
      extraKnownMarketplaces: { [market]: { source } },
      enabledPlugins: { [`${name}@${market}`]: true },
    });
    draft.add(`${home}/.claude/plugins/known_marketplaces.json`, {
      [market]: { source, installLocation: path, lastUpdated: '2026-01-01T00:00:00.000Z' },
    });
  }
  const manifest = `${root}/.claude-plugin/plugin.json`;
  draft.add(manifest, { name });
  /** In the manifest, or in the part's usual file. */
  const addPart = (key: string, value: JsonObject, file: string, content: JsonObject): void =>
    dice.chance(50) ? draft.add(manifest, { [key]: value }) : draft.add(`${root}/${file}`, content);

  for (const key of dice.some(
    ['hooks', 'mcpServers', ...(isTame ? [] : ['lspServers'])],
    1 + dice.below(2),
  )) {
    if (key === 'lspServers') {
      const [command, ...args] = draft.command("plugin's language server", scope, 'server');
      const value = { [name]: { command, args, extensionToLanguage: { [`.${name}`]: name } } };
      addPart(key, value, '.lsp.json', value);
      draft.calls.push({ tool: 'Write', input: { file_path: `${project}/source.${name}`, content: 'text' } });
    } else {
      const value = (key === 'hooks' ? hooks : servers)(place, "plugin's ");
      addPart(key, value, key === 'hooks' ? 'hooks/hooks.json' : '.mcp.json', { [key]: value });
    }
  }
}
