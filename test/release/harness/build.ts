// Builds a released commit from this repository's history, with that commit's own build script.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHECKOUT, run } from '../../support/programs.js';

const lockfileIn = (folder: string) => readFileSync(join(folder, 'package-lock.json'), 'utf8');

async function mustRun(program: string, args: string[], cwd: string): Promise<void> {
  const { code, stdout, stderr } = await run(program, args, { cwd, env: process.env });
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} failed:\n${stdout}${stderr}`);
}

/** Whether this checkout has every package that the release ships with, at the release's version. */
function hasPackagesOf(folder: string): boolean {
  const ours = JSON.parse(lockfileIn(CHECKOUT)).packages;
  return Object.entries<any>(JSON.parse(lockfileIn(folder)).packages).every(
    ([path, { dev, version }]) => path === '' || dev || ours[path]?.version === version,
  );
}

/** Returns the release's folder. It lies under dist/, where it finds this checkout's packages and is kept. */
export async function buildRelease(commit: string, programs: string[]): Promise<string> {
  const folder = join(CHECKOUT, 'dist/releases', commit);
  const stamps = programs.map((program) => join(folder, `.built-${program}`));
  const packages = createHash('sha256').update(lockfileIn(CHECKOUT)).digest('hex');
  if (stamps.every((stamp) => existsSync(stamp) && readFileSync(stamp, 'utf8') === packages)) return folder;

  await mustRun('git', ['cat-file', '-e', `${commit}^{commit}`], CHECKOUT).catch((cause: unknown) => {
    throw new Error(
      `The released commit ${commit} is not in this checkout, so its programs cannot be built. Use a git clone, and in a shallow one run: git fetch --unshallow`,
      { cause },
    );
  });
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  await mustRun('git', ['archive', '--output', join(folder, 'source.tar'), commit], CHECKOUT);
  await mustRun('tar', ['-xf', 'source.tar'], folder);
  rmSync(join(folder, 'source.tar'));
  if (!hasPackagesOf(folder)) {
    await mustRun('npm', ['ci', '--omit=dev', '--ignore-scripts', '--prefer-offline', '--no-audit'], folder);
  }
  await mustRun(process.execPath, ['--import', 'tsx', 'scripts/build.ts', ...programs], folder);
  for (const stamp of stamps) writeFileSync(stamp, packages);
  return folder;
}
