// The hooks, MCP servers, plugins and skills on made-up machines, as their files declare them.
import {
  hooksIn,
  languageServersIn,
  serversIn,
  type DeclaredExtension,
  type Declarer,
} from '@lockstep/targets';
import type { JsonObject } from '@lockstep/model';
import { under } from '../../apps/agent/src/host/files.js';

export interface Toolkit {
  /** In the user's `~/.claude.json`, and in the project's `.mcp.json`. */
  userServers?: JsonObject;
  projectServers?: JsonObject;
  /** In the project's settings. */
  hooks?: JsonObject;
  skills?: string[];
  /** Each with its language servers. */
  plugins?: Record<string, JsonObject>;
}

const npx = (...args: string[]): JsonObject => ({ command: 'npx', args: ['-y', ...args] });
const hook = (command: string, more: JsonObject = {}): JsonObject[] => [
  { hooks: [{ type: 'command', command, ...more }] },
];
const TRACKER = { tracker: npx('tracker-mcp@2.1.0') };

export const TOOLKITS = {
  none: {},
  web: {
    userServers: TRACKER,
    projectServers: { playwright: npx('@playwright/mcp@0.0.41') },
    hooks: { PostToolUse: hook('prettier --write .') },
    skills: ['release-notes'],
  },
  backend: {
    userServers: { ...TRACKER, git: { type: 'http', url: 'https://git.example.com/mcp' } },
    projectServers: { postgres: { command: 'uvx', args: ['postgres-mcp'] } },
    hooks: { PreToolUse: hook('sh scripts/guard.sh'), Stop: hook('/usr/local/bin/notify-done') },
    skills: ['db-migrations', 'release-notes'],
  },
  notebooks: {
    userServers: { filesystem: npx('@modelcontextprotocol/server-filesystem', '~/data') },
    hooks: { PostToolUse: hook('ruff format') },
  },
  // The launcher reaches none of these three.
  remoteNotes: { userServers: { notes: { type: 'http', url: 'https://mcp.notes.example.org/v1' } } },
  hookWithArgs: { hooks: { PostToolUse: hook('node', { args: ['tools/lint.js'] }) } },
  languagePlugin: {
    plugins: { 'typescript-lsp@community': { typescript: { command: 'typescript-language-server' } } },
  },
} satisfies Record<string, Toolkit>;
export type ToolkitName = keyof typeof TOOLKITS;

export function extensionsOf(toolkit: ToolkitName, home: string, project: string): DeclaredExtension[] {
  const { userServers, projectServers, hooks, skills = [], plugins = {} }: Toolkit = TOOLKITS[toolkit];
  const inHome = (path: string): Declarer => ({ scope: 'user', file: under(home, path) });
  const inProject = (path: string): Declarer => ({ scope: 'project', file: under(project, path) });
  const passive = { program: null, start: 'nothing' } as const;
  return [
    ...serversIn(userServers, inHome('.claude.json')),
    ...serversIn(projectServers, inProject('.mcp.json')),
    ...hooksIn(hooks, inProject('.claude/settings.json')),
    ...skills.map((name): DeclaredExtension => {
      return { ...inHome(`.claude/skills/${name}/SKILL.md`), ...passive, kind: 'skill', key: 'skills', name };
    }),
    ...Object.entries(plugins).flatMap(([plugin, servers]): DeclaredExtension[] => {
      const declarer = { ...inHome('.claude/settings.json'), plugin };
      return [
        { ...declarer, ...passive, kind: 'plugin', key: 'enabledPlugins', name: plugin },
        ...languageServersIn(servers, declarer),
      ];
    }),
  ];
}
