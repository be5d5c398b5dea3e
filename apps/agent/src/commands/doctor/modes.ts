// The owners and modes of the agent's files, and of the folders that it shares with the client.
import { statSync, type Stats } from 'node:fs';
import { quote } from 'shell-quote';
import { LAYOUT } from '../../host/layout.js';
import type { Root } from '../../host/root.js';
import { STATE } from '../../state/files.js';
import { SETTINGS_FILE } from '../enroll/sources.js';
import { AS_ROOT, failed, notChecked, ok, type Check } from './check.js';

const PROGRAM_FOLDER = '/opt/lockstep';

/** Root's to write, and anyone's to read. */
const PUBLIC = [
  PROGRAM_FOLDER,
  `${PROGRAM_FOLDER}/lockstep-agent`,
  LAYOUT.managedFolder,
  LAYOUT.dropInFolder,
  LAYOUT.managedFile,
  LAYOUT.stateFolder,
  LAYOUT.publicFolder,
  STATE.device,
  STATE.publicTrust,
  STATE.summary,
  STATE.result,
];
/** Root's alone. */
const SECRET = [SETTINGS_FILE, LAYOUT.privateFolder, STATE.identity, STATE.privateTrust, STATE.ledger];

export function checkModes(root: Root): Check {
  if (process.platform === 'win32') return notChecked('files', 'Windows access lists are not read.');
  const faults: { message: string; fix: string }[] = [];
  const hidden: string[] = [];
  let seen = 0;
  for (const path of [...PUBLIC, ...SECRET]) {
    try {
      faults.push(...faultsOf(root, path, statSync(root.host(path))));
      seen++;
    } catch (error) {
      const { code = '' } = error as NodeJS.ErrnoException;
      if (!['ENOENT', 'ENOTDIR'].includes(code)) hidden.push(path);
    }
  }
  const unseen = hidden.length > 0 ? [`This account cannot see ${hidden.join(', ')}.`] : [];
  if (faults.length > 0) {
    const message = [...faults.map((fault) => fault.message), ...unseen].join(' ');
    return failed('files', message, faults.map(({ fix }) => fix).join(' && '));
  }
  if (hidden.length > 0) return notChecked('files', `${unseen.join('')} The others are right.`, AS_ROOT);
  return seen > 0
    ? ok('files', 'Owners and modes are right.')
    : notChecked('files', 'The agent has no files here.');
}

function faultsOf(root: Root, path: string, stats: Stats): { message: string; fix: string }[] {
  const mode = stats.mode & 0o777;
  const readers = stats.isDirectory() ? 0o055 : 0o044;
  const wanted = SECRET.includes(path) ? mode & 0o700 : (mode & 0o755) | readers;
  const [actual, proper] = [mode, wanted].map((bits) => bits.toString(8).padStart(4, '0'));
  return [
    ...(root.standsForRoot(stats.uid)
      ? []
      : [{ message: `${path} belongs to uid ${stats.uid}.`, fix: quote(['sudo', 'chown', 'root', path]) }]),
    ...(mode === wanted
      ? []
      : [{ message: `${path} has mode ${actual}.`, fix: `sudo chmod ${proper} ${quote([path])}` }]),
  ];
}
