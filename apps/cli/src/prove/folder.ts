// A bundle on disk.
import {
  accessSync,
  constants,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { BUNDLE_LIMITS, BUNDLE_PATH, MANIFEST, type BundleFiles } from '@lockstep/proof';
import { CommandError } from '@lockstep/terminal';
import { whyUnreadable } from '../policy-files/read.js';

const FOLDERS = ['policies', 'transcripts'];
/** What file managers leave behind. */
const LITTER = /^(\.DS_Store|\._.*|Thumbs\.db|desktop\.ini)$/;

/** No link is followed, and only a bundle's own folders are entered. */
function entriesIn(folder: string, prefix = ''): { path: string; isFile: boolean }[] {
  return readdirSync(join(folder, prefix), { withFileTypes: true })
    .filter(({ name }) => !LITTER.test(name))
    .flatMap((entry) =>
      entry.isDirectory() && FOLDERS.includes(prefix + entry.name)
        ? entriesIn(folder, `${entry.name}/`)
        : [{ path: prefix + entry.name, isFile: entry.isFile() }],
    );
}

/** What is no file of a bundle is listed unread, for the verifier to name. */
export function readBundle(folder: string): BundleFiles {
  const refusal = (why: string): CommandError =>
    new CommandError('not-a-bundle', `Cannot verify ${folder}. ${why}`);
  try {
    const entries = entriesIn(folder);
    if (!entries.some(({ path, isFile }) => isFile && BUNDLE_PATH.test(path)))
      throw refusal('It holds no proof. Name the folder that "lockstep prove --out" wrote.');
    let bytes = 0;
    return new Map(
      entries.map(({ path, isFile }) => {
        if (!isFile || !BUNDLE_PATH.test(path)) return [path, Buffer.alloc(0)];
        bytes += statSync(join(folder, path)).size;
        if (bytes > BUNDLE_LIMITS.bytes || entries.length > BUNDLE_LIMITS.files)
          throw refusal('It is larger than any proof.');
        return [path, readFileSync(join(folder, path))];
      }),
    );
  } catch (error) {
    throw error instanceof CommandError ? error : refusal(whyUnreadable(error));
  }
}

/** Makes sure, before any probe runs, that the folder is new, empty or an earlier bundle. Returns that bundle's files. */
export function claimFolder(folder: string): string[] {
  const refusal = (why: string): CommandError =>
    new CommandError('bad-output-folder', `Cannot write the proof to ${folder}. ${why}`);
  let entries: ReturnType<typeof entriesIn>;
  try {
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
    entries = entriesIn(folder);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw refusal(code === 'EEXIST' || code === 'ENOTDIR' ? 'A file is in the way.' : message);
  }
  const paths = entries.map(({ path }) => path);
  const isBundle = paths.includes(MANIFEST) && paths.includes('matrix.json');
  const foreign = entries.find(({ path, isFile }) => !isBundle || !isFile || !BUNDLE_PATH.test(path));
  if (foreign)
    throw refusal(`It holds ${foreign.path}, which is no part of a proof. Name a new or empty folder.`);
  return paths;
}

export function writeBundle(folder: string, files: BundleFiles): void {
  // A bundle may come from a server, and its names must not lead out of the folder.
  const foreign = [...files.keys()].find((path) => !BUNDLE_PATH.test(path));
  if (foreign !== undefined) throw new CommandError('not-a-bundle', `${foreign} is no part of a proof.`);
  for (const path of claimFolder(folder)) rmSync(join(folder, path));
  for (const [path, content] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content, { flag: 'wx' });
  }
}
