import { dirname, join } from 'node:path';
import { isSelfContained } from '@lockstep/runtime';
import type { Root } from './root.js';

/** What starts the agent on this root from a script: a program's absolute path, and its first arguments. */
export function agentCommand(root: Pick<Root, 'flag'>): string[] {
  return [
    // On macOS the daemon is a copy that only root may run.
    ...(isSelfContained()
      ? [join(dirname(process.execPath), 'lockstep-agent')]
      : [process.execPath, join(__dirname, 'main.cjs')]),
    ...(root.flag === undefined ? [] : ['--root', root.flag]),
  ];
}
