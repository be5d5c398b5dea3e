// The settings that the form offers. Any other is for the text.
import type { Edit, KeyPath } from '@lockstep/editing';
import type { JsonObject, LockName } from '@lockstep/model';
import type { DraftCheck } from '@lockstep/protocol';

/** What every part of the form is given. The text is the only state: the form reads it and edits it. */
export interface FormModel {
  policy: JsonObject;
  check: DraftCheck | undefined;
  /** Returns why the edits could not be made, if so. */
  edit: (...edits: Edit[]) => string | null;
}

export function errorAt({ check }: FormModel, path: KeyPath): string | undefined {
  const key = path
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`))
    .join('')
    .slice(1);
  return check?.problems.find(
    ({ severity, path: at }) =>
      severity === 'error' && at.startsWith(key) && /^($|[.[])/.test(at.slice(key.length)),
  )?.message;
}

export interface ListSetting {
  key: string;
  label: string;
  sample: string;
  /** Several may be typed at once, with spaces or commas between them. */
  hosts?: true;
}

export const LOCK_FIELDS: Record<LockName, { key: string; description: string; lists: ListSetting[] }> = {
  sandbox: {
    key: 'sandbox.enabled',
    description: 'Commands run in the sandbox, and nobody can turn it off.',
    lists: [{ key: 'sandbox.excludedCommands', label: 'Commands outside the sandbox', sample: 'docker *' }],
  },
  domains: {
    key: 'sandbox.network.allowManagedDomainsOnly',
    description: 'Users and repositories cannot add hosts.',
    lists: [
      { key: 'sandbox.network.allowedDomains', label: 'Allowed hosts', sample: '*.example.com', hosts: true },
      {
        key: 'sandbox.network.deniedDomains',
        label: 'Denied hosts',
        sample: 'prod.example.com',
        hosts: true,
      },
    ],
  },
  readPaths: {
    key: 'sandbox.filesystem.allowManagedReadPathsOnly',
    description: 'Users and repositories cannot reopen a denied path.',
    lists: [
      { key: 'sandbox.filesystem.denyRead', label: 'Denied paths', sample: '~/.aws' },
      {
        key: 'sandbox.filesystem.allowRead',
        label: 'Readable inside a denied path',
        sample: '~/.aws/config',
      },
      { key: 'sandbox.filesystem.allowWrite', label: 'Writable paths', sample: '~/.cache/pip' },
      { key: 'sandbox.filesystem.denyWrite', label: 'Paths that cannot be written', sample: './deploy' },
    ],
  },
  failIfUnavailable: {
    key: 'sandbox.failIfUnavailable',
    description: 'The client refuses to start where the sandbox cannot.',
    lists: [],
  },
};
