// What only a scan shows: a managed source that outranks the agent's file, and whether the sandbox and the launcher
// work.
import { reportedTargets, type Finding } from '@lockstep/model';
import { currentPlatform } from '../../host/layout.js';
import type { Root } from '../../host/root.js';
import { installedPolicyOf } from '../../scan/scan.js';
import type { PublicTrust } from '../../state/stored-trust.js';
import type { Status } from '../status/status.js';
import { AS_ROOT, failed, notChecked, ok, type Check } from './check.js';

export function checkShadowing({ shadowedBy, findings, locks, own, sandbox, runtimes }: Status): Check {
  const name = 'shadowing';
  if (shadowedBy.length > 0) {
    const merge = remediesOf(
      findings.filter(({ file, key }) => key === '' && shadowedBy.some((source) => source.file === file)),
    );
    return failed(
      name,
      `Claude Code ignores the agent's file, because it ranks this higher: ${shadowedBy.map(({ file }) => file).join(', ')}.`,
      `${merge || 'Withdraw those settings where they came from.'} What you withdraw can go in the Lockstep policy: "lockstep policy import" reads it.`,
    );
  }
  const foreign = reportedTargets(runtimes).find(({ file }) => file.state === 'foreign');
  if (foreign) {
    const message = `Lockstep did not write ${foreign.file.path}, and leaves it alone.`;
    return failed(name, message, 'Move that file away, then run: sudo lockstep-agent sync');
  }
  const overrides = findings.filter(
    ({ scope, effect, lock, key }) => scope === 'managed' && effect === 'widens' && lock && key,
  );
  if (overrides.length > 0) {
    const message = overrides.map(({ file, key }) => `${key} in ${file} defeats a lock.`).join(' ');
    // An edit of the cache of server-managed settings would not last, and the findings know which file is one.
    return failed(name, message, remediesOf(overrides) || 'Remove those settings.');
  }
  if (own)
    return notChecked(
      name,
      "None for this account. Only root can read the other accounts' remote settings.",
      AS_ROOT,
    );
  const doubt =
    sandbox.state === 'unknown' ? sandbox : Object.values(locks).find(({ state }) => state === 'unknown');
  if (doubt) return notChecked(name, `None was found, but the scan is not conclusive: ${doubt.reason}`);
  return ok(name, "No managed source outranks the agent's file.");
}

function remediesOf(findings: readonly Finding[]): string {
  return [...new Set(findings.flatMap(({ remedy }) => remedy ?? []))].join(' ');
}

export function checkSandbox({ sandbox }: Status): Check {
  if (currentPlatform() === 'windows')
    return notChecked(
      'sandbox',
      'Native Windows has no sandbox.',
      'Run this command inside each WSL2 distribution.',
    );
  if (sandbox.state === 'available') return ok('sandbox', 'A trial command started in it, and was confined.');
  if (sandbox.state === 'unknown') return notChecked('sandbox', `It was not tried: ${sandbox.reason}.`);
  return failed('sandbox', `It cannot start: ${sandbox.reason}.`, sandbox.fix);
}

/** There is no check where the policy asks for no launcher. */
export function checkLauncher(root: Root, loaded: PublicTrust): Check[] {
  const launcher = loaded.state === 'verified' ? installedPolicyOf(root, loaded.trust)?.launcher : undefined;
  if (!launcher) return [];
  if (!('failure' in launcher)) return [ok('launcher', 'It is as the agent wrote it, and passed its trial.')];
  const fix = `${launcher.changed ? 'Run' : 'Mend that, then run'}: sudo lockstep-agent sync`;
  return [failed('launcher', `Nothing confines hooks and MCP servers: ${launcher.failure}.`, fix)];
}
