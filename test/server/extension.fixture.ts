import type { Extension, Survey } from '@lockstep/model';

/** What the agent that was released before extensions lists. */
export const OLDER_FEATURES = ['exceptions', 'codex'];

export const extension = (name: string, more: Partial<Extension> = {}): Extension => ({
  kind: 'mcp',
  name,
  program: 'npx',
  start: 'shell',
  user: 'dev',
  scope: 'user',
  file: '/home/dev/.claude.json',
  state: 'confined',
  ...more,
});

/** With no `extensions`, as an older agent makes it. */
export const surveyOf = (extensions?: Extension[], omittedExtensions?: number): Survey => ({
  sandbox: { state: 'available' },
  clients: [],
  shadowedBy: [],
  outside: [],
  accounts: 1,
  projects: 1,
  omittedFindings: 0,
  extensions,
  omittedExtensions,
});
