import { expect, it } from 'vitest';
import type { DiskView } from '../../aliases/other-paths.js';
import { explain } from '../explain/explain.js';
import { PLACE } from '../explain/observations.fixture.js';
import { device, fourLocks } from './device.fixture.js';
import { evaluateDevice } from './evaluate.js';

const CERTS = `${PLACE.project}/certs`;

function viewWith(count: number): DiskView {
  const list = (folder: string): any[] =>
    folder === CERTS
      ? Array.from({ length: count }, (_, at) => ({ name: `${at}.pem`, kind: 'other' }))
      : folder === PLACE.project
        ? [{ name: 'certs', kind: 'folder' }]
        : [];
  return { home: PLACE.home, mounts: [], disk: { list, look: (path) => ({ path, kind: 'nothing' }) } };
}

function judged(count: number, denyRead = ['./**/*.pem'], platform = 'linux') {
  const machine = device({ policy: fourLocks({ filesystem: { denyRead } }) }, { platform });
  const view = (machine.users[0].view = viewWith(count));
  const input = { ...PLACE, platform: machine.platform, sources: machine.managed, view };
  return {
    messages: evaluateDevice(machine).findings.map(({ message }) => message),
    command: explain({ ...input, runtime: 'claude-code' }, { kind: 'command', target: 'make' }),
  };
}

it('names the wildcard that stops every command', () => {
  const { messages, command } = judged(4000);
  expect(messages).toEqual([expect.stringMatching(/"\.\/\*\*\/\*\.pem".* 4000 paths .*every command fails/)]);
  expect(command).toMatchObject({ outcome: 'unknown', because: [{ value: './**/*.pem' }] });
});

it('names one that only slows commands down', () => {
  const { messages, command } = judged(800);
  expect(messages).toEqual([expect.stringContaining('adds seconds')]);
  expect(command.outcome).toBe('sandboxed');
});

it.each([
  ['few matches', () => judged(100)],
  ['matches in a folder that is denied whole', () => judged(4000, ['./**/*.pem', './certs'])],
  ['macOS, which mounts nothing', () => judged(4000, undefined, 'macos')],
])('says nothing of %s', (_, judge) => {
  expect(judge()).toMatchObject({ messages: [], command: { outcome: 'sandboxed' } });
});
