// The recipe folder for a macOS package, and on a Mac the package itself.
import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { ProgramFolder } from './program-folder.js';
import { runTool } from './tool.js';

const DAEMON = 'dev.lockstep.agent.plist';

export async function buildPkg(program: ProgramFolder): Promise<string[]> {
  const script = writeRecipe(program);
  if (process.platform !== 'darwin') return [script];
  await runTool('/bin/sh', [script]);
  return [`${program.folder}.pkg`];
}

/** Returns the script that builds the package from it. */
function writeRecipe({ folder, version }: ProgramFolder): string {
  const recipe = `${folder}-recipe`;
  const installed = join(recipe, 'root/opt/lockstep');
  const add = (source: string, mode: number, target = source): void => {
    const text = readFileSync(join('deploy/macos', source), 'utf8')
      .replaceAll('@NAME@', basename(folder))
      .replaceAll('@VERSION@', version);
    const file = join(recipe, target);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
    chmodSync(file, mode);
  };

  rmSync(recipe, { recursive: true, force: true });
  cpSync(folder, installed, { recursive: true });
  // Whoever can execute the file that holds Full Disk Access can lend it to a command of theirs, through `run`.
  cpSync(join(folder, 'lockstep-agent'), join(installed, 'lockstep-daemon'));
  chmodSync(join(installed, 'lockstep-daemon'), 0o700);
  for (const name of ['build.sh', 'scripts/preinstall', 'scripts/postinstall']) add(name, 0o755);
  for (const name of ['distribution.xml', 'entitlements.plist']) add(name, 0o644);
  add(DAEMON, 0o644, `root/Library/LaunchDaemons/${DAEMON}`);
  add('uninstall.sh', 0o755, 'root/opt/lockstep/uninstall.sh');
  const names = readdirSync(installed, { recursive: true, encoding: 'utf8' }).toSorted().toReversed();
  writeFileSync(join(installed, 'FILES'), `${names.join('\n')}\n`);
  return join(recipe, 'build.sh');
}
