// Each expectation is what the pinned client did.
import { describe, expect, test } from 'vitest';
import { resolveManaged } from '../sources/managed.js';
import { policySource } from '../sources/source.js';
import { Restrictions } from './restrictions.js';

const blockerOf = (settings, extension) =>
  new Restrictions(resolveManaged([policySource(settings, '/policy.json')], 'linux')).blockerOf(extension);
const server = { kind: 'mcp', key: 'mcpServers', name: 'tracker', start: 'shell', command: ['serve'] };

describe("a plugin's server", () => {
  const ofPlugin = { ...server, plugin: 'tools@market' };

  test('is denied by its full name, and not by the name that it has in the plugin', () => {
    const denying = (serverName) => ({ deniedMcpServers: [{ serverName }] });
    expect(blockerOf(denying('plugin:tools:tracker'), ofPlugin)).toBe('deniedMcpServers');
    expect(blockerOf(denying('tracker'), ofPlugin)).toBeUndefined();
    expect(blockerOf(denying('tracker'), server)).toBe('deniedMcpServers');
  });

  test('is not allowed by the name that it has in the plugin', () => {
    const allowing = { allowManagedMcpServersOnly: true, allowedMcpServers: [{ serverName: 'tracker' }] };
    expect(blockerOf(allowing, ofPlugin)).toBe('allowedMcpServers');
    expect(blockerOf(allowing, server)).toBeUndefined();
  });
});

describe('strictPluginOnlyCustomization', () => {
  const inSkillsFolder = { ...server, plugin: 'tools@skills-dir' };

  test.for(['skills', 'agents', 'hooks', 'mcp'])(
    "for %s stops all of a skills folder's plugin",
    (surface) => {
      const settings = { strictPluginOnlyCustomization: [surface] };
      expect(blockerOf(settings, inSkillsFolder)).toBe('strictPluginOnlyCustomization');
      expect(blockerOf(settings, { ...server, plugin: 'tools@market' })).toBeUndefined();
    },
  );

  test('stops nothing for a name that the client does not know', () => {
    expect(blockerOf({ strictPluginOnlyCustomization: ['other'] }, inSkillsFolder)).toBeUndefined();
  });
});
