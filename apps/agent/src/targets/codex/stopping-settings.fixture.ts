// Setups with which Codex does or does not start in ~/project. test/clients runs the real one in each.
import { renderCodex } from '@lockstep/targets';
import type { Tree } from '../clients.fixture.js';

export const SETTINGS = {
  sandbox: {
    enabled: true,
    failIfUnavailable: true,
    network: { allowManagedDomainsOnly: true },
    filesystem: { allowManagedReadPathsOnly: true, denyRead: ['~/secrets'] },
  },
};

export const CONFIG = '~/.codex/config.toml';
export const BASE: Tree = {
  '/etc/codex/requirements.toml': renderCodex({ settings: SETTINGS }),
  '~/project/README.md': '',
  '~/secrets/inner/note': '',
  '~/dotfiles/codex/config.toml': '',
};

export const FULL = 'sandbox_mode = "danger-full-access"\n';
export const NEVER = 'approval_policy = "never"\n';
const WRITING = 'sandbox_mode = "workspace-write"\n';
const TRUSTED = '[projects."/home/dev/project"]\ntrust_level = "trusted"\n';
const LINK = '-> /home/dev/dotfiles/codex';
const OF_PROJECT = '~/project/.codex/config.toml';

/** Each with the file that its finding names, or null where Codex starts. */
export const SETUPS: [name: string, tree: Tree, cause: string | null][] = [
  ['full access and no prompts', { [CONFIG]: FULL + NEVER }, CONFIG],
  ['full access alone', { [CONFIG]: FULL }, null],
  ['no prompts alone', { [CONFIG]: WRITING + NEVER }, null],
  [
    'the full-access profile and no prompts',
    { [CONFIG]: `default_permissions = ":danger-full-access"\n${NEVER}` },
    CONFIG,
  ],
  ["the system's no prompts", { [CONFIG]: FULL, '/etc/codex/config.toml': NEVER }, CONFIG],
  ["a trusted project's full access", { [CONFIG]: NEVER + TRUSTED, [OF_PROJECT]: FULL }, OF_PROJECT],
  ["an unlisted project's full access", { [CONFIG]: NEVER, [OF_PROJECT]: FULL }, null],
  [
    'a grant in a denied path',
    {
      [CONFIG]:
        'default_permissions = "mine"\npermissions.mine.filesystem = { ":root" = "read", "~/secrets/inner" = "read" }',
    },
    CONFIG,
  ],
  ['a linked .codex in the project', { [CONFIG]: TRUSTED, '~/project/.codex': LINK }, '~/project/.codex'],
  ['a linked .agents in the project', { [CONFIG]: TRUSTED, '~/project/.agents': LINK }, '~/project/.agents'],
  ['a linked .git in the project', { [CONFIG]: TRUSTED, '~/project/.git': LINK }, '~/project/.git'],
  [
    'a linked .codex in a read-only project',
    { [CONFIG]: `sandbox_mode = "read-only"\n${TRUSTED}`, '~/project/.codex': LINK },
    null,
  ],
  ['a linked ~/.codex', { '~/.codex': LINK, '~/dotfiles/codex/config.toml': TRUSTED }, null],
  [
    'a linked ~/.codex in a writable home',
    {
      '~/.codex': LINK,
      '~/.ssh/key': '',
      '~/dotfiles/codex/config.toml': `${WRITING}sandbox_workspace_write.writable_roots = ["/home/dev"]`,
    },
    '~/.codex',
  ],
  ['a ~/.codex that leads nowhere', { '~/.codex': '-> /home/dev/gone' }, '~/.codex'],
];
