// The self-test's two scans: of this machine, and of a made-up one before and after a user overrides its policy.
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Availability, Locks, PolicyContent } from '@lockstep/model';
import { count } from '@lockstep/terminal';
import { callingAccount } from '../../../host/accounts.js';
import { LAYOUT } from '../../../host/layout.js';
import { Root } from '../../../host/root.js';
import { scan, type Scan } from '../../../scan/scan.js';
import { failed, notChecked, ok, type Check } from '../check.js';
import { causeOfDoubt, type Scrub } from './scrub.js';

export const REPORT_IT = 'Attach this result to a bug report.';
const SEE_STATUS = `"lockstep-agent status" names the cause and its fix. If that is wrong: ${REPORT_IT.toLowerCase()}`;
const MAX_CAUSES = 5;
const HOME = '/home/self-test';
const USER_FILE = `${HOME}/.claude/settings.json`;

/** On Windows `failIfUnavailable` is never known, because access lists are not read. That is no fault of the scan. */
function doubtIn({ failIfUnavailable, ...others }: Locks): string | undefined {
  const judged = [...Object.values(others), ...(process.platform === 'win32' ? [] : [failIfUnavailable])];
  return judged.find(({ state }) => state === 'unknown')?.reason;
}

/** Its control is the caller's own account, which the system names by another way than the scan lists accounts. */
export function judgeScan(root: Root, { device, accounts }: Scan, scrub: Scrub): Check {
  const name = 'scan';
  const doubt = doubtIn(device.evaluation.locks);
  if (doubt) return failed(name, `It cannot judge this machine. ${scrub(doubt)}`, SEE_STATUS);

  const caller = callingAccount(root);
  // Windows has no uids, and spells a folder in either case.
  const own = accounts.filter(({ account }) => account.home.toLowerCase() === caller?.home.toLowerCase());
  const found = `It found ${count(accounts.length, 'account')}`;
  if (caller && own.length === 0 && existsSync(root.host(caller.home)))
    return failed(name, `${found}, but not the one that runs this command.`, REPORT_IT);
  if (accounts.length === 0) {
    return root.folder === null
      ? failed(name, 'It found no account.', REPORT_IT)
      : notChecked(name, 'The folder given with --root has no account to scan.');
  }

  const judged = root.callerIsRoot ? accounts : own;
  const doubts = judged.flatMap(({ evaluation }) => doubtIn(evaluation.locks) ?? []);
  if (doubts.length > 0) {
    const causes = [...new Set(doubts.map((reason) => causeOfDoubt(reason, scrub)))].slice(0, MAX_CAUSES);
    return failed(name, `${found}, and cannot judge ${doubts.length}. ${causes.join(' ')}`, SEE_STATUS);
  }
  const projects = judged.reduce((sum, each) => sum + each.projects, 0);
  const clients = [device, ...judged].flatMap((each) => each.clients);
  const versions = [
    ...new Set(clients.map(({ version }) => /^[\d.]+/.exec(version ?? '')?.[0] ?? 'unknown')),
  ];
  const isUnmanaged = Object.values(device.evaluation.locks).every(({ state }) => state === 'off');
  return ok(
    name,
    [
      `${found}, ${count(projects, 'project')} and ${count(clients.length, 'client')}${versions.length > 0 ? ` (${versions.join(', ')})` : ''}.`,
      ...(root.callerIsRoot ? [] : ['Only root can read the other accounts.']),
      ...(isUnmanaged ? ['No policy asks for a lock here, so none was judged.'] : []),
    ].join(' '),
  );
}

export function judgeClientSandbox(sandbox: Availability, scrub: Scrub): Check {
  const name = 'client-sandbox';
  if (sandbox.state === 'available')
    return ok(
      name,
      'A trial command was confined by the programs that Claude Code uses. The client was not run.',
    );
  const why = scrub(sandbox.reason);
  return sandbox.state === 'unknown'
    ? notChecked(name, `It was not tried: ${why}.`)
    : failed(name, `It cannot start: ${why}.`, sandbox.fix);
}

/** The first scan is the control: it must find nothing. */
export async function tryOverride({ settings }: PolicyContent): Promise<Check> {
  const name = 'override';
  let folder: string | undefined;
  try {
    const root = Root.open((folder = mkdtempSync(join(tmpdir(), 'lockstep-self-test-'))));
    const write = (path: string, text: string): void => {
      mkdirSync(dirname(root.place(path)), { recursive: true, mode: 0o755 });
      writeFileSync(root.place(path), text, { mode: 0o644 });
    };
    const broken = async (userSettings: object): Promise<boolean | undefined> => {
      write(USER_FILE, JSON.stringify(userSettings));
      const { evaluation } = (await scan(root, null, { readOnly: true })).accounts[0] ?? {};
      const isNamed = evaluation?.findings.some(
        ({ file, effect }) => file === USER_FILE && effect === 'widens',
      );
      return isNamed && evaluation?.locks.sandbox.state === 'broken';
    };
    write('/etc/passwd', `self-test:x:${process.geteuid?.()}:${process.getegid?.()}::${HOME}:/bin/sh\n`);
    write(LAYOUT.managedFile, JSON.stringify(settings));
    if ((await broken({})) !== false)
      return failed(
        name,
        'The scan of a made-up account with no settings did not come out clean.',
        REPORT_IT,
      );
    return (await broken({ sandbox: { excludedCommands: ['self-test'] } }))
      ? ok(name, 'The scan passed a made-up account, then found the setting that broke its lock.')
      : failed(name, "The scan missed a made-up account's override.", REPORT_IT);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === undefined) throw error;
    return failed(name, `No scratch folder could be written (${code}).`, 'Set TMPDIR to a folder with room.');
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true });
  }
}
