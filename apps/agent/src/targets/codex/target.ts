// The Codex CLI on a device. Its policy is one file, `requirements.toml`.
import { hiddenStateOn } from '@lockstep/settings';
import { CODEX_MARK } from '@lockstep/targets';
import { currentPlatform } from '../../host/layout.js';
import { activityHookOf } from '../activity-hook.js';
import { ClaimedFile } from '../claimed-file.js';
import type { OptionalTarget } from '../target.js';
import { textsInForce, withHidden } from './requirements-text.js';

const PATH =
  process.platform === 'win32'
    ? String.raw`C:\ProgramData\OpenAI\Codex\requirements.toml`
    : '/etc/codex/requirements.toml';

const requirements = new ClaimedFile('codex', PATH, CODEX_MARK);

export const codex: OptionalTarget = {
  clientName: 'Codex CLI',
  file: PATH,
  keptFiles: [PATH],
  texts(policy, root) {
    const platform = currentPlatform();
    return textsInForce(
      { settings: withHidden(policy.settings, hiddenStateOn(platform, policy)) },
      platform,
      activityHookOf(root),
    );
  },
  keep: (installer, policy) =>
    installer.attempt(PATH, () => requirements.keep(installer, codex.texts(policy, installer.root)[0])),
  remove: (root, { written }) => requirements.release(root, written),
  openScanner: async (context) => (await import('./scan.js')).codexScanner(requirements, context),
};
