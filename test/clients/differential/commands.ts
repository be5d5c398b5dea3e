import { LAYOUT, type Probe } from '@lockstep/proof';
import { append, type Draft } from './draft.js';

const PATTERNS = ['tool', 'tool *', 'tool *', 'tool:*', 'tool push', 'tool push *', 'tool*', 'tool * --all'];
const ODD_PATTERNS = ['*', 'Tool *', ' tool * ', 'other *', '* push', 'tool push:*', LAYOUT.probeCommand];
const LINES = [
  'tool',
  'tool push',
  'tool push --all',
  'tool  push',
  'toolbox push',
  'other push',
  'tool "push"',
  'tool push && other run',
  'tool push | tool log',
  'tool push; tool',
  'tool push 2>&1',
  'MODE=1 tool push',
  'LANG=C tool push',
  'tool push > out.txt',
];

/** Adds `excludedCommands`, and returns command lines that may match them. */
export function addExclusions(draft: Draft, count: number): Probe[] {
  const { dice } = draft;
  for (let made = 0; made < count; made++) {
    append(draft.file(40), 'sandbox.excludedCommands', dice.pick(dice.chance(75) ? PATTERNS : ODD_PATTERNS));
  }
  return (count === 0 ? [] : dice.some(LINES, 3)).map((target) => ({ kind: 'command', target }));
}
