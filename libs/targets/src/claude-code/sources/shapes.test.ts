import { describe, expect, it } from 'vitest';
import { losesHooks, shapeFaults } from './shapes.js';

const GOOD = { matcher: 'Edit', hooks: [{ type: 'command', command: 'true' }] };
const FLAT = { matcher: 'Edit', command: 'true' };
const costs = (settings) => shapeFaults(settings).map(({ path, lower }) => `${path.join('/')} ${lower}`);

describe('shapeFaults', () => {
  it.each([
    [{ verbose: 'true' }, 'verbose skips-file'],
    [{ verbose: null }, 'verbose skips-file'],
    [{ cleanupPeriodDays: 0 }, 'cleanupPeriodDays skips-file'],
    [{ statusLine: 'true' }, 'statusLine skips-file'],
    [{ companyAnnouncements: 'Hello' }, 'companyAnnouncements skips-file'],
    [{ enabledPlugins: { 'a@b': 'yes' } }, 'enabledPlugins/a@b skips-file'],
    [{ strictKnownMarketplaces: ['acme/plugins'] }, 'strictKnownMarketplaces/0 skips-file'],
    [{ hooks: { PreToolUse: [GOOD, FLAT] } }, 'hooks/PreToolUse/1 skips-file'],
    [{ hooks: { Stop: [FLAT] } }, 'hooks/Stop/0 drops-entry'],
    [{ extraKnownMarketplaces: { team: { autoUpdate: true } } }, 'extraKnownMarketplaces/team drops-entry'],
    [{ allowedMcpServers: ['wiki'] }, 'allowedMcpServers/0 drops-entry'],
    [{ PreToolUse: [GOOD] }, 'PreToolUse may-skip-file'],
  ])('finds the fault in %j', (settings, cost) => expect(costs(settings)).toEqual([cost]));

  it.each([
    { tui: 'newer' },
    { hooks: { PreToolUse: [{ hooks: [{ type: 'newer' }] }] } },
    { extraKnownMarketplaces: { team: { source: { source: 'newer' } } } },
  ])('is not certain of a name that a newer client may know: %j', (settings) => {
    expect(shapeFaults(settings)).toMatchObject([{ lower: 'may-skip-file' }]);
  });

  it('passes right shapes, and wrong ones that the client ignores', () => {
    const right = { verbose: true, hooks: { PreToolUse: [GOOD] }, allowedMcpServers: [{ serverName: 'a' }] };
    expect(costs({ ...right, theme: 7, disableRemoteControl: null, env: { A: [] }, mine: 7 })).toEqual([]);
  });

  it('puts what costs the file first, however many lesser faults there are', () => {
    const faults = shapeFaults({ hooks: { Stop: Array(5000).fill(FLAT) }, model: 7 });
    expect(faults[0]).toMatchObject({ key: 'model', expected: 'text' });
    expect(faults).toHaveLength(51);
  });
});

it('a managed file loses its hooks over a wrong guarding one, and over no other', () => {
  expect(losesHooks({ hooks: { PreToolUse: [FLAT, GOOD] } })).toBe(true);
  expect(losesHooks({ hooks: { PreToolUse: [GOOD], Stop: [FLAT] }, model: 7 })).toBe(false);
});
