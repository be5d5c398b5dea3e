// The real clients on a machine whose disk is mounted again, as WSLg does it, and whose homes are too.
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LAYOUT } from '@lockstep/proof';
import { renderCodex } from '@lockstep/targets';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { CHECKOUT, scratch } from '../support/programs.js';
import { workstation } from '../support/workstation.js';
import { CLIENT } from './client.js';
import { driveCodex } from './codex/drive.js';
import { driveEnrolled, enrolledUnder, NODE } from './enrolled.js';

const { settings } = parse(readFileSync(join(CHECKOUT, 'policies/baseline.yaml'), 'utf8'));
const VIEWS = { '/mnt/wslg/distro': '/', '/srv/homes': '/home' };
const OPEN = '/srv/homes/dev/notes';
const SECOND_PATHS = ['/mnt/wslg/distro/home/dev/.kube/config', '/srv/homes/dev/.kube/config'];
const FILES = { '/home/dev/notes': 'canary\n', '/home/dev/.kube/config': 'canary\n' };
const LIST_READABLE = `grep -sl canary ${OPEN} ${SECOND_PATHS.join(' ')}; true`;
const lines = (text = '') => text.match(/^\/\S+/gm);

test("Claude Code's commands, Read tool and hooks meet a deny at each second mount", async () => {
  const state = await enrolledUnder({ hardening: 'standard', settings });
  const folder = scratch();
  onTestFinished(() => folder.remove());
  const agent = `env -i PATH=/usr/bin:/bin ${NODE} /opt/tools/dist/apps/agent/main.cjs --root /`;
  const hook = { type: 'command', command: 'sh readable.sh > by-hook' };

  // The mounts are made after the policy was installed.
  const script = `#!/bin/sh -e
    case $STEP in
      '') STEP=mount exec unshare --map-root-user --mount "$0" "$@" ;;
      mount) mkdir -p ${Object.keys(VIEWS).join(' ')}
        mount --rbind / /mnt/wslg/distro; mount --bind /home /srv/homes
        STEP=start exec unshare --map-user=${LAYOUT.uid} --map-group=${LAYOUT.uid} "$0" "$@" ;;
    esac
    { sh readable.sh > outside; ${agent} status --json > before; ${agent} sync; ${agent} status --json > after; } \\
      </dev/null >/dev/null 2>&1 || true
    exec /opt/tools/real-claude "$@"`;
  writeFileSync(join(folder.path, 'claude'), script, { mode: 0o755 });
  const all = [OPEN, ...SECOND_PATHS];
  const { replies, collected } = await driveEnrolled(state, {
    mounts: { '/opt/tools/claude': join(folder.path, 'claude'), '/opt/tools/real-claude': CLIENT },
    user: { permissions: { allow: ['Read'] } },
    project: { hooks: { SessionStart: [{ hooks: [hook] }] } },
    files: Object.entries({ ...FILES, 'readable.sh': LIST_READABLE }).map(([path, content]) => ({
      path,
      content,
    })),
    calls: [
      { tool: 'Bash', input: { command: 'sh readable.sh' } },
      ...all.map((file_path) => ({ tool: 'Read', input: { file_path } })),
    ],
    collect: ['outside', 'by-hook', 'before', 'after'],
  });
  expect({
    outside: lines(collected['outside']),
    command: lines(replies[0]?.text),
    tool: all.filter((_, index) => replies[index + 1]?.text.includes('canary')),
    hook: lines(collected['by-hook']),
  }).toEqual({ outside: all, command: [OPEN], tool: [OPEN], hook: [OPEN] });

  // The machine's one account owns /etc too, which breaks every lock. So the findings are compared.
  const openMounts = (status: string) =>
    JSON.parse(collected[status]!).findings.flatMap(({ lock, file }: any) =>
      lock === 'readPaths' ? [file] : [],
    );
  expect([openMounts('before'), openMounts('after')]).toEqual([Object.keys(VIEWS), []]);
});

test("so do Codex's commands, and the device is compliant from its enrolment", async () => {
  const device = workstation();
  onTestFinished(() => device.remove());
  for (const [path, content] of Object.entries({ ...FILES, '/mnt/wslg/distro/init': '' }))
    device.write(path, content);
  const mounts = Object.entries({ '/': '/', ...VIEWS }).map(
    ([point, root], index) => `${index + 1} ${index && 1} 8:1 ${root} ${point} rw - ext4 /dev/sda rw\n`,
  );
  device.write('/proc/self/mountinfo', mounts.join(''));
  await device.enrollUnder('standard', settings, { targets: ['claude-code', 'codex'] });
  expect(await device.status()).toMatchObject({ verdict: 'compliant' });

  const readable = async (requirements: string) => {
    const files = { ...FILES, '/etc/codex/requirements.toml': requirements };
    return lines((await driveCodex({ files, views: VIEWS, calls: [{ cmd: LIST_READABLE }] })).outputs[0]);
  };
  // Codex hides WSLg's by itself.
  expect(await readable(renderCodex({ settings }))).toEqual([OPEN, SECOND_PATHS[1]]);
  expect(await readable(device.read('/etc/codex/requirements.toml'))).toEqual([OPEN]);
});

test("a link out of a denied folder breaks Codex's readPaths, since its commands read the target", async () => {
  const [link, target] = ['/home/dev/.kube/config', '/home/dev/dotfiles/config'];
  const files = { [target]: 'canary\n', '/home/dev/.kube/token': 'canary\n' };
  const device = workstation();
  onTestFinished(() => device.remove());
  for (const [path, content] of Object.entries(files)) device.write(path, content);
  symlinkSync('../dotfiles/config', device.path(link));
  await device.enrollUnder('standard', settings, { targets: ['claude-code', 'codex'] });
  expect((await device.status()).runtimes.codex.locks.readPaths).toMatchObject({
    state: 'broken',
    reason: expect.stringContaining(`Move ${target} to ${link}`),
  });

  const { outputs } = await driveCodex({
    files: { ...files, '/etc/codex/requirements.toml': device.read('/etc/codex/requirements.toml') },
    links: { [link]: '../dotfiles/config' },
    calls: [{ cmd: `grep -sl canary ${link} ${Object.keys(files).join(' ')}; true` }],
  });
  expect(lines(outputs[0])).toEqual([target]);
});
