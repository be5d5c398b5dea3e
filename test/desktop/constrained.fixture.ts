// PowerShell in Constrained Language Mode, which application control imposes on Windows.
import type { Commands } from '../../apps/agent/src/host/system-programs.js';
import { pwsh } from '../support/powershell.js';

/** Fails unless the mode has really taken hold. */
export const CONSTRAIN = `
$ExecutionContext.SessionState.LanguageMode = 'ConstrainedLanguage'
if (Invoke-Expression 'try { [Math]::Min(1, 2) } catch {}') { throw 'PowerShell is not constrained.' }`;

/** Runs `script` in that mode, after `standIns` have been defined. */
export const constrained = (standIns: string, script: string) =>
  pwsh(['-Command', `${standIns}${CONSTRAIN}\nInvoke-Expression $env:SCRIPT`], { env: { SCRIPT: script } });

/** The script that `read` gives PowerShell. */
export function scriptOf(read: (run: Commands) => unknown): string {
  let script = '';
  try {
    read((_, args) => (script = Buffer.from(args.at(-1)!, 'base64').toString('utf16le')));
  } catch {
    // It got its own script for an answer.
  }
  return script;
}
