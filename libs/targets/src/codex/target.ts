// The Codex CLI. A policy's settings are translated for it, as far as its requirements can express them.
import { SAMPLE_FILE, sampleFolders, type Target } from '../target.js';
import { checkCodex } from './check.js';
import { diffCodex } from './diff.js';
import { codexExplainer } from './explain.js';
import { codexLocks, NO_USER, type CodexDevice } from './locks.js';
import { renderCodex } from './render.js';

export const codex: Target = {
  check: checkCodex,
  diff: diffCodex,
  render: renderCodex,
  evaluate({ settings, learn }, { platform, sandbox = { state: 'available' }, clients = [] }) {
    const device: CodexDevice = {
      platform,
      settings,
      learn,
      file: { path: SAMPLE_FILE, state: 'installed' },
      closed: undefined,
      writable: [],
      sandbox,
      outranking: [],
      clients,
      gaps: [],
    };
    const { home, project } = sampleFolders(platform);
    const user = { ...NO_USER, home };
    return { locks: () => codexLocks(device, user), explain: codexExplainer(device, user, project) };
  },
};
