import { existsSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, extname, join, resolve } from 'node:path';
import { isDropInName } from '@lockstep/targets';
import {
  importPolicy,
  MAX_IMPORT_BYTES,
  type Imported,
  type ImportFile,
  type ImportNote,
} from '@lockstep/policy';
import { answer, CommandError, plain, wantsJson } from '@lockstep/terminal';
import type { Command } from 'commander';
import { readStart, whyUnreadable } from '../policy-files/read.js';

const [BASE, DROP_INS] = ['managed-settings.json', 'managed-settings.d'];

export function addImportCommand(policy: Command): void {
  policy
    .command('import')
    .description('turn existing managed settings into a policy with the same effect; needs no server')
    .argument(
      '<path>',
      "a managed folder, a .json, .plist, .mobileconfig or .reg file, or Codex's requirements.toml",
    )
    .option('--out <file>', 'write the policy to this new file (default: stdout)')
    .option('--name <name>', 'the name of the policy (default: that of --out, or "imported")')
    .action((path: string, { out, name }: { out?: string; name?: string }, command: Command) => {
      const fromFile = basename(out ?? '', extname(out ?? ''))
        .replace(/[^\p{L}\p{N}._-]+/gu, '-')
        .replace(/^[._-]+/, '');
      const { policy: text, notes } = importPath(path, name ?? (fromFile || 'imported'));
      if (out !== undefined) writeNew(out, text);
      if (wantsJson(command)) return answer(command, { policy: text, notes }, () => '');
      for (const { file, key, message } of notes)
        process.stderr.write(`${plain([file, key, message].filter(Boolean).join(': '))}\n`);
      process.stdout.write(
        out === undefined ? text : `Wrote ${plain(out)}. Next: lockstep policy check ${plain(out)}\n`,
      );
    });
}

function writeNew(file: string, text: string): void {
  try {
    writeFileSync(file, text, { flag: 'wx' });
  } catch (error) {
    const exists = (error as NodeJS.ErrnoException).code === 'EEXIST';
    throw new CommandError(
      'unwritable',
      `${file}: ${exists ? 'It exists already; name a new file.' : whyUnreadable(error)}`,
    );
  }
}

function importPath(path: string, name: string): Imported {
  const read = (file: string): ImportFile => ({
    file,
    bytes: Buffer.from(readStart(file, MAX_IMPORT_BYTES + 1)),
  });
  try {
    if (!statSync(path).isDirectory()) return importPolicy(name, read(path));
    const { files, skipped } = managedFiles(
      basename(resolve(path)) === DROP_INS ? dirname(resolve(path)) : path,
    );
    const ofCodex = join(path, 'requirements.toml');
    if (files.length === 0 && existsSync(ofCodex)) return importPolicy(name, read(ofCodex));
    const { policy, notes } = importPolicy(name, { folder: path, files: files.map(read) });
    return { policy, notes: [...skipped, ...notes] };
  } catch (error) {
    const { syscall, path: file = path } = error as NodeJS.ErrnoException;
    throw syscall === undefined ? error : new CommandError('unreadable', `${file}: ${whyUnreadable(error)}`);
  }
}

/** The files that the client reads, in its order, and a note for everything else in the folder. */
function managedFiles(folder: string): { files: string[]; skipped: ImportNote[] } {
  const dropIns = join(folder, DROP_INS);
  const candidates = [
    ...readdirSync(folder)
      .filter((name) => name !== DROP_INS)
      .sort()
      .map((name) => ({ file: join(folder, name), named: name === BASE })),
    ...(existsSync(dropIns) ? readdirSync(dropIns) : [])
      .sort()
      .map((name) => ({ file: join(dropIns, name), named: isDropInName(name) })),
  ];
  const files = candidates
    .filter(({ file, named }) => named && statSync(file, { throwIfNoEntry: false })?.isFile())
    .map(({ file }) => file);
  const message = 'Left out: the client reads no managed settings from it.';
  return {
    files,
    skipped: candidates
      .filter(({ file }) => !files.includes(file))
      .map(({ file }) => ({ file, key: '', message })),
  };
}
