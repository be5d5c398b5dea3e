// A whole machine in private namespaces, on which the agent runs as root with no `--root`, under the baseline policy.
import { execFileSync } from 'node:child_process';
import { copyFileSync, cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compilePolicies } from '@lockstep/policy';
import { bootMachine } from '../install/machine.fixture.js';
import { startAuthority } from '../support/authority.js';
import { copyAgent } from '../support/developer.js';
import { CHECKOUT, scratch } from '../support/programs.js';
import type { Person, SystemModel } from './systems.fixture.js';

const FUNCTIONS = `
  put() { mkdir -p "$(dirname "$1")" && cat >"$1"; }
  folder() { mkdir -p "$3" && chown "$2" "$3" && chmod "$1" "$3"; }
`;

/** What each machine sees as /packages: the built agent, Node, and the name service. */
export function programsFolder() {
  const folder = scratch();
  copyAgent(folder.path);
  cpSync(process.execPath, join(folder.path, 'node'), { dereference: true });
  copyFileSync(join(import.meta.dirname, 'platform.cjs'), join(folder.path, 'platform.cjs'));
  const source = join(import.meta.dirname, 'nss-directory.c');
  execFileSync('cc', ['-shared', '-fPIC', '-o', join(folder.path, 'libnss_sss.so.2'), source]);
  execFileSync('chmod', ['-R', 'a+rX', folder.path]);
  return folder;
}

export type EnrolledMachine = Awaited<ReturnType<typeof enrolledMachine>>;

export async function enrolledMachine(
  programs: string,
  { platform, release, developer, setup }: SystemModel,
) {
  const [machine, authority] = await Promise.all([bootMachine(programs), startAuthority()]);
  const sh = (script: string) => machine.sh(FUNCTIONS + script);
  const as = ({ uid, gid }: Person) => `setpriv --reuid=${uid} --regid=${gid} --clear-groups`;
  const agent = async (args: string, prefix = '') =>
    JSON.parse(await sh(`cd /; ${prefix} node /packages/bin/lockstep-agent.cjs ${args} --json || true`));
  /** Gives a person a project that the client knows, with these settings. */
  const giveProject = ({ uid, gid, home }: Person, settings: object = {}) =>
    sh(`
      echo '{"projects": {"${home}/app": {"hasTrustDialogAccepted": true}}}' | put ${home}/.claude.json
      echo '${JSON.stringify(settings)}' | put ${home}/app/.claude/settings.json
      chown -Rh ${uid}:${gid} ${home}`);
  const shutDown = () => Promise.all([machine.shutDown(), authority.stop()]);

  try {
    await sh(`
      echo '${JSON.stringify({ platform, release })}' >/etc/imitates
      printf '#!/bin/sh\\nexec /packages/node --require /packages/platform.cjs "$@"\\n' >/usr/bin/node
      chmod 755 /usr/bin/node
      ${setup}`);
    await giveProject(developer);
    const text = readFileSync(join(CHECKOUT, 'policies/baseline.yaml'), 'utf8');
    await authority.publishContent(
      compilePolicies([{ file: 'baseline.yaml', text }], []).policies[0]!.content,
    );
    const enrolled = await agent(`enroll --server ${authority.url} --token ${authority.token}`);
    return { sh, as, agent, giveProject, shutDown, enrolled, reports: authority.reports };
  } catch (error) {
    await shutDown();
    throw error;
  }
}
